"""Heartbeats: each worker renews its own leases, and puts those of dead workers back in the queue."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, delete, exists, func, select, text, update

from crawler.archive.catalogue import stored_visits as visits
from crawler.archive.clock import Now
from crawler.archive.queue import NO_LEASE
from crawler.distributed.worker_tables import IS_LIVE, host_slots, worker_totals, workers
from crawler.model import Lease, Row

# A worker that froze during a commit would keep its locks for ever, so its transactions are ended. Two kinds are left
# alone: a recent one, because its worker may have just woken up, and one that only reads, such as the slow first count
# of a worker that has sent no heartbeat yet.
_END_TRANSACTIONS = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = ANY(:names) AND usename = current_user
      AND xact_start < statement_timestamp() - make_interval(secs => :seconds)
      AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation' AND mode <> 'AccessShareLock')
""")


def application_name(worker: str) -> str:
    return f"snapshot-crawler {worker}"


def _not_locked(key: ColumnElement[Any], where: ColumnElement[bool]) -> ColumnElement[bool]:
    """Select the matching rows that no other transaction has locked.

    The keys go through an array, which is built once. With `IN`, the planner may run the subquery for every row.
    """
    free = select(key).where(where).with_for_update(skip_locked=True).correlate(None)
    return key == func.any(func.array(free.scalar_subquery()))


@dataclass(frozen=True)
class CrawlTotals:
    workers: int
    saved: int
    bytes: int
    hosts_with_reclaimed_pages: set[str]


class Heartbeat:
    def __init__(self, db: Connection, crawl: int, worker: str, seconds: float) -> None:
        self._db, self._crawl, self._worker, self._seconds = db, crawl, worker, seconds
        self._leased = (visits.c.crawl_id == crawl) & (visits.c.state == "leased")

    def beat(self, leases: Collection[Lease], slots: Collection[int], rate: float) -> CrawlTotals:
        with self._db.begin():
            self._renew_worker_and_slots(slots, rate)
            self._release_locks_of_lost_workers()
            # Renew only leases that expire soon, because a renewal conflicts with that page's commit and restarts it.
            expires_soon = visits.c.leased_until < Now() + 0.7 * self._seconds
            self._update_leases(
                visits.c.token.in_([lease.token for lease in leases]) & expires_soon, leased_until=Now() + self._seconds
            )
            hosts = self._reclaim_expired()
            totals = select(func.sum(worker_totals.c.saved), func.sum(worker_totals.c.bytes)).filter_by(
                crawl_id=self._crawl
            )
            saved, stored = self._db.execute(totals).one()
            return CrawlTotals(
                self._db.scalar(select(func.count()).where(IS_LIVE)) or 1, int(saved), int(stored), hosts
            )

    def beat_while_blocked(self, slots: Collection[int]) -> None:
        """Do the part of a heartbeat that still works while another transaction has locked the visits table."""
        with self._db.begin():
            self._renew_worker_and_slots(slots, rate=0)
            self._release_locks_of_lost_workers()

    def _renew_worker_and_slots(self, slots: Collection[int], rate: float) -> None:
        until = Now() + self._seconds
        this_worker = update(workers).filter_by(id=self._worker)
        self._db.execute(this_worker.values(state="running", seen_at=Now(), lost_at=until, rate=rate))
        own_slots = _not_locked(host_slots.c.id, host_slots.c.id.in_(slots))
        self._db.execute(update(host_slots).where(own_slots).values(until=until))

    def _release_locks_of_lost_workers(self) -> None:
        """Mark the workers whose heartbeats have stopped as lost, then end the transactions of all lost workers."""
        silent = _not_locked(workers.c.id, (workers.c.state == "running") & (workers.c.lost_at < Now()))
        self._db.execute(update(workers).where(silent).values(state="lost"))
        if lost := self._db.scalars(select(workers.c.id).filter_by(state="lost")).all():
            names = [application_name(worker) for worker in lost]
            self._db.execute(_END_TRANSACTIONS, {"names": names, "seconds": self._seconds})

    def _update_leases(self, where: ColumnElement[bool], **values: object) -> set[str]:
        """Return the hosts of the visits that were changed."""
        free = _not_locked(visits.c.url_id, self._leased & where)
        changed = update(visits).where(visits.c.crawl_id == self._crawl, free).values(values)
        return set(self._db.scalars(changed.returning(visits.c.host)))

    def _reclaim_expired(self) -> set[str]:
        self._db.execute(delete(host_slots).where(_not_locked(host_slots.c.id, host_slots.c.until < Now())))
        # No worker can renew its leases while the visits table is locked. So an expired lease is not reclaimed if
        # another running worker holds it. A lease's token starts with the id of its worker.
        held_by_other = exists().where(IS_LIVE, workers.c.id != self._worker, visits.c.token.startswith(workers.c.id))
        expired = (visits.c.leased_until < Now()) & ~held_by_other.correlate(visits)
        return self._update_leases(expired, state="queued", **NO_LEASE)

    def leave(self) -> None:
        with self._db.begin():
            self._db.execute(update(workers).filter_by(id=self._worker).values(state="left", seen_at=Now(), rate=0))


def workers_of(db: Connection, crawl: int) -> list[Row]:
    """For a worker that has stopped, the rate is the average over the time that it ran."""
    state = case((IS_LIVE, "running"), (workers.c.state == "left", "left"), else_="lost")
    lifetime = func.greatest(workers.c.seen_at - workers.c.joined_at, 1)
    rate = case((IS_LIVE, workers.c.rate), else_=worker_totals.c.saved / lifetime)
    query = select(workers.c.name, state, worker_totals.c.saved, rate, Now() - workers.c.seen_at)
    query = query.join(worker_totals, worker_totals.c.worker_id == workers.c.id).where(workers.c.crawl_id == crawl)
    return [
        {"name": name, "state": state, "saved": saved, "pages_per_second": round(rate, 2), "seen_ago": round(age, 1)}
        for name, state, saved, rate, age in db.execute(query.order_by(workers.c.joined_at))
    ]


def bytes_stored(db: Connection, crawl: int) -> int:
    return int(db.scalar(select(func.sum(worker_totals.c.bytes)).filter_by(crawl_id=crawl)) or 0)
