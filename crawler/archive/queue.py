"""The frontier on disk: admitting URLs at their shortest depth, and leasing them."""

import uuid
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.candidates import Leads, Yields, raised
from crawler.archive.catalogue import links, visits
from crawler.archive.clock import Now
from crawler.archive.layout import key_digest
from crawler.config import Config
from crawler.model import Lease, Link
from crawler.urls import reasons

T = TypeVar("T")
_REMEMBERED = 50_000
_IN_CRAWL = visits.c.crawl_id == bindparam("crawl")
_ONE = _IN_CRAWL & (visits.c.url_id == bindparam("id"))
_GET = select(visits).where(_ONE)
_SET = update(visits).where(_ONE)
_IDS = select(catalogue.urls.c.key, catalogue.urls.c.id).where(
    catalogue.urls.c.key.in_(bindparam("keys", expanding=True))
)
_STANDING = select(
    *visits.c["url_id", "state", "host", "depth", "reason", "carried", "carried_rank", "final_id", "is_seed"],
    visits.c.priority,
).where(_IN_CRAWL, visits.c.url_id.in_(bindparam("ids", expanding=True)))
_WAITING = _IN_CRAWL & (visits.c.state == "queued") & (visits.c.host == bindparam("host"))
_DUE = _WAITING & (visits.c.not_before <= Now())
_URL = select(catalogue.urls.c.url).where(catalogue.urls.c.id == visits.c.url_id).scalar_subquery().label("url")
_SHALLOWEST = (
    select(visits, _URL)
    .where(_DUE)
    .order_by(visits.c.depth, visits.c.url_id)
    .limit(1)
    .with_for_update(of=visits, skip_locked=True)
)
_GREATEST_DEPTH = select(visits.c.depth).where(_DUE).order_by(visits.c.depth.desc()).limit(1).correlate(None)
_DEEPEST = _SHALLOWEST.where(visits.c.depth == _GREATEST_DEPTH.scalar_subquery())
_CHOSEN = _SHALLOWEST.where(visits.c.url_id == bindparam("id")).order_by(None)
_LEASE = _SET.values(state="leased", token=bindparam("new_token"), leased_until=Now() + bindparam("seconds"))
_UNTIL_DUE = select(func.min(visits.c.not_before) - Now()).where(_WAITING)


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


