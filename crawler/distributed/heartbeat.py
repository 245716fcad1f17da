"""Workers' signs of life, and taking back what the silent ones hold."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, func, select, text, update

from crawler.archive.catalogue import visits
from crawler.archive.clock import Now
from crawler.distributed.joining import IS_LIVE
from crawler.distributed.worker_tables import places, tallies, workers
from crawler.model import Lease, Row

# A worker that froze in mid-commit would hold its rows for ever.
_END_TRANSACTIONS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE application_name = :name AND usename = current_user AND xact_start IS NOT NULL"
)


def application_name(worker: str) -> str:
    return f"snapshot-crawler {worker}"


def _unlocked(key: ColumnElement[Any], which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Through an array, which is made once. With `IN`, the planner may run the subquery again for every row."""
    free = select(key).where(which).with_for_update(skip_locked=True).correlate(None)
    return key == func.any(func.array(free.scalar_subquery()))


@dataclass(frozen=True)
class Fleet:
    workers: int
    saved: int
    bytes: int
    freed_hosts: set[str]


class Heartbeat:
    def __init__(self, db: Connection, crawl: int, worker: str, seconds: float) -> None:
        self._db, self._crawl, self._worker, self._seconds = db, crawl, worker, seconds
        self._leased = (visits.c.crawl_id == crawl) & (visits.c.state == "leased")

    def beat(self, leases: Collection[Lease], held: Collection[int], rate: float) -> Fleet:
        until = Now() + self._seconds
        with self._db.begin():
            me = update(workers).filter_by(id=self._worker)
            self._db.execute(me.values(state="running", seen_at=Now(), lost_at=until, rate=rate))
            # Only what is getting old, since a renewal makes that page's commit start again.
            ageing = visits.c.leased_until < Now() + 0.7 * self._seconds
            self._change(visits.c.token.in_([lease.token for lease in leases]) & ageing, leased_until=until)
            self._db.execute(update(places).where(_unlocked(places.c.id, places.c.id.in_(held))).values(until=until))
            freed = self._take_back()
            totals = select(func.sum(tallies.c.saved), func.sum(tallies.c.bytes)).filter_by(crawl_id=self._crawl)
            saved, stored = self._db.execute(totals).one()
            return Fleet(self._db.scalar(select(func.count()).where(IS_LIVE)) or 1, int(saved), int(stored), freed)

    def _change(self, which: ColumnElement[bool], **values: object) -> set[str]:
        free = _unlocked(visits.c.url_id, self._leased & which)
        changed = update(visits).where(visits.c.crawl_id == self._crawl, free).values(values)
        return set(self._db.scalars(changed.returning(visits.c.host)))

    def _take_back(self) -> set[str]:
        silent = _unlocked(workers.c.id, (workers.c.state == "running") & (workers.c.lost_at < Now()))
        lost = update(workers).where(silent).values(state="lost")
        for worker in self._db.scalars(lost.returning(workers.c.id)).all():
            self._db.execute(_END_TRANSACTIONS, {"name": application_name(worker)})
        self._db.execute(delete(places).where(_unlocked(places.c.id, places.c.until < Now())))
        return self._change(visits.c.leased_until < Now(), state="queued", token=None, leased_until=None)

    def leave(self) -> None:
        with self._db.begin():
            self._db.execute(update(workers).filter_by(id=self._worker).values(state="left", seen_at=Now(), rate=0))


def workers_of(db: Connection, crawl: int) -> list[Row]:
    """A worker that has stopped has the rate of its whole stay."""
    state = case((IS_LIVE, "running"), (workers.c.state == "left", "left"), else_="lost")
    stay = func.greatest(workers.c.seen_at - workers.c.joined_at, 1)
    rate = case((IS_LIVE, workers.c.rate), else_=tallies.c.saved / stay)
    query = select(workers.c.name, state, tallies.c.saved, rate, Now() - workers.c.seen_at)
    query = query.join(tallies, tallies.c.worker_id == workers.c.id).where(workers.c.crawl_id == crawl)
    return [
        {"name": name, "state": state, "saved": saved, "pages_per_second": round(rate, 2), "seen_ago": round(age, 1)}
        for name, state, saved, rate, age in db.execute(query.order_by(workers.c.joined_at))
    ]


def bytes_stored(db: Connection, crawl: int) -> int:
    return int(db.scalar(select(func.sum(tallies.c.bytes)).filter_by(crawl_id=crawl)) or 0)
