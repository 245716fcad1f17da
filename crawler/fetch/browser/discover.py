"""Finds the routes that only a click reveals. It runs after the capture, so clicks cannot change what is saved."""

import time
from contextlib import suppress

from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.readiness import ReadinessWaiter
from crawler.fetch.browser.tab import DocumentGone, Tab, read_scripts
from crawler.rules.destructive import is_destructive_label

_MAX_CLICKS = 100


async def discover_routes(tab: Tab, waiter: ReadinessWaiter, deadline: Deadline) -> tuple[list[str], list[str]]:
    """Clicks each control once. Returns the URLs that the clicks led to, and any warnings."""
    # Every request is intercepted, so that those which could change something on the site can be aborted.
    await tab.intercept(all_requests=True)
    routes: list[str] = []
    clicked: set[str] = set()
    ends_at = time.monotonic() + 2 * deadline.timeout
    with suppress(DocumentGone):
        # The final 0 keeps the browser from sending the script's own value back.
        await tab.evaluate(read_scripts("discovery") + ";0")
        start_url = (await tab.call("discovery.status"))["url"]
        while key := await _next_candidate(tab, clicked):
            if len(clicked) == _MAX_CLICKS or time.monotonic() > ends_at:
                return routes, [f"discover stopped after {len(clicked)} clicks; there may be more routes"]
            clicked.add(key)
            deadline.restart()
            await tab.call("discovery.click", key)
            await waiter.wait_until_ready()
            status = await tab.call("discovery.status")
            routes = status["routes"]
            if status["url"] != start_url:
                await tab.call("discovery.returnToStart", start_url)
                await waiter.wait_until_ready()
    return routes, []


async def _next_candidate(tab: Tab, clicked: set[str]) -> str | None:
    candidates = await tab.call("discovery.listCandidates")
    return next((key for key, text in candidates if key not in clicked and not is_destructive_label(text)), None)