class Queue:
    """Works inside its caller's transaction. `woken` collects the hosts that gained work."""

    def __init__(self, db: Connection, crawl: int, config: Config, yields: Yields | None = None) -> None:
        self._db = db
        self._crawl = crawl
        self._identity = config.scope.identity()
        self._max_depth = config.scope.max_depth
        self._order = config.order
        self.yields = yields or Yields()
        self._leads = Leads(db, _DUE, self.yields)
        self._settled: dict[str, tuple[int, int]] = {}
        self.counts: Counter[str] = Counter()
        self.woken: set[str] = set()
        self.carried_late: set[int] = set()

    def recount(self) -> None:
        mine = visits.c.crawl_id == self._crawl
        kinds = visits.c.state, visits.c.host
        counted = self._db.execute(select(*kinds, func.count()).where(mine).group_by(*kinds)).all()
        counts: Counter[str] = Counter()
        for state, _, count in counted:
            counts[state] += count
        self.counts, self.woken = counts, {host for state, host, _ in counted if state == "queued"}
        self.forget()
        if self._order == "focused":
            self.yields.recount(self._db, self._crawl)

    def forget(self) -> None:
        """What a transaction that failed had taught us is not so."""
        self._settled.clear()

    def get(self, url_id: int) -> Any:
        return self._db.execute(_GET, {"crawl": self._crawl, "id": url_id}).first()

    def set(self, visit: Any, **values: Any) -> None:
        computed = {name: values.pop(name) for name in [*values] if isinstance(values[name], ColumnElement)}
        self._db.execute(
            _SET.values(computed) if computed else _SET, {"crawl": self._crawl, "id": visit.url_id, **values}
        )
        if state := values.get("state"):
            self.counts[visit.state] -= 1
            self.counts[state] += 1
            if state == "queued":
                self.woken.add(visit.host)

    def set_all(self, where: ColumnElement[bool], **values: Any) -> int:
        """Call `recount` after this, unless it says that it changed no row."""
        return self._db.execute(update(visits).where(visits.c.crawl_id == self._crawl, where).values(**values)).rowcount

    def ids_of(self, targets: Iterable[str]) -> dict[str, int]:
        """The id of each URL's page, which is made if need be."""
        digests = {target: key_digest(self._identity.key(target)) for target in targets}
        ids: dict[bytes, int] = {}
        for batch in batches(digests.items()):
            ids.update(self._db.execute(_IDS, {"keys": [key for _, key in batch]}).all())
            new: dict[bytes, str] = {}
            for target, key in batch:
                if key not in ids:
                    new.setdefault(key, self._identity.clean(target))
            if new:
                self._db.execute(insert(catalogue.urls), [{"key": key, "url": url} for key, url in new.items()])
                ids.update(self._db.execute(_IDS, {"keys": list(new)}).all())
        return {target: ids[key] for target, key in digests.items()}

    def admit(self, found: Sequence[Link], parent: int | None, depth: int) -> tuple[dict[str, int], list[str]]:
        """Queue the targets of links from a page at `depth`, or seeds if there is no parent.

        Returns the id of each target, and the URLs that are new to the queue.
        """
        ids, unsettled = {}, []
        for link in found:
            known = self._settled.get(link.target)
            if known and known[1] <= depth + link.cost and not link.carried and parent is not None:
                ids[link.target] = known[0]
            else:
                unsettled.append(link)
        ids |= self.ids_of(link.target for link in unsettled)
        best: dict[int, Link] = {}
        for link in unsettled:
            rival = best.get(ids[link.target])
            if rival is None or _rank(link) < _rank(rival):
                best[ids[link.target]] = link
        if len(self._settled) > _REMEMBERED:
            self._settled.clear()
        for visit in self._standing(best):
            self._meet_again(visit, link := best.pop(visit.url_id), parent, depth + link.cost)
        rows = [self._new_visit(url_id, link, parent, depth + link.cost) for url_id, link in best.items()]
        if rows:
            self._db.execute(insert(visits), rows)
        return ids, [best[row["url_id"]].target for row in rows if row["state"] == "queued"]

    def _standing(self, ids: Iterable[int]) -> list[Any]:
        asked = ({"crawl": self._crawl, "ids": batch} for batch in batches(ids))
        return [visit for batch in asked for visit in self._db.execute(_STANDING, batch)]

    def _bar(self, link: Link, depth: int) -> str | None:
        too_deep = self._max_depth is not None and depth > self._max_depth
        return link.skip_reason or (reasons.MAX_DEPTH if too_deep else None)

    def _new_visit(self, url_id: int, link: Link, parent: int | None, depth: int) -> dict[str, Any]:
        reason, host = self._bar(link, depth), urls.site(link.target)
        state = "skipped" if reason else "queued"
        self.counts[state] += 1
        if not reason:
            self.woken.add(host)
            self.yields.queued(host, link.pattern)
        return {
            "crawl_id": self._crawl,
            "url_id": url_id,
            "state": state,
            "reason": reason,
            "host": host,
            "depth": depth,
            "is_seed": parent is None,
            "parent_id": parent,
            "linked_as": link.target,
            "growth": link.growth,
            "carried": link.carried,
            "carried_rank": link.carried_rank,
            "priority": link.score,
            "shape": link.pattern,
        }

    def _meet_again(self, visit: Any, link: Link, parent: int | None, depth: int) -> None:
        self._carry_to(visit, link)
        may_gain = link.score is not None and visit.state == "queued"
        if link.score is not None and may_gain:
            self.set(visit, priority=raised(visit.priority, link.score), shape=link.pattern)
        if parent is None and not visit.is_seed:
            self.set(visit, is_seed=True)
        if visit.state == "skipped" and reasons.depends_on_link(visit.reason) and not link.skip_reason:
            reason = self._bar(link, min(depth, visit.depth))
            self.set(visit, state="skipped" if reason else "queued", reason=reason, growth=link.growth)
        elif parent is not None and visit.state != "skipped" and not may_gain:
            self._settled[link.target] = (visit.url_id, min(depth, visit.depth))
        if depth < visit.depth:
            self.lower(visit.url_id, depth, parent)

    def carry_along(self, found: Iterable[Link]) -> None:
        """Pass fields to pages that are known already, and queue nothing."""
        for link in (link for link in found if link.carried and not link.reason):
            known = self._db.execute(_IDS, {"keys": [key_digest(self._identity.key(link.target))]}).first()
            if known and (visit := self.get(known.id)):
                self._carry_to(visit, link)

    def _carry_to(self, visit: Any, link: Link) -> None:
        if not link.carried or (visit.carried and (link.carried_rank or "") > visit.carried_rank):
            return
        self.set(visit, carried=link.carried, carried_rank=link.carried_rank)
        if visit.state == "saved" and link.carried != visit.carried:
            self.carried_late.add(visit.url_id)
        elif visit.state == "redirected" and (final := self.get(visit.final_id)).state == "saved":
            self._carry_to(final, link)

    def lower(self, url_id: int, depth: int, parent: int | None) -> None:
        """A shorter path to a page is one to all that lies behind it, and may admit what was too deep."""
        pending = deque([(url_id, depth, parent)])
        while pending:
            url_id, depth, parent = pending.popleft()
            visit = self.get(url_id)
            if visit is None or depth >= visit.depth:
                continue
            self.set(visit, depth=depth, parent_id=parent)
            if visit.reason == reasons.MAX_DEPTH and (self._max_depth is None or depth <= self._max_depth):
                self.set(visit, state="queued", reason=None)
            elif visit.state == "redirected":
                pending.appendleft((visit.final_id, depth, url_id))
            elif visit.state == "saved":
                pending.extend((target, depth + cost, url_id) for target, cost in self._deeper(url_id, depth))

    def _deeper(self, url_id: int, depth: int) -> Sequence[tuple[int, int]]:
        target = (visits.c.crawl_id == links.c.crawl_id) & (visits.c.url_id == links.c.target_id)
        query = select(links.c.target_id, links.c.cost).join(visits, target).distinct()
        query = query.where(links.c.crawl_id == self._crawl, links.c.url_id == url_id, links.c.reason.is_(None))
        return self._db.execute(query.where(visits.c.depth > depth + links.c.cost)).all()

    def lease(self, host: str, seconds: float, holder: str = "") -> Lease | float | None:
        """The host's next URL; else the seconds until one is due; else None."""
        asked = {"crawl": self._crawl, "host": host}
        if (visit := self._next(asked)) is None:
            wait: float | None = self._db.scalar(_UNTIL_DUE, asked)
            return None if wait is None else max(wait, 0.0)
        token = holder + uuid.uuid4().hex
        self._db.execute(_LEASE, {"crawl": self._crawl, "id": visit.url_id, "new_token": token, "seconds": seconds})
        self.counts.update(queued=-1, leased=1)
        return Lease(
            url_id=visit.url_id,
            url=visit.url,
            linked_as=urls.without_credentials(visit.linked_as or visit.url),
            host=host,
            depth=visit.depth,
            attempts=visit.attempts,
            token=token,
            is_seed=visit.is_seed,
            growth=visit.growth,
        )

    def _next(self, asked: dict[str, Any]) -> Any:
        for url_id in self._leads.choices(asked) if self._order == "focused" else ():
            if visit := self._db.execute(_CHOSEN, asked | {"id": url_id}).first():
                return visit
        return self._db.execute(_DEEPEST if self._order == "depth" else _SHALLOWEST, asked).first()


def _rank(link: Link) -> tuple[bool, int, str, float]:
    return link.skip_reason is not None, link.cost, link.carried_rank or "~", -(link.score or 0)
