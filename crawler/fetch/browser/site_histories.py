"""The `SiteHistory` of each site, and the part of it that the archive keeps so that the next run need not learn it.

Only verdicts about timers and connections are kept, because they depend on the site's code. A request that hung or
failed may only have met a bad day.
"""

import time
from collections.abc import Callable
from typing import Literal, TypedDict

from cachetools import LRUCache

from crawler.fetch.browser.evidence import Evidence
from crawler.fetch.browser.readiness_stats import MIN_PAGES, SiteHistory

_MAX_SITES = 1000
_MAX_STORED_VERDICTS = 2000
# A stored verdict is not renewed by being used. After this long, pages wait again and so test it.
_STORED_LIFETIME_SECONDS = 7 * 24 * 3600
# These stand for the pages on which an earlier run gathered its evidence.
_EARLIER_PAGES = frozenset(f"earlier page {number}" for number in range(MIN_PAGES))

_Kind = Literal["endless", "empty requests"]


class StoredVerdict(TypedDict):
    site: str
    kind: _Kind
    source: str
    learnt_at: float
    paths: list[str]
    useful_runs: int
    is_silent: bool


def _evidence_by_kind(history: SiteHistory) -> dict[_Kind, Evidence]:
    return {"endless": history.endless_sources, "empty requests": history.empty_timer_requests}


class SiteHistories:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._by_site: LRUCache[str, SiteHistory] = LRUCache(_MAX_SITES)
        self._loaded: list[StoredVerdict] = []

    def of(self, site: str) -> SiteHistory:
        if site not in self._by_site:
            history = self._by_site[site] = SiteHistory()
            for verdict in self._loaded:
                if verdict["site"] == site:
                    _apply(verdict, history)
        return self._by_site[site]

    def load(self, verdicts: list[StoredVerdict] | None) -> None:
        oldest = self._clock() - _STORED_LIFETIME_SECONDS
        self._loaded = [verdict for verdict in verdicts or () if verdict["learnt_at"] > oldest]

    def to_store(self, redact: Callable[[str], str]) -> list[StoredVerdict]:
        """Returns the verdicts that still hold. Those whose text has a secret are left out."""
        verdicts = {(verdict["site"], verdict["kind"], verdict["source"]): verdict for verdict in self._loaded}
        for site, history in self._by_site.items():
            for verdict in self._learnt_in_this_run(site, history):
                verdicts[site, verdict["kind"], verdict["source"]] = verdict
            for source in history.useful_timer_requests:
                verdicts.pop((site, "empty requests", source), None)
        texts = {key: " ".join([verdict["source"], *verdict["paths"]]) for key, verdict in verdicts.items()}
        return [verdict for key, verdict in verdicts.items() if redact(texts[key]) == texts[key]][
            -_MAX_STORED_VERDICTS:
        ]

    def _learnt_in_this_run(self, site: str, history: SiteHistory) -> list[StoredVerdict]:
        return [
            StoredVerdict(
                site=site,
                kind=kind,
                source=source,
                learnt_at=self._clock(),
                paths=sorted(history.endless_paths.values_of(source)),
                useful_runs=history.useful_runs.get(source, 0),
                is_silent=source in history.silent_timers,
            )
            for kind, evidence in _evidence_by_kind(history).items()
            for source in evidence.all_keys()
            if len(evidence.values_of(source) - _EARLIER_PAGES) >= MIN_PAGES
        ]


def _apply(verdict: StoredVerdict, history: SiteHistory) -> None:
    source = verdict["source"]
    for page in _EARLIER_PAGES:
        _evidence_by_kind(history)[verdict["kind"]].add(source, page)
    for path in verdict["paths"]:
        history.endless_paths.add(source, path)
    history.useful_runs[source] = verdict["useful_runs"]
    if verdict["is_silent"]:
        history.silent_timers[source] = True
