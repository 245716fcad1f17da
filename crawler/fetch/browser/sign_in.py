"""Signing in, by script or by hand, in a context of its own whose traffic is never recorded."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error, Page

from crawler import urls
from crawler.config import Config
from crawler.config.auth import Check
from crawler.errors import StopCrawl
from crawler.fetch.auth.session import State
from crawler.fetch.browser import steps
from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.net.network import Network
from crawler.model import Fetched
from crawler.tree.selectors import select


def shows_signed_in(check: Check, fetched: Fetched) -> bool | None:
    """None if the page shows neither sign, as a file or a bare page does."""
    if not fetched.captures:
        return None
    if check.absent and select(fetched.captures[0].root, check.absent):
        return False
    return True if check.present and select(fetched.captures[0].root, check.present) else None


@asynccontextmanager
async def login_page(config: Config, pool: BrowserPool, network: Network, url: str) -> AsyncIterator[Page]:
    context = await pool.new_context(await pool.instance())
    try:
        page = await context.new_page()
        if network.session.has_headers:
            await _add_headers(page, network)
        await page.goto(url, timeout=config.browser.timeout * 1000, wait_until="domcontentloaded")
        yield page
    finally:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(context.close(), 2)


async def _add_headers(page: Page, network: Network) -> None:
    """By CDP, since headers added with `page.route` follow redirects to any host."""
    cdp = await page.context.new_cdp_session(page)

    async def add(event: dict[str, Any]) -> None:
        headers = event["request"]["headers"] | network.session.headers_for(event["request"]["url"])
        listed = [{"name": name, "value": value} for name, value in headers.items()]
        with suppress(Error):
            await cdp.send("Fetch.continueRequest", {"requestId": event["requestId"], "headers": listed})

    cdp.on("Fetch.requestPaused", add)
    await cdp.send("Fetch.enable")


async def state_of(page: Page) -> State:
    state = dict(await page.context.storage_state(indexed_db=True))
    with suppress(Error):
        kept = await page.evaluate("({ ...sessionStorage })")
        state["sessionStorage"] = {urls.origin(page.url): kept} if kept else {}
    return state


async def sign_in(config: Config, pool: BrowserPool, network: Network, url: str) -> None:
    login, session, timeout = config.login, network.session, config.browser.timeout
    assert login
    # A lapsed session can get in the way of a new one.
    kept, session.state = session.state, {"cookies": [], "origins": []}
    try:
        async with login_page(config, pool, network, url) as page:
            for step in login.steps:
                if step.fill and not session.is_trusted(page.url):
                    raise steps.StepFailed(step, f"{urls.site(page.url)} is not in login.hosts")
                await steps.perform(page, step, timeout)
            await _arrive(page, login.check, timeout)
            state = await state_of(page)
    except (Error, steps.StepFailed) as error:
        raise StopCrawl(f"could not sign in: {str(error).splitlines()[0]}") from None
    finally:
        session.state = kept
    session.begin(state)
    await pool.renew()


async def _arrive(page: Page, check: Check | None, timeout: float) -> None:
    """Wait for what the last step set off: the sign of being in, or else for things to go quiet."""
    state, quiet, loop = None, 0, asyncio.get_running_loop()
    open_requests: set[object] = set()
    page.on("request", lambda request: open_requests.add(request))
    page.on("requestfinished", lambda request: open_requests.discard(request))
    page.on("requestfailed", lambda request: open_requests.discard(request))
    end = loop.time() + min(timeout, 15)
    while loop.time() < end:
        await asyncio.sleep(0.1)
        if check and check.present and await steps.visible_match(page, check.present, 0):
            return
        now = page.url, await page.context.cookies()
        quiet, state = 0 if open_requests or now != state else quiet + 1, now
        is_still_asked = await steps.visible_match(page, "input[type=password]", 0)
        if quiet >= (50 if is_still_asked else 8):
            return
