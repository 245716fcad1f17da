"""The queue of a crawl, which is its visits: adding URLs at their shortest depth, and leasing them."""

import uuid
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cachetools import FIFOCache
from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, insert, select, update

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.batching import batches
from crawler.archive.candidates import Candidates, PatternRelevance, priority_after_link
from crawler.archive.catalogue import IS_QUEUED, links, resolved
from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.clock import Now
from crawler.archive.layout import key_digest
from crawler.archive.prepared import Prepared
from crawler.archive.rows import State
from crawler.archive.waiting_rows import carried_fields, waiting_rows, with_waiting_rows
from crawler.config import Config
from crawler.model import DEFERRED_SCORE, Lease, Link, Row
from crawler.urls import reasons

NO_LEASE = {"token": None, "leased_until": None}
_MAX_CACHED_URLS = 50_000


class QueueEntry(NamedTuple):
    """The columns of a visit that decide how it is queued and saved. docs/archive.md describes them."""

    url_id: int
    state: str
    host: str
    depth: int
    is_seed: bool
    growth: int
    carried: Row | None
    carried_rank: str | None
    priority: float | None
    shape: str | None
    attempts: int
    token: str | None
    reason: str | None
    final_id: int | None
    final_url: str | None

    @property
    def carried_fields(self) -> Row | None:
        return carried_fields(self.carried)

    @property
    def has_parts(self) -> bool:
        """Whether this is a long list of which only the first parts are saved."""
        return self.final_url is not None and self.final_id is None


# The statements are built once, because building one costs more than running it.
_IN_CRAWL = visits.c.crawl_id == bindparam("crawl")
_THIS_VISIT = _IN_CRAWL & (visits.c.url_id == bindparam("id"))
_ENTRIES = select(*map(resolved, QueueEntry._fields))
_GET = Prepared(_ENTRIES.where(_THIS_VISIT))
_GET_MANY = _ENTRIES.where(_IN_CRAWL, visits.c.url_id.in_(bindparam("ids", expanding=True)))
_UPDATE = update(visits).where(_THIS_VISIT)
_SET_VALUES = Prepared(_UPDATE)
_LINKED_AS = bindparam("target", type_=catalogue.Text)
_URL_OF_ID = select(catalogue.urls.c.url).where(catalogue.urls.c.id == bindparam("id")).scalar_subquery()
# `linked_as` is stored only if it differs from the URL.
_INSERT = insert(visits).values(url_id=bindparam("id"), linked_as=func.nullif(_LINKED_AS, _URL_OF_ID))
_URL_IDS = select(*catalogue.urls.c["key", "id"]).where(catalogue.urls.c.key.in_(bindparam("keys", expanding=True)))
_QUEUED_AT_HOST = _IN_CRAWL & IS_QUEUED & (visits.c.host == bindparam("host"))
_DUE = _QUEUED_AT_HOST & (visits.c.not_before <= Now())
_URL = select(catalogue.urls.c.url).where(catalogue.urls.c.id == visits.c.url_id).scalar_subquery().label("url")
_SHALLOWEST = (
    select(
        _URL,
        *visits.c["url_id", "linked_as", "depth", "attempts", "is_seed", "growth", "carried", "final_id", "final_url"],
    )
    .where(_DUE)
    .order_by(visits.c.depth, visits.c.url_id)
    .limit(1)
    .with_for_update(of=visits, skip_locked=True)
)
_GREATEST_DEPTH = select(visits.c.depth).where(_DUE).order_by(visits.c.depth.desc()).limit(1).correlate(None)
_DEEPEST = _SHALLOWEST.where(visits.c.depth == _GREATEST_DEPTH.scalar_subquery())
_HIGHEST_PRIORITY = (
    _SHALLOWEST.where(visits.c.priority.is_not(None)).order_by(None).order_by(visits.c.priority.desc(), visits.c.url_id)
)
_DUE_BY_ID = _SHALLOWEST.where(visits.c.url_id == bindparam("id")).order_by(None)
_LEASE = Prepared(
    _UPDATE.values(state="leased", token=bindparam("new_token"), leased_until=Now() + bindparam("seconds"))
)
_SECONDS_UNTIL_DUE = select(func.min(visits.c.not_before) - Now()).where(_QUEUED_AT_HOST)
_HAS_VISIT_IN = select(exists().where(_IN_CRAWL, visits.c.state.in_(bindparam("states", expanding=True))))


