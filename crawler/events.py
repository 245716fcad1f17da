"""Every event of a crawl. If a listener raises, the error is reported and the crawl goes on."""

import asyncio
import inspect
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pyee.asyncio import AsyncIOEventEmitter

from crawler.model import Progress

STARTED = "started"  # (archive: Path)
PAGE = "page"  # (page: Page), once its outcome is in the archive
RECORD = "record"  # (record: dict), as `export records` gives it
PROGRESS = "progress"  # (progress: Progress)
NOTICE = "notice"  # (message: str), about the crawl as a whole
FINISHED = "finished"  # (summary: Summary)
# The events below are for the command line. They are not part of the API.
CONFIG = "_config"  # (config: Config), before STARTED
SHARED_LOCATION = "_shared_location"  # (location: str), the database of a shared crawl, before STARTED
CONTENT = "_content"  # (page: Page, fetched: Fetched), of a saved page
CAUSES = "_causes"  # (causes: dict[str, Counter[str]]) of failures, skips and warnings, before FINISHED
WAITS = "_waits"  # (totals: list[WaitTotal]), the largest of this run, before FINISHED

_PUBLIC = (STARTED, PAGE, RECORD, PROGRESS, NOTICE, FINISHED)
_OTHERS = (CONFIG, SHARED_LOCATION, CONTENT, CAUSES, WAITS, "error", "new_listener")
_MAX_PENDING_CALLS = 100
_MAX_DISTINCT_ERRORS = 10


class Events(AsyncIOEventEmitter):
    """A pyee emitter. Listeners may be plain or `async` functions. The methods that it adds are for the crawl."""

    def __init__(self) -> None:
        super().__init__()
        self._pending: set[asyncio.Task[None]] = set()
        self._last_calls: dict[int, asyncio.Task[None]] = {}
        self._errors: Counter[str] = Counter()
        self.on("error", self._note_error)

    def _emit_run(self, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """pyee calls this for each listener. An async one gets its events one at a time, and in order."""
        try:
            result = f(*args, **kwargs)
        except Exception as error:
            self.emit("error", error)
            return
        if not inspect.isawaitable(result):
            return
        # Progress is reported by the clock, so a slow listener that took turns would never catch up.
        is_progress = bool(args) and isinstance(args[0], Progress)
        previous = None if is_progress else self._last_calls.get(id(f))
        call = asyncio.create_task(self._await_after(previous, result))
        self._pending.add(call)
        self._last_calls[id(f)] = call
        call.add_done_callback(partial(self._forget, id(f), result))

    async def _await_after(self, previous: "asyncio.Task[None] | None", result: Awaitable[object]) -> None:
        if previous:
            await asyncio.wait([previous])
        try:
            await result
        except Exception as error:
            self.emit("error", error)

    def _forget(self, listener_id: int, result: Awaitable[object], call: "asyncio.Task[None]") -> None:
        self._pending.discard(call)
        if self._last_calls.get(listener_id) is call:
            del self._last_calls[listener_id]
        if inspect.iscoroutine(result):
            # A call that was cancelled before its turn has never started.
            result.close()

    @property
    def complete(self) -> bool:
        return not self._pending

    def cancel(self) -> None:
        for call in self._pending:
            call.cancel()

    async def wait_for_complete(self) -> None:
        while self._pending:
            await asyncio.wait(self._pending)

    async def wait_for_room(self) -> None:
        """Return once the async listeners are not far behind, so that their events do not fill the memory."""
        while len(self._pending) > _MAX_PENDING_CALLS:
            await asyncio.sleep(0.01)

    def unknown_event_notices(self) -> list[str]:
        """These are not errors, because a program may emit events of its own."""
        unknown = sorted(map(repr, self.event_names().difference(_PUBLIC, _OTHERS)))
        return [f"A crawl never emits the event {name}. Its events are {', '.join(_PUBLIC)}." for name in unknown]

    def take_problems(self) -> list[str]:
        """Describe the exceptions that listeners have raised since the last call."""
        errors, self._errors = self._errors, Counter()
        return [f"an event listener raised {text} ({count:,} of its calls)" for text, count in errors.items()]

    def _note_error(self, error: BaseException) -> None:
        logging.getLogger("crawler").error("an event listener raised", exc_info=error)
        text = f"{type(error).__name__}: {error}"[:300]
        if text not in self._errors and len(self._errors) >= _MAX_DISTINCT_ERRORS:
            text = "other errors"
        self._errors[text] += 1
