"""Per-host limits that hold for all workers together: slots, the delay between requests, and pauses."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Float, Row, Text, bindparam, case, delete, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from crawler.archive.candidates import PatternRelevance
from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.clock import Now
from crawler.archive.queue import Queue
from crawler.config import Config
from crawler.distributed.worker_tables import host_slots, hosts, worker_totals
from crawler.frontier.pacing import (
    MAX_THROTTLE_SECONDS,
    MIN_THROTTLE_SECONDS,
    NEGLIGIBLE_THROTTLE_SECONDS,
    THROTTLE_DECAY,
)
from crawler.model import Lease

# The key of a PostgreSQL advisory lock, so that two workers cannot both take the last page of `max_pages`.
_LIMITS_LOCK = 0x736E6171
# A host with no free slot is checked again this soon, because the workers that hold its slots may be dead.
_FULL_HOST_RECHECK_SECONDS = 1.0
# The delay counts from when a request reaches the server. We take that to be its response, or this much later.
_MAX_TRANSIT_SECONDS = 1.0

_THIS_HOST = hosts.c.host == bindparam("at")
_SECONDS = bindparam("seconds", type_=Float)
_NEXT_READY_HOST = (
    select(hosts)
    .where(hosts.c.ready_at <= Now(), hosts.c.given_up.is_(None))
    .order_by(hosts.c.ready_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_SLOTS_IN_USE = select(func.count()).where(host_slots.c.host == bindparam("at"), host_slots.c.until > Now())
_TAKE_SLOT = insert(host_slots).values(host=bindparam("at"), until=Now() + _SECONDS).returning(host_slots.c.id)
_RELEASE_SLOTS = delete(host_slots).where(
    host_slots.c.id == func.any(bindparam("ids", type_=ARRAY(host_slots.c.id.type)))
)
_SET_READY_AT = update(hosts).where(_THIS_HOST).values(ready_at=Now() + _SECONDS)
_AFTER_LEASE = _SET_READY_AT.values(opens_at=Now() + bindparam("gap", type_=Float))
_NAMED_HOSTS = select(func.unnest(bindparam("names", type_=ARRAY(Text))), Now())
_MARK_READY = (
    insert(hosts)
    .from_select(["host", "ready_at"], _NAMED_HOSTS)
    .on_conflict_do_update(
        index_elements=["host"],
        set_={"ready_at": func.greatest(Now(), hosts.c.opens_at)},
        where=hosts.c.ready_at.is_(None) | (hosts.c.ready_at > func.greatest(Now(), hosts.c.opens_at)),
    )
)
_DELAY = func.greatest(_SECONDS, hosts.c.penalty)
_TAKE_PERMIT = (
    update(hosts)
    .where(_THIS_HOST, hosts.c.next_turn <= Now(), hosts.c.paused_until <= Now())
    .values(
        next_turn=Now() + case((_DELAY > 0, _DELAY + _MAX_TRANSIT_SECONDS), else_=0),
        delay=_DELAY,
        penalty=case((hosts.c.penalty > NEGLIGIBLE_THROTTLE_SECONDS, hosts.c.penalty * THROTTLE_DECAY), else_=0),
        turns=(hosts.c.turns + 1) % 1_000_000,
    )
    .returning(hosts.c.turns, hosts.c.delay)
)
_SECONDS_UNTIL_PERMIT = select(
    func.greatest(hosts.c.paused_until - Now(), func.least(hosts.c.next_turn - Now(), hosts.c.delay))
).where(_THIS_HOST)
_AFTER_RESPONSE = (
    update(hosts)
    .where(_THIS_HOST, hosts.c.turns == bindparam("turn"))
    .values(next_turn=func.least(hosts.c.next_turn, Now() + hosts.c.delay))
)


@dataclass(frozen=True)
class LeasedPage:
    lease: Lease
    slot: int


@dataclass(frozen=True)
class NoLease:
    """No page can start now. Unless the crawl `is_finished`, one may be available later."""

    is_finished: bool


@dataclass(frozen=True)
class RequestPermit:
    """The right to send one request now. `number` is None if the host has no delay, so no one awaits its response."""

    host: str
    number: int | None


class HostScheduler:
    """Each method is one short transaction, which sees what others have committed meanwhile."""

    def __init__(self, db: Connection, config: Config, crawl: int, worker: str, relevance: PatternRelevance) -> None:
        assert config.storage
        self._db, self._config, self._worker, self._seconds = db, config, worker, config.storage.lease
        self._queue = Queue(db, crawl, config, relevance)
        in_crawl = visits.c.crawl_id == crawl
        leased = in_crawl & (visits.c.state == "leased")
        given_up = select(hosts.c.host).where(hosts.c.given_up.is_not(None))
        queued = in_crawl & (visits.c.state == "queued") & visits.c.host.not_in(given_up)
        # Each query is one statement, so it sees either all or nothing of another worker's commit.
        self._has_work = select(exists().where(leased) | exists().where(queued))
        self._totals = select(
            func.sum(worker_totals.c.saved),
            func.sum(worker_totals.c.bytes),
            select(func.count()).where(leased).scalar_subquery(),
        ).where(worker_totals.c.crawl_id == crawl)

    def lease(self) -> LeasedPage | NoLease:
        while True:
            with self._db.begin():
                if no_lease := self._check_limits():
                    return no_lease
                host = self._db.execute(_NEXT_READY_HOST).first()
                if host is None:
                    return NoLease(is_finished=not self._db.scalar(self._has_work))
                if page := self._lease_at(host):
                    return page

    def _check_limits(self) -> NoLease | None:
        """Return None if `max_pages` and `max_bytes` allow another page."""
        scope = self._config.scope
        if scope.max_pages is None and scope.max_bytes is None:
            return None
        if scope.max_pages is not None:
            self._db.execute(select(func.pg_advisory_xact_lock(_LIMITS_LOCK)))
        saved, stored, leased = self._db.execute(self._totals).one()
        has_max_bytes = scope.max_bytes is not None and stored >= scope.max_bytes
        has_max_pages = scope.max_pages is not None and saved + leased >= scope.max_pages
        if has_max_bytes or has_max_pages:
            # A leased page may still fail, which would make room for another.
            return NoLease(is_finished=not leased)
        return None

    def _lease_at(self, host: Row[Any]) -> LeasedPage | None:
        politeness, at = self._config.politeness, {"at": host.host}
        free_slots = politeness.per_host - self._db.execute(_SLOTS_IN_USE, at).scalar_one()
        lease = (
            self._queue.lease(host.host, self._seconds, self._worker) if free_slots > 0 else _FULL_HOST_RECHECK_SECONDS
        )
        if not isinstance(lease, Lease):
            self._db.execute(_SET_READY_AT, at | {"seconds": None if lease is None else max(lease, 0.05)})
            return None
        delay = max(politeness.delay, host.delay)
        self._db.execute(
            _AFTER_LEASE,
            at | {"gap": delay, "seconds": delay if free_slots > 1 else max(delay, _FULL_HOST_RECHECK_SECONDS)},
        )
        return LeasedPage(lease, self._db.execute(_TAKE_SLOT, at | {"seconds": self._seconds}).scalar_one())

    def mark_ready(self, names: Collection[str], released_slots: Collection[int] = ()) -> None:
        """These hosts have gained pages or free slots. They are updated in sorted order, which avoids deadlocks."""
        with self._db.begin():
            if released_slots:
                self._db.execute(_RELEASE_SLOTS, {"ids": list(released_slots)})
            self._db.execute(_MARK_READY, {"names": sorted(names)})

    def request_slot(self, host: str) -> int:
        """Join the line for a slot, and return its id. `is_slot_granted` tells when it may be used."""
        with self._db.begin():
            self._db.execute(select(hosts.c.host).where(_THIS_HOST).with_for_update(), {"at": host})
            return int(self._db.execute(_TAKE_SLOT, {"at": host, "seconds": self._seconds}).scalar_one())

    def is_slot_granted(self, host: str, slot: int) -> bool:
        with self._db.begin():
            ahead = self._db.execute(_SLOTS_IN_USE.where(host_slots.c.id < slot), {"at": host}).scalar_one()
        return ahead < self._config.politeness.per_host

    def request_permit(self, host: str, delay: float) -> RequestPermit | float:
        """Return a permit, or the seconds to wait before asking again."""
        with self._db.begin():
            if taken := self._db.execute(_TAKE_PERMIT, {"at": host, "seconds": delay}).first():
                return RequestPermit(host, taken.turns if taken.delay else None)
            if (wait := self._db.scalar(_SECONDS_UNTIL_PERMIT, {"at": host})) is None:
                self._db.execute(insert(hosts).values(host=host).on_conflict_do_nothing())
            return max(wait or 0.0, 0.005)

    def note_response(self, permit: RequestPermit) -> None:
        with self._db.begin():
            self._db.execute(_AFTER_RESPONSE, {"at": permit.host, "turn": permit.number})

    def pause(self, host: str, seconds: float, *, throttle: bool, given_up: str | None) -> None:
        until = func.greatest(hosts.c.paused_until, Now() + literal(0.0 if given_up else seconds))
        doubled = func.least(func.greatest(2 * hosts.c.penalty, MIN_THROTTLE_SECONDS), MAX_THROTTLE_SECONDS)
        # A page that started before the pause tells nothing new about the host, so it does not raise the delay.
        penalty = case((hosts.c.paused_until > Now(), hosts.c.penalty), else_=doubled) if throttle else hosts.c.penalty
        paused = update(hosts).where(hosts.c.host == host)
        with self._db.begin():
            self._db.execute(
                paused.values(
                    paused_until=until,
                    opens_at=func.greatest(hosts.c.opens_at, until),
                    ready_at=func.greatest(hosts.c.ready_at, until),
                    penalty=penalty,
                    given_up=func.coalesce(hosts.c.given_up, given_up),
                )
            )

    def given_up(self) -> dict[str, str]:
        with self._db.begin():
            return dict(
                self._db.execute(select(*hosts.c["host", "given_up"]).where(hosts.c.given_up.is_not(None))).all()
            )