class Queue:
    """Works inside its caller's transaction."""

    def __init__(
        self, db: Connection, crawl: int, config: Config, pattern_relevance: PatternRelevance | None = None
    ) -> None:
        self._db = db
        self._crawl = crawl
        self._identity = config.scope.identity()
        self._max_depth = config.scope.max_depth
        self._order = config.order
        self.pattern_relevance = pattern_relevance or PatternRelevance()
        self._candidates = Candidates(db, _DUE, self.pattern_relevance)
        # The id and depth of URLs that are known. Most links of a page are on every other page too.
        self._known_urls: FIFOCache[str, tuple[int, int]] = FIFOCache(_MAX_CACHED_URLS)
        self.counts: Counter[str] = Counter()
        self.hosts_with_new_pages: set[str] = set()
        # The ids of saved pages that a link has carried new fields to.
        self.outdated_records: set[int] = set()

    def recount(self) -> None:
        """Load again all that is kept in memory."""
        query = select(visits.c.state, visits.c.host, func.count()).where(visits.c.crawl_id == self._crawl)
        rows = self._db.execute(query.group_by(visits.c.state, visits.c.host)).all()
        counts: Counter[str] = Counter()
        for state, _, count in rows:
            counts[state] += count
        self.counts = counts
        self.hosts_with_new_pages = {host for state, host, _ in rows if state == "queued"}
        self.clear_cache()
        if self._order == "focused":
            self.pattern_relevance.recount(self._db, self._crawl)

    def has_visit_in(self, *states: State) -> bool:
        return bool(self._db.scalar(_HAS_VISIT_IN, {"crawl": self._crawl, "states": states}))

    def clear_cache(self) -> None:
        """Call this after a rollback, because cached entries may come from the transaction that was rolled back."""
        self._known_urls = FIFOCache(_MAX_CACHED_URLS)

    def find(self, url_id: int) -> QueueEntry | None:
        row = _GET.first(self._db, {"crawl": self._crawl, "id": url_id})
        return None if row is None else QueueEntry(*row)

    def find_by_url(self, url: str) -> QueueEntry | None:
        row = self._db.execute(_URL_IDS, {"keys": [key_digest(self._identity.key(url))]}).first()
        return None if row is None else self.find(row.id)

    def unsaved_with_carried(self) -> list[QueueEntry]:
        unsaved = _IN_CRAWL & visits.c.state.not_in(["saved", "redirected"]) & visits.c.carried.is_not(None)
        rows = self._db.execute(_ENTRIES.where(unsaved), {"crawl": self._crawl})
        return [QueueEntry(*row) for row in rows]

    def get(self, url_id: int) -> QueueEntry:
        (row,) = _GET.rows(self._db, {"crawl": self._crawl, "id": url_id})
        return QueueEntry(*row)

    def update(self, entry: QueueEntry, **columns: Any) -> None:
        expressions = {name: value for name, value in columns.items() if isinstance(value, ColumnElement)}
        values = {name: value for name, value in columns.items() if name not in expressions}
        parameters = {"crawl": self._crawl, "id": entry.url_id, **values}
        if expressions:
            self._db.execute(_UPDATE.values(expressions), parameters)
        else:
            _SET_VALUES.run(self._db, parameters)
        if state := values.get("state"):
            self.counts[entry.state] -= 1
            self.counts[state] += 1
            if state == "queued":
                self.hosts_with_new_pages.add(entry.host)

    def update_all(self, where: ColumnElement[bool], **columns: Any) -> int:
        """Return the number of changed rows. If their state has changed, the caller must call `recount`."""
        return self._db.execute(update(visits).where(visits.c.crawl_id == self._crawl, where).values(columns)).rowcount

    def skip_too_deep(self) -> int:
        """Return the number of changed rows, as `update_all` does."""
        if self._max_depth is None:
            return 0
        too_deep = (visits.c.state == "queued") & (visits.c.depth > self._max_depth)
        return self.update_all(too_deep, state="skipped", reason=reasons.MAX_DEPTH)

    def fill_missing_priorities(self) -> None:
        """A page has no priority if it was queued under another `order`."""
        if self._order == "content":
            self.update_all((visits.c.state == "queued") & visits.c.priority.is_(None), priority=-visits.c.depth)

    def defer_pattern(self, host: str, pattern: str) -> None:
        """Move the queued pages of a URL pattern behind the others. Seeds stay where they are."""
        queued = IS_QUEUED & (visits.c.host == host) & (visits.c.shape == pattern)
        self.update_all(queued & (visits.c.priority > DEFERRED_SCORE), priority=visits.c.priority + DEFERRED_SCORE)

    # Adding URLs

    def add(self, new_links: Sequence[Link], parent: int | None, depth: int) -> tuple[dict[str, int], list[str]]:
        """Queue the targets of the links of the page `parent`, which is at `depth`. Seeds have no parent.

        Returns the id of each target, and the URLs that are new to the queue.
        """
        ids: dict[str, int] = {}
        uncached: list[Link] = []
        for link in new_links:
            url_id, known_depth = self._known_urls.get(link.target, (None, 0))
            if url_id is not None and known_depth <= depth + link.cost and not link.carried and parent is not None:
                ids[link.target] = url_id
            else:
                uncached.append(link)
        ids |= self._url_ids(link.target for link in uncached)
        best_links: dict[int, Link] = {}
        for link in uncached:
            other = best_links.get(ids[link.target])
            if other is None or _link_order(link) < _link_order(other):
                best_links[ids[link.target]] = link
        for entry in self._existing_entries(best_links):
            link = best_links.pop(entry.url_id)
            self._add_link_to_existing(entry, link, parent, depth + link.cost)
        rows = [self._new_row(url_id, link, parent, depth + link.cost) for url_id, link in best_links.items()]
        if rows:
            self._db.execute(_INSERT, rows)
        return ids, [row["target"] for row in rows if row["state"] == "queued"]

    def _url_ids(self, targets: Iterable[str]) -> dict[str, int]:
        """Return the id of each URL, and add those that are new to the `urls` table."""
        keys = {target: key_digest(self._identity.key(target)) for target in targets}
        ids: dict[bytes, int] = {}
        for batch in batches(keys.items()):
            ids.update(self._db.execute(_URL_IDS, {"keys": [key for _, key in batch]}).all())
            new: dict[bytes, str] = {}
            for target, key in batch:
                if key not in ids:
                    new.setdefault(key, self._identity.clean(target))
            if new:
                self._db.execute(insert(catalogue.urls), [{"key": key, "url": url} for key, url in new.items()])
                ids.update(self._db.execute(_URL_IDS, {"keys": list(new)}).all())
        return {target: ids[key] for target, key in keys.items()}

    def _existing_entries(self, ids: Iterable[int]) -> list[QueueEntry]:
        return [
            QueueEntry(*row)
            for batch in batches(ids)
            for row in self._db.execute(_GET_MANY, {"crawl": self._crawl, "ids": batch})
        ]

    def _is_too_deep(self, depth: int) -> bool:
        return self._max_depth is not None and depth > self._max_depth

    def _skip_reason(self, link: Link, depth: int) -> str | None:
        return link.skip_reason or (reasons.MAX_DEPTH if self._is_too_deep(depth) else None)

    def _first_priority(self, link: Link, depth: int) -> float | None:
        if self._order == "content":
            return (link.score or 0) - depth
        return link.score if self._order == "focused" else None

    def _new_row(self, url_id: int, link: Link, parent: int | None, depth: int) -> Row:
        reason, host = self._skip_reason(link, depth), urls.site(link.target)
        state = "skipped" if reason else "queued"
        self.counts[state] += 1
        if state == "queued":
            self.hosts_with_new_pages.add(host)
            self.pattern_relevance.note_queued(host, link.pattern)
        return {
            "crawl_id": self._crawl,
            "id": url_id,
            "state": state,
            "reason": reason,
            "host": host,
            "depth": depth,
            "is_seed": parent is None,
            "parent_id": parent,
            "target": link.target,
            "growth": link.growth,
            "carried": link.carried,
            "carried_rank": link.carried_rank,
            "priority": self._first_priority(link, depth),
            "shape": link.pattern,
        }

    def _add_link_to_existing(self, entry: QueueEntry, link: Link, parent: int | None, depth: int) -> None:
        """One more link to a URL may bring fields, a higher priority, a shorter path, or an end to its skipping."""
        self._carry_fields_to(entry, link)
        gains_priority = self._order == "focused" and link.score is not None and entry.state == "queued"
        if self._order == "content" and entry.state in ("queued", "skipped"):
            priority = (link.score or 0) - entry.depth
            if entry.priority is None or priority > entry.priority:
                self.update(entry, priority=priority, shape=link.pattern)
        if link.score is not None and gains_priority:
            self.update(entry, priority=priority_after_link(entry.priority, link.score), shape=link.pattern)
        if parent is None and not entry.is_seed:
            self.update(entry, is_seed=True)
        if entry.state == "skipped" and reasons.depends_on_link(entry.reason or "") and not link.skip_reason:
            reason = self._skip_reason(link, min(depth, entry.depth))
            self.update(entry, state="skipped" if reason else "queued", reason=reason, growth=link.growth)
        elif parent is not None and entry.state != "skipped" and not gains_priority:
            self._known_urls[link.target] = (entry.url_id, min(depth, entry.depth))
        if depth < entry.depth:
            self._reduce_depth(entry.url_id, depth, parent)

    def _reduce_depth(self, url_id: int, depth: int, parent: int | None) -> None:
        """A shorter path to a page is also a shorter path to the pages that it links to, so follow its links."""
        pending = deque([(url_id, depth, parent)])
        while pending:
            url_id, depth, parent = pending.popleft()
            entry = self.find(url_id)
            if entry is None or depth >= entry.depth:
                continue
            self.update(entry, depth=depth, parent_id=parent)
            if self._order == "content" and entry.priority is not None:
                self.update(entry, priority=entry.priority + entry.depth - depth)
            if entry.reason == reasons.MAX_DEPTH and not self._is_too_deep(depth):
                self.update(entry, state="queued", reason=None)
            elif entry.state == "redirected" and entry.final_id is not None:
                pending.appendleft((entry.final_id, depth, url_id))
            elif entry.state == "saved":
                pending.extend((target, depth + cost, url_id) for target, cost in self._deeper_targets(url_id, depth))

    def _deeper_targets(self, url_id: int, depth: int) -> Sequence[tuple[int, int]]:
        """Return the id and the link's cost for each page that this page's links now reach by a shorter path."""
        target = (visits.c.crawl_id == links.c.crawl_id) & (visits.c.url_id == links.c.target_id)
        query = select(links.c.target_id, links.c.cost).join(visits, target).distinct()
        query = query.where(links.c.crawl_id == self._crawl, links.c.url_id == url_id, links.c.reason.is_(None))
        return self._db.execute(query.where(visits.c.depth > depth + links.c.cost)).all()

    # Carried fields: values that `follow.carry` reads beside a link, for the records of the link's target

    def carry_fields(self, page_links: Iterable[Link]) -> None:
        """Pass carried fields to the targets that the crawl already has, and queue nothing."""
        for link in page_links:
            if link.carried and not link.reason and (entry := self.find_by_url(link.target)):
                self._carry_fields_to(entry, link)

    def _carry_fields_to(self, entry: QueueEntry, link: Link) -> None:
        if not link.carried or (entry.carried_fields and (link.carried_rank or "") > (entry.carried_rank or "")):
            return
        carried = with_waiting_rows(link.carried, waiting_rows(entry.carried))
        self.update(entry, carried=carried, carried_rank=link.carried_rank)
        if entry.state == "saved" and link.carried != entry.carried_fields:
            self.outdated_records.add(entry.url_id)
        elif entry.state == "redirected" and entry.final_id is not None:
            final = self.get(entry.final_id)
            if final.state == "saved":
                self._carry_fields_to(final, link)

    # Leasing

    def lease(self, host: str, seconds: float, token_prefix: str = "") -> Lease | float | None:
        """Return the host's next page, or the seconds until one is due, or None if it has no queued page."""
        parameters = {"crawl": self._crawl, "host": host}
        row = self._next_row(parameters)
        if row is None:
            wait: float | None = self._db.scalar(_SECONDS_UNTIL_DUE, parameters)
            return None if wait is None else max(wait, 0.0)
        token = token_prefix + uuid.uuid4().hex
        _LEASE.run(self._db, {"crawl": self._crawl, "id": row.url_id, "new_token": token, "seconds": seconds})
        self.counts.update(queued=-1, leased=1)
        return Lease(
            url_id=row.url_id,
            url=row.url,
            linked_as=urls.without_credentials(row.linked_as or row.url),
            host=host,
            depth=row.depth,
            attempts=row.attempts,
            token=token,
            is_seed=row.is_seed,
            growth=row.growth,
            detail_of=tuple(waiting_rows(row.carried)),
            has_parts=row.final_url is not None and row.final_id is None,
        )

    def _next_row(self, parameters: dict[str, Any]) -> Any:
        if self._order == "focused":
            # Another worker may hold the lock on the best candidate, so try each in turn.
            for url_id in self._candidates.best_first(parameters):
                if row := self._db.execute(_DUE_BY_ID, parameters | {"id": url_id}).first():
                    return row
        if self._order == "content" and (row := self._db.execute(_HIGHEST_PRIORITY, parameters).first()):
            return row
        return self._db.execute(_DEEPEST if self._order == "depth" else _SHALLOWEST, parameters).first()


def _link_order(link: Link) -> tuple[bool, int, str, float]:
    """Of a page's links to one URL, the one that sorts first is used. `~` sorts after every carried rank."""
    return link.skip_reason is not None, link.cost, link.carried_rank or "~", -(link.score or 0)
