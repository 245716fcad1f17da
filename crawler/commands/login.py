"""Signing in by hand, in a window."""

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
from crawler.fetch.browser.sign_in import login_page, state_of
from crawler.frontier.seeds import first_url, seed_sites


async def sign_in_manually(config: Config, say: Callable[[str], None]) -> Path:
    if config.login is None:
        raise ConfigError("the config has no login section; add one, such as login: {check: a.logout}")
    url, check = config.login.url or first_url(config), config.login.check
    async with Fetchers.open(config, seed_sites(config)) as fetchers:
        try:
            async with login_page(config, fetchers.browser.pool, fetchers.network, url) as page:
                say(
                    f"Sign in at {url}. "
                    + ("The window then closes." if check and check.present else "Then close the window.")
                )
                state = await _state_when_done(page, check)
        except Error as error:
            raise CrawlerError(f"could not open {url}: {error.message.splitlines()[0]}") from None
        if not any(state.values()):
            raise CrawlerError("the window was closed before the site had set any cookie; nothing was kept")
        fetchers.network.session.keep(state)
        return fetchers.network.session.path


async def _state_when_done(page: Page, check: Check | None) -> State:
    """Read as we go, since closing the last window takes the browser with it."""
    state: State = {}
    while not page.is_closed():
        with suppress(Error):
            is_in = check and check.present and await steps.visible_match(page, check.present, 0)
            if is_in:
                return await state_of(page)
            state = await _state_in_view(page, state)
        await asyncio.sleep(0.2)
    with suppress(Error):
        state |= await asyncio.wait_for(page.context.storage_state(indexed_db=True), 10)
    return state


async def _state_in_view(page: Page, state: State) -> State:
    """Playwright's own way opens a tab for each origin that was left, which would flicker."""
    origin, local, session = await page.evaluate(
        "[location.origin, Object.entries(localStorage), { ...sessionStorage }]"
    )
    others = [entry for entry in state.get("origins", ()) if entry["origin"] != origin]
    here = {"origin": origin, "localStorage": [{"name": name, "value": value} for name, value in local]}
    return {
        "cookies": await page.context.cookies(),
        "origins": others + [here] * bool(local),
        "sessionStorage": {origin: session} if session else {},
    }
