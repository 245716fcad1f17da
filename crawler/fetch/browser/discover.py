"""Finding the routes that only a click reveals. Runs after the capture, which it cannot spoil."""

import time
from contextlib import suppress

from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, Tab, script
from crawler.rules.destructive import is_destructive_label

_MOST_CLICKS = 100


async def discover(tab: Tab, settler: ReadinessWaiter) -> tuple[list[str], list[str]]:
    """The routes, and warnings. All requests are held meanwhile, so that those that write can be stopped."""
    await tab.intercept(everything=True)
    routes: list[str] = []
    clicked: set[str] = set()
    end = time.monotonic() + 2 * tab.config.browser.timeout
    with suppress(DocumentGone):
        await tab.evaluate(script("discovery") + ";0")
        home = (await tab.call("discovery.where"))["url"]
        while name := await _next_candidate(tab, clicked):
            if len(clicked) == _MOST_CLICKS or time.monotonic() > end:
                return routes, [f"discover stopped after {len(clicked)} clicks; there may be more routes"]
            clicked.add(name)
            settler.renew_deadline()
            await tab.call("discovery.click", name)
            await settler.settle()
            where = await tab.call("discovery.where")
            routes = where["routes"]
            if where["url"] != home:
                await tab.call("discovery.goHome", home)
                await settler.settle()
    return routes, []


async def _next_candidate(tab: Tab, clicked: set[str]) -> str | None:
    candidates = await tab.call("discovery.list")
    return next((name for name, text in candidates if name not in clicked and not is_destructive_label(text)), None)
