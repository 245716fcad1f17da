"""Signs in, by the config's steps or by hand. It uses a separate browser context, whose traffic is never recorded."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error, Page

from crawler import urls
from crawler.config import Config
from crawler.config.auth import Check
from crawler.errors import StopCrawl
from crawler.fetch.auth.session import Session, State
from crawler.fetch.browser import steps
from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.net.network import Network
from crawler.model import Fetched
from crawler.rules.editing_areas import EditingAreas
from crawler.tree.selectors import select

_MAX_SIGN_IN_WAIT_SECONDS = 15
_POLL_SECONDS = 0.1
_IDLE_POLLS = 8
# A password field that is still shown suggests that the sign-in has not finished, so the wait is longer.
_IDLE_POLLS_WITH_PASSWORD_FIELD = 50


def shows_signed_in(check: Check, fetched: Fetched) -> bool | None:
    """Returns whether the page shows a signed-in user, or None if neither of the check's selectors matches."""
    if not fetched.captures:
        return None
    if check.absent and select(fetched.captures[0].root, check.absent):
        return False
    if check.present and select(fetched.captures[0].root, check.present):
        return True
    return None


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
    """Adds the session's headers through CDP. With `page.route`, they would follow a redirect to any host."""
    cdp = await page.context.new_cdp_session(page)

    async def add(event: dict[str, Any]) -> None:
        headers = event["request"]["headers"] | network.session.headers_for(event["request"]["url"])
        cdp_headers = [{"name": name, "value": value} for name, value in headers.items()]
        with suppress(Error):
            await cdp.send("Fetch.continueRequest", {"requestId": event["requestId"], "headers": cdp_headers})

    cdp.on("Fetch.requestPaused", add)
    await cdp.send("Fetch.enable")


async def storage_state_of(page: Page) -> State:
    """Returns the cookies and all storage, including the sessionStorage that Playwright leaves out."""
    state = dict(await page.context.storage_state(indexed_db=True))
    with suppress(Error):
        items = await page.evaluate("({ ...sessionStorage })")
        state["sessionStorage"] = {urls.origin(page.url): items} if items else {}
    return state


async def _block_admin_front_page(page: Page, config: Config, login_url: str, blocked: asyncio.Event) -> None:
    """Many sites redirect a new session to their dashboard, and merely opening that may create a draft."""
    areas = EditingAreas(config)
    cdp = await page.context.new_cdp_session(page)

    async def check(event: dict[str, Any]) -> None:
        request, request_id = event["request"], {"requestId": event["requestId"]}
        is_redirect = "redirectedRequestId" in event and request["method"] == "GET"
        with suppress(Error):
            if is_redirect and request["url"] != login_url and areas.refuses_front_page(request["url"]):
                await cdp.send("Fetch.failRequest", {**request_id, "errorReason": "Aborted"})
                blocked.set()
            else:
                await cdp.send("Fetch.continueRequest", request_id)

    cdp.on("Fetch.requestPaused", check)
    await cdp.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})


async def sign_in(config: Config, pool: BrowserPool, network: Network, url: str, *, stop_early: bool = False) -> bool:
    """With `stop_early`, do not follow the last step's redirect to an admin area. Return whether there was one."""
    session = network.session
    # Start with no cookies, because an expired session can prevent a new sign-in.
    previous_state = session.state
    session.state = {"cookies": [], "origins": []}
    blocked = asyncio.Event()
    try:
        async with login_page(config, pool, network, url) as page:
            await _until_set(blocked, _run_steps(page, config, session, blocked if stop_early else None))
            state = await storage_state_of(page)
    except (Error, steps.StepFailed) as error:
        raise StopCrawl(f"could not sign in: {str(error).splitlines()[0]}") from None
    finally:
        session.state = previous_state
    session.start(state)
    await pool.retire_all()
    return blocked.is_set()


async def _run_steps(page: Page, config: Config, session: Session, blocked: asyncio.Event | None) -> None:
    assert config.login
    login_url, timeout = page.url, config.browser.timeout
    submit = next((step for step in reversed(config.login.steps) if not step.wait_for and not step.wait), None)
    for step in config.login.steps:
        if step.fill and not session.is_trusted(page.url):
            raise steps.StepFailed(step, f"{urls.site(page.url)} is not in login.hosts")
        if blocked and step is submit:
            await _block_admin_front_page(page, config, login_url, blocked)
        await steps.perform(page, step, timeout)
    await _wait_until_signed_in(page, config.login.check, timeout)


async def _until_set(event: asyncio.Event, work: Coroutine[None, None, None]) -> None:
    """Do the work, but cancel it once the event is set."""
    working, waiting = asyncio.create_task(work), asyncio.create_task(event.wait())
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
    finally:
        working.cancel()
        waiting.cancel()


async def _wait_until_signed_in(page: Page, check: Check | None, timeout: float) -> None:
    """Wait until `check.present` matches, or until the requests, the URL and the cookies have stopped changing."""
    loop = asyncio.get_running_loop()
    previous_state = None
    idle_polls = 0
    open_requests: set[object] = set()
    page.on("request", lambda request: open_requests.add(request))
    page.on("requestfinished", lambda request: open_requests.discard(request))
    page.on("requestfailed", lambda request: open_requests.discard(request))
    ends_at = loop.time() + min(timeout, _MAX_SIGN_IN_WAIT_SECONDS)
    while loop.time() < ends_at:
        await asyncio.sleep(_POLL_SECONDS)
        if check and check.present and await steps.visible_match(page, check.present, 0):
            return
        state = page.url, await page.context.cookies()
        if open_requests or state != previous_state:
            idle_polls = 0
        else:
            idle_polls += 1
        previous_state = state
        password_field = await steps.visible_match(page, "input[type=password]", 0)
        if idle_polls >= (_IDLE_POLLS_WITH_PASSWORD_FIELD if password_field else _IDLE_POLLS):
            return
