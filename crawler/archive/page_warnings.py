"""The `warnings` column of a visit. Those from fetching and from extraction are stored apart, because a new extraction
replaces only its own.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, update

from crawler.archive.catalogue import stored_visits as visits
from crawler.model import Row

_THIS_VISIT = (visits.c.crawl_id == bindparam("crawl")) & (visits.c.url_id == bindparam("id"))
_GET = select(visits.c.warnings).where(_THIS_VISIT)
_SET = update(visits).where(_THIS_VISIT)
# Each row of a long list may have a warning about its detail.
_MAX_WARNINGS_ABOUT_DETAILS = 100


@dataclass(frozen=True)
class PageWarnings:
    """Works inside its caller's transaction."""

    db: Connection
    crawl: int

    def add(self, url_id: int, new: Collection[str], *, instead_of: Collection[str] = ()) -> None:
        """Add warnings about the details of a list's rows."""
        old = self._get(url_id)
        kept = [warning for warning in old["read"] if warning not in instead_of or warning in new]
        added = [warning for warning in new if warning not in kept][: max(_MAX_WARNINGS_ABOUT_DETAILS - len(kept), 0)]
        self._set(url_id, old, old["fetch"], [*kept, *added])

    def add_from_page(self, url_id: int, fetch: Iterable[str], read: Iterable[str]) -> None:
        if fetch or read:
            old = self._get(url_id)
            self._set(url_id, old, [*old["fetch"], *fetch], [*read, *old["read"]])

    def clear_extraction(self, url_id: int) -> None:
        old = self._get(url_id)
        self._set(url_id, old, old["fetch"], [])

    def _get(self, url_id: int) -> Row:
        return self.db.scalar(_GET, {"crawl": self.crawl, "id": url_id}) or {"fetch": [], "read": []}

    def _set(self, url_id: int, old: Row, fetch: list[str], read: list[str]) -> None:
        new = {"fetch": list(dict.fromkeys(fetch)), "read": list(dict.fromkeys(read))}
        if new != old:
            self.db.execute(_SET, {"crawl": self.crawl, "id": url_id, "warnings": new if fetch or read else None})
