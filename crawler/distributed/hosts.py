"""Which host has a page for a worker, and when it may ask: one set of limits for the whole fleet."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Float, Text, bindparam, case, delete, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import ARRAY, insert

from crawler.archive.candidates import Yields
from crawler.archive.catalogue import visits
from crawler.archive.clock import Now
from crawler.archive.queue import Queue
from crawler.config import Config
from crawler.distributed.worker_tables import hosts, places, tallies
from crawler.model import Lease

_LIMITS = 0x736E6171
# A full host is looked at again this soon, in case whoever fills it is dead.
_LOOK_AGAIN = 1.0
# A turn is held until its request is answered, which shows that it has arrived; but no longer than this.
_LONGEST_HOLD = 1.0

_THIS = hosts.c.host == bindparam("at")
_SECONDS = bindparam("seconds", type_=Float)
_READY = (
    select(hosts)
    .where(hosts.c.ready_at <= Now(), hosts.c.given_up.is_(None))
    .order_by(hosts.c.ready_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_OPEN = select(func.count()).where(places.c.host == bindparam("at"), places.c.until > Now())
_TAKE_PLACE = insert(places).values(host=bindparam("at"), until=Now() + _SECONDS).returning(places.c.id)
_LEAVE = delete(places).where(places.c.id == func.any(bindparam("ids", type_=ARRAY(places.c.id.type))))
_LOOK_IN = update(hosts).where(_THIS).values(ready_at=Now() + _SECONDS)
_LEASED = _LOOK_IN.values(opens_at=Now() + bindparam("gap", type_=Float))
_WOKEN = select(func.unnest(bindparam("names", type_=ARRAY(Text))), Now())
_WAKE = (
    insert(hosts)
    .from_select(["host", "ready_at"], _WOKEN)
    .on_conflict_do_update(
        index_elements=["host"],
        set_={"ready_at": func.greatest(Now(), hosts.c.opens_at)},
        where=hosts.c.ready_at.is_(None) | (hosts.c.ready_at > func.greatest(Now(), hosts.c.opens_at)),
    )
)
_GAP = func.greatest(_SECONDS, hosts.c.penalty)
_TAKE_TURN = (
    update(hosts)
    .where(_THIS, hosts.c.next_turn <= Now(), hosts.c.paused_until <= Now())
    .values(
        next_turn=Now() + case((_GAP > 0, _GAP + _LONGEST_HOLD), else_=0),
        delay=_GAP,
        penalty=case((hosts.c.penalty > 0.05, hosts.c.penalty * 0.9), else_=0),
        turns=(hosts.c.turns + 1) % 1_000_000,
    )
    .returning(hosts.c.turns, hosts.c.delay)
)
_UNTIL_TURN = select(
    func.greatest(hosts.c.paused_until - Now(), func.least(hosts.c.next_turn - Now(), hosts.c.delay))
).where(_THIS)
_ARRIVED = (
    update(hosts)
    .where(_THIS, hosts.c.turns == bindparam("turn"))
    .values(next_turn=func.least(hosts.c.next_turn, Now() + hosts.c.delay))
)


@dataclass(frozen=True)
class Granted:
    lease: Lease
    place: int


@dataclass(frozen=True)
class Turn:
    """`number` is None if the host has no delay, so that nobody waits for the request to arrive."""

    host: str
    number: int | None


class Hosts:
    """Each method is one short transaction, which sees what others have committed meanwhile."""

    def __init__(self, db: Connection, config: Config, crawl: int, worker: str, yields: Yields) -> None:
        assert config.storage
        self._db, self._config, self._worker, self._seconds = db, config, worker, config.storage.lease
        self._queue = Queue(db, crawl, config, yields)
        mine = visits.c.crawl_id == crawl
        leased = mine & (visits.c.state == "leased")
        given_up = select(hosts.c.host).where(hosts.c.given_up.is_not(None))
        queued = mine & (visits.c.state == "queued") & visits.c.host.not_in(given_up)
        # Each is one statement, so that a commit is seen whole or not at all.
        self._has_work = select(exists().where(leased) | exists().where(queued))
        self._spent = select(
            func.sum(tallies.c.saved), func.sum(tallies.c.bytes), select(func.count()).where(leased).scalar_subquery()
        ).where(tallies.c.crawl_id == crawl)

    def lease(self) -> Granted | bool:
        """A page; else whether one may yet come."""
        while True:
            with self._db.begin():
                if (verdict := self._barred_by_limits()) is not None:
                    return verdict
                if (host := self._db.execute(_READY).first()) is None:
                    return bool(self._db.scalar(self._has_work))
                if granted := self._lease_at(host):
                    return granted

    def _barred_by_limits(self) -> bool | None:
        """True until leases that reserve the last pages are settled, and False for good."""
        scope = self._config.scope
        if scope.max_pages is None and scope.max_bytes is None:
            return None
        if scope.max_pages is not None:
            self._db.execute(select(func.pg_advisory_xact_lock(_LIMITS)))
        saved, stored, leased = self._db.execute(self._spent).one()
        is_spent = scope.max_bytes is not None and stored >= scope.max_bytes
        return bool(leased) if is_spent or (scope.max_pages is not None and saved + leased >= scope.max_pages) else None

    def _lease_at(self, host: Any) -> Granted | None:
        politeness, at = self._config.politeness, {"at": host.host}
        room = politeness.per_host - self._db.execute(_OPEN, at).scalar_one()
        lease = self._queue.lease(host.host, self._seconds, self._worker) if room > 0 else _LOOK_AGAIN
        if not isinstance(lease, Lease):
            self._db.execute(_LOOK_IN, at | {"seconds": None if lease is None else max(lease, 0.05)})
            return None
        gap = max(politeness.delay, host.delay)
        self._db.execute(_LEASED, at | {"gap": gap, "seconds": gap if room > 1 else max(gap, _LOOK_AGAIN)})
        return Granted(lease, self._db.execute(_TAKE_PLACE, at | {"seconds": self._seconds}).scalar_one())

    def wake(self, names: Collection[str], left: Collection[int] = ()) -> None:
        """These hosts have gained pages, or room. Sorted, so that two workers never wait for each other."""
        with self._db.begin():
            if left:
                self._db.execute(_LEAVE, {"ids": list(left)})
            self._db.execute(_WAKE, {"names": sorted(names)})

    def queue_for_place(self, host: str) -> int:
        with self._db.begin():
            self._db.execute(select(hosts.c.host).where(_THIS).with_for_update(), {"at": host})
            return int(self._db.execute(_TAKE_PLACE, {"at": host, "seconds": self._seconds}).scalar_one())

    def is_let_in(self, host: str, place: int) -> bool:
        with self._db.begin():
            ahead = self._db.execute(_OPEN.where(places.c.id < place), {"at": host}).scalar_one()
        return ahead < self._config.politeness.per_host

    def take_turn(self, host: str, delay: float) -> Turn | float:
        """Else how long to wait before asking again."""
        with self._db.begin():
            if taken := self._db.execute(_TAKE_TURN, {"at": host, "seconds": delay}).first():
                return Turn(host, taken.turns if taken.delay else None)
            if (wait := self._db.scalar(_UNTIL_TURN, {"at": host})) is None:
                self._db.execute(insert(hosts).values(host=host).on_conflict_do_nothing())
            return max(wait or 0.0, 0.005)

    def arrived(self, turn: Turn) -> None:
        with self._db.begin():
            self._db.execute(_ARRIVED, {"at": turn.host, "turn": turn.number})

    def pause(self, host: str, seconds: float, *, slows: bool, given_up: str | None) -> None:
        until = func.greatest(hosts.c.paused_until, Now() + literal(0.0 if given_up else seconds))
        doubled = func.least(func.greatest(2 * hosts.c.penalty, 0.25), 10)
        # Pages that were under way when the pause began tell nothing new.
        penalty = case((hosts.c.paused_until > Now(), hosts.c.penalty), else_=doubled) if slows else hosts.c.penalty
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
