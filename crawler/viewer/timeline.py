"""What each crawl found at one URL."""

from typing import NamedTuple

from crawler import urls
from crawler.analysis.page_diff import page_diff
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import PENDING_STATES, Visit
from crawler.urls import reasons
from crawler.viewer.request_context import RequestContext


class Entry(NamedTuple):
    """`outcome` is first saved, changed, unchanged, gone, redirected, failed, skipped or not visited."""

    crawl: int
    time: str | None
    outcome: str
    detail: str | None = None


def visits_by_crawl(archive: ArchiveReader, url_id: int) -> dict[int, Visit | None]:
    return {crawl.id: archive.for_crawl(crawl.id).visit(url_id) for crawl in archive.crawls()}


class Timeline:
    """`crawls` starts at the first crawl that knew the URL. Pages are compared only for the entries that are shown."""

    def __init__(self, context: RequestContext, url_id: int) -> None:
        self._context = context
        self._visits = visits_by_crawl(context.archive, url_id)
        first = min(crawl for crawl, visit in self._visits.items() if visit)
        self.crawls = [crawl for crawl in self._visits if crawl >= first]
        self.saved = {crawl: visit for crawl, visit in self._visits.items() if visit and visit.state == "saved"}

    def saved_before(self, crawl: int) -> int | None:
        return max((earlier for earlier in self.saved if earlier < crawl), default=None)

    def around(self, crawl: int, count: int) -> list[Entry]:
        """Return the entries of this crawl and its neighbours, the latest first."""
        end = min(max(self.crawls.index(crawl) + count // 2 + 1, count), len(self.crawls))
        return [self.entry(number) for number in reversed(self.crawls[:end][-count:])]

    def entry(self, crawl: int) -> Entry:
        visit = self._visits[crawl]
        if visit is None or visit.state in PENDING_STATES:
            return Entry(crawl, None, "not visited")
        if visit.state == "saved":
            return Entry(crawl, visit.fetched_at, self._outcome_of_saved(visit))
        if visit.state == "redirected":
            return Entry(crawl, visit.fetched_at, "redirected", f"to {urls.readable(visit.final_url or '')}")
        return Entry(crawl, visit.fetched_at, "gone" if self._is_gone(visit) else visit.state, visit.reason)

    def _is_gone(self, visit: Visit) -> bool:
        """The last good version decides, because a site that is down may answer 404 for everything."""
        if not reasons.is_gone(visit.status, visit.reason):
            return False
        return LastGoodReader(self._context.archive.for_crawl(visit.crawl_id)).visit(visit.url_id) == visit

    def _outcome_of_saved(self, visit: Visit) -> str:
        if (previous := self.saved_before(visit.crawl_id)) is None:
            return "first saved"
        archive = self._context.archive
        ignore = archive.config.diff.ignore
        differs = self._context.state.changes.versions_differ(
            (visit.url_id, self.saved[previous].fetched_at, visit.fetched_at, *ignore),
            lambda: bool(page_diff(archive, visit.url_id, previous, visit.crawl_id, ignore)),
        )
        return "changed" if differs else "unchanged"
