"""When a batch of pages that a shortcut fetched gets its check."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

from crawler.fetch.auto import spot_checks
from crawler.fetch.auto.site_state import SiteState
from crawler.fetch.auto.spot_checks import Candidate, SpotChecks
from tests.support.crawls import in_thread


def test_a_batch_stays_open_while_checks_hold_all_the_slots_of_its_host(monkeypatch):
    monkeypatch.setattr(spot_checks, "_MAX_IDLE_SECONDS", 0.01)
    monkeypatch.setattr(spot_checks, "_POLL_SECONDS", 0.01)
    site = SiteState()
    template, _ = site.templates.add_page("http://example.com/item/0", frozenset())
    request = SimpleNamespace(release_host_slot=lambda: None, host_slot=nullcontext)

    async def run():
        may_finish = asyncio.Event()

        async def check(_):
            await may_finish.wait()
            return "full load"

        checks, held = SpotChecks(check, delay=0, per_host=2), []
        # Twelve pages fill two batches. After a pause, two more would have a check each.
        for count in (12, 1, 1):
            pages = (Candidate(request, "shortcut", "http", template, site) for _ in range(count))
            held += [asyncio.create_task(checks.hold(page)) for page in pages]
            await asyncio.sleep(0.1)
        may_finish.set()
        return await asyncio.gather(*held)

    assert in_thread(lambda: asyncio.run(run())).count("full load") == 3
