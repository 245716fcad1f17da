"""A pool that runs functions in this process while there is little work, and in worker processes once there is more."""

import asyncio
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from cachetools import LRUCache

from crawler import resources
from crawler.errors import WorkerDied
from crawler.workers import child
from crawler.workers.process import WorkerProcess

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

# The main process cannot keep more than these busy.
_MAX_PROCESSES = 8
_BYTES_PER_PROCESS = 250_000_000
# A process takes about half a second of CPU to start, so it is started only for several times as much work.
MIN_SECONDS_OF_WORK = 2.0
# A browser already uses the other cores, so beside one a process saves time only with this many times as much work.
_FACTOR_BESIDE_BROWSER = 5
# The first calls fill caches, so less work than this says too little about the rest.
_MIN_SECONDS_FOR_ESTIMATE = 0.1
_CALLS_AHEAD_PER_PROCESS = 8
_MAX_KEYS = 1000


def process_limit() -> int:
    """Return how many worker processes this machine, or this container, has room for."""
    cpus = resources.cpu_count()
    # In a frozen application, sys.executable is the application, and not Python.
    if cpus < 2 or not sys.executable or getattr(sys, "frozen", False):
        return 0
    return min(cpus, _MAX_PROCESSES, resources.available_memory() // _BYTES_PER_PROCESS)


def _cpu_seconds() -> float:
    """A call may leave its work to a process of its own, as the reading of a PDF does."""
    return time.thread_time() + os.times().children_user


@dataclass(eq=False)
class _Worker:
    """A thread that takes calls. It hands them to its process, or runs them itself if it is the local worker."""

    process: WorkerProcess | None = None
    is_ready: bool = False


@dataclass(eq=False)
class _Call:
    function: Callable[[], Any]
    key: str | None = None
    future: Future[Any] = field(default_factory=Future)


class WorkerPool:
    """Functions must be importable, and their arguments and results must be picklable.

    A call whose process dies is repeated in a new one, so it must be safe to repeat. If that process dies too, the call
    raises WorkerDied.
    """

    def __init__(self, max_processes: int | None = None, *, beside_browser: bool = False) -> None:
        self._max_processes = process_limit() if max_processes is None else max_processes
        self._min_seconds = MIN_SECONDS_OF_WORK * (_FACTOR_BESIDE_BROWSER if beside_browser else 1)
        # This guards the list of waiting calls and the list of workers.
        self._changed = threading.Condition()
        self._waiting: list[_Call] = []
        self._workers: list[_Worker] = []
        self._threads: list[threading.Thread] = []
        self._factories: dict[int, Callable[[], Any]] = {}
        self._worker_by_key: LRUCache[str | None, _Worker] = LRUCache(_MAX_KEYS)
        self._local_seconds = 0.0
        self._left_per_done = 0.0
        self._is_closed = False

    def share(self, factory: Callable[P, S], *args: P.args, **kwargs: P.kwargs) -> "Shared[S]":
        """Give each process an object of its own, for settings and caches that many calls use."""
        number, build = len(self._factories), partial(factory, *args, **kwargs)
        self._factories = self._factories | {number: build}
        return Shared(self, number, build)

    def note_progress(self, done: int, left: int) -> None:
        """Say how many items are done and left. Processes then start early if much work is still to come."""
        self._left_per_done = left / (done + 1)

    async def run(self, key: str, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls with the same `key`, such as a page's URL, go to the same process if it is free. Its caches help."""
        result: T = await asyncio.wrap_future(self._submit(_Call(partial(function, *args, **kwargs), key)))
        return result

    def map(self, function: Callable[[S], T], items: Iterable[S], count: int) -> Iterator[tuple[S, Future[T]]]:
        """Yield each of the `count` items with its call, in order. Only a few items are taken ahead of the caller."""
        ahead: deque[tuple[S, Future[T]]] = deque()
        for taken, item in enumerate(items):
            self.note_progress(taken - len(ahead), count - taken)
            ahead.append((item, self._submit(_Call(partial(function, item)))))
            if len(ahead) > _CALLS_AHEAD_PER_PROCESS * len(self._workers):
                yield ahead.popleft()
        yield from ahead

    def close(self) -> None:
        """Cancel the calls that wait, and end the processes."""
        with self._changed:
            self._is_closed = True
            for call in self._waiting:
                call.future.cancel()
            for worker in self._workers:
                if worker.process:
                    worker.process.kill()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submit(self, call: _Call) -> Future[Any]:
        with self._changed:
            if self._is_closed:
                raise RuntimeError("the worker pool is closed")
            if not self._threads:
                self._start_thread(self._work_locally)
            self._waiting.append(call)
            if self._needs_another_process():
                self._workers.append(worker := _Worker())
                self._start_thread(partial(self._work_through_process, worker))
            self._changed.notify_all()
        return call.future

    def _needs_another_process(self) -> bool:
        seconds = self._local_seconds
        if seconds >= _MIN_SECONDS_FOR_ESTIMATE:
            seconds *= max(self._left_per_done, 1)
        return seconds >= self._min_seconds and len(self._workers) < min(len(self._waiting), self._max_processes)

    def _start_thread(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, name="worker", daemon=True))
        self._threads[-1].start()

    def _next_call(self, worker: _Worker) -> _Call | None:
        """Wait for a call that this worker may take. Return None once the pool is closed."""

        def has_call() -> bool:
            return bool(self._waiting) and (worker.is_ready or not any(other.is_ready for other in self._workers))

        with self._changed:
            while self._changed.wait_for(lambda: self._is_closed or has_call()) and not self._is_closed:
                own = (call for call in self._waiting if self._worker_by_key.get(call.key) is worker)
                unclaimed = (call for call in self._waiting if self._worker_by_key.get(call.key) not in self._workers)
                call = next(own, None) or next(unclaimed, self._waiting[0])
                self._waiting.remove(call)
                if call.future.set_running_or_notify_cancel():
                    if call.key is not None:
                        self._worker_by_key[call.key] = worker
                    return call
        return None

    def _take_calls(self, worker: _Worker, run: Callable[[_Call], Any]) -> None:
        while call := self._next_call(worker):
            try:
                call.future.set_result(run(call))
            except BaseException as error:
                call.future.set_exception(error)
            del call

    def _work_locally(self) -> None:
        """This takes the calls while no process is ready."""

        def run(call: _Call) -> Any:
            started = _cpu_seconds()
            try:
                return call.function()
            finally:
                self._local_seconds += _cpu_seconds() - started

        self._take_calls(_Worker(), run)

    def _work_through_process(self, worker: _Worker) -> None:
        try:
            try:
                self._process_of(worker)
            except Exception as error:
                if not self._is_closed:
                    logging.getLogger("crawler").warning("a worker process could not start: %s", error)
                return
            worker.is_ready = True
            self._take_calls(worker, partial(self._call_in_process, worker))
        finally:
            if worker.process:
                worker.process.close()

    def _call_in_process(self, worker: _Worker, call: _Call) -> Any:
        def attempt() -> Any:
            try:
                return self._process_of(worker).call(call.function)
            except WorkerDied:
                worker.process = None
                raise

        try:
            return attempt()
        except WorkerDied:
            # The call may not be the cause. The system may have killed the process for its memory, even while idle.
            return attempt()

    def _process_of(self, worker: _Worker) -> WorkerProcess:
        """Return the worker's process with all shared objects, after starting one if it has none."""
        if worker.process is None:
            with self._changed:
                if self._is_closed:
                    raise WorkerDied("the worker pool is closed")
                try:
                    worker.process = WorkerProcess()
                except OSError as error:
                    # As an OSError, this would be taken for a fault of the archive's disk.
                    raise WorkerDied(f"it has no worker process ({error})") from None
            worker.process.wait_until_started()
        worker.process.build_shared(self._factories)
        return worker.process


class Shared(Generic[S]):
    """An object that each process builds once for itself. Make one with `WorkerPool.share`."""

    def __init__(self, pool: WorkerPool, number: int, build: Callable[[], S]) -> None:
        self._pool = pool
        self._number = number
        self._build = build

    async def run(self, key: str, method: Callable[Concatenate[S, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._pool.run(key, self.bound(method), *args, **kwargs)

    def bound(self, method: Callable[Concatenate[S, P], T]) -> Callable[P, T]:
        """Return a function for the pool, which calls the method on the object of the process that it runs in."""
        return _BoundMethod(self, method)

    @cached_property
    def _local(self) -> S:
        return self._build()


@dataclass(frozen=True)
class _BoundMethod:
    shared: Shared[Any]
    method: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.method(self.shared._local, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return child.bound_to_shared, (self.shared._number, self.method)
