"""`crawler login`: the user signs in by hand in a browser window, and the session is saved."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, Page

from crawler.config import Config
from crawler.config.auth import Check
from crawler.crawling.fetchers import Fetchers
from crawler.errors import ConfigError, CrawlerError
from crawler.fetch.auth.session import State
from crawler.fetch.browser import steps
from crawler.fetch.browser.sign_in import login_page, storage_state_of
from crawler.frontier.seeds import first_url, seed_sites


async def sign_in_manually(config: Config, notify: Callable[[str], None]) -> Path:
    """Open the login page, wait until the user has signed in, and return the path of the session file."""
    if config.login is None:
        raise ConfigError("the config has no login section; add one, such as login: {check: a.logout}")
    url, check = config.login.url or first_url(config), config.login.check
    async with Fetchers.open(config, seed_sites(config)) as fetchers:
        try:
            async with login_page(config, fetchers.browser.pool, fetchers.network, url) as page:
                next_step = "The window then closes." if check and check.present else "Then close the window."
                notify(f"Sign in at {url}. {next_step}")
                state = await _wait_for_sign_in(page, check)
        except Error as error:
            raise CrawlerError(f"could not open {url}: {error.message.splitlines()[0]}") from None
        if not any(state.values()):
            raise CrawlerError("the window was closed before the site had set any cookie; nothing was kept")
        fetchers.network.session.save(state)
        return fetchers.network.session.path


async def _wait_for_sign_in(page: Page, check: Check | None) -> State:
    """Return the session once the login check passes or the window is closed.

    The state is read repeatedly, because closing the last window may end the browser before a final read.
    """
    state: State = {}
    while not page.is_closed():
        with suppress(Error):
            if check and check.present and await steps.visible_match(page, check.present, 0):
                return await storage_state_of(page)
            state = await _read_current_state(page, state)
        await asyncio.sleep(0.2)
    with suppress(Error):
        state |= await asyncio.wait_for(page.context.storage_state(indexed_db=True), 10)
    return state


async def _read_current_state(page: Page, state: State) -> State:
    """Update the state from the current page. `storage_state` would flicker: it opens a tab for each earlier origin."""
    origin, local, session = await page.evaluate(
        "[location.origin, Object.entries(localStorage), { ...sessionStorage }]"
    )
    origins = [entry for entry in state.get("origins", ()) if entry["origin"] != origin]
    if local:
        origins.append({"origin": origin, "localStorage": [{"name": name, "value": value} for name, value in local]})
    return {
        "cookies": await page.context.cookies(),
        "origins": origins,
        "sessionStorage": {origin: session} if session else {},
    }
