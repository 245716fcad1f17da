"""Calls the user's `on_page`, `on_link` and `on_record`. Every way in which one can fail becomes a HookError."""

import asyncio
import hashlib
import inspect
import json
import queue
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from crawler import urls
from crawler.errors import ConfigError, HookError
from crawler.model import DETAIL_URL, Extraction, Link, Record, Row

_NAMES = ("on_page", "on_link", "on_record")
_MAX_TRACEBACK_CHARACTERS = 4000
# The archive supplies these columns, so a hook cannot change them.
_FIXED_COLUMNS = ("_url", "_rule", "_crawl", "_fetched_at")


@dataclass
class FoundLink:
    """What `on_link` gets. Setting `url` rewrites the link. `source` is the URL of the page that has it."""

    url: str
    text: str
    rel: str
    source: str
    _refusal: str | None = field(default=None, repr=False)

    def refuse(self, reason: str = "refused") -> None:
        self._refusal = str(reason)


class Hooks:
    """The hooks of an object, a module or a dict. Each call may take `timeout` seconds."""

    def __init__(self, source: object, timeout: float, *, version: str = "") -> None:
        found = {
            name: source.get(name) if isinstance(source, Mapping) else getattr(source, name, None) for name in _NAMES
        }
        self._functions: dict[str, Callable[..., Any]] = {name: hook for name, hook in found.items() if hook}
        if not self._functions:
            raise ConfigError(f"hooks: there is no function named {', '.join(_NAMES[:-1])} or {_NAMES[-1]}")
        for name, hook in self._functions.items():
            if not (_accepts(hook, 1) or (name == "on_page" and _accepts(hook, 2))):
                raise ConfigError(f"hooks: {name} must be a function of one argument; for a class, pass an instance")
        self.has_on_page, self.has_on_link, self.has_on_record = (name in self._functions for name in _NAMES)
        if self.has_on_page and not inspect.iscoroutinefunction(self._functions["on_page"]):
            raise ConfigError("hooks: on_page uses Playwright's async API, so write `async def on_page(page)`")
        # If this changes, the saved pages of a crawl are read again.
        self.fingerprint = [
            (name, version or _code_version(hook)) for name, hook in self._functions.items() if name != "on_page"
        ]
        self._timeout = timeout
        self._thread: _HookThread | None = None
        self._lock = threading.Lock()

    @classmethod
    def from_file(cls, path: Path, timeout: float) -> "Hooks":
        """Run a Python file. Call this only for a file that the user has named, never one that an archive names."""
        try:
            code = path.read_bytes()
        except OSError as error:
            raise ConfigError(f"hooks: {path}: {error.strerror}") from None
        version = hashlib.sha256(code).hexdigest()[:16]
        module = ModuleType(f"crawler_hooks_{version}")
        module.__file__ = str(path.resolve())
        # Dataclasses and pickle look their module up by its name.
        sys.modules[module.__name__] = module
        try:
            exec(compile(code, module.__file__, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise ConfigError(f"hooks: {_describe(str(path), error)}") from None
        return cls(module, timeout, version=version)

    async def on_page(self, page: object, visit: object, timeout: asyncio.Timeout) -> None:
        """The caller gives the `timeout`, because it restarts it after each capture."""
        hook = self._functions["on_page"]
        try:
            async with timeout:
                try:
                    await (hook(page, visit) if _accepts(hook, 2) else hook(page))
                except asyncio.CancelledError as cancelled:
                    stack = _traceback(cancelled)
                    raise
        except (Exception, SystemExit) as error:
            if timeout.expired() and isinstance(error, TimeoutError):
                raise self._hang_error("on_page", stack) from None
            raise HookError(_describe("on_page", error)) from error

    def with_links_checked(self, extraction: Extraction, source: str) -> Extraction:
        """Give `on_link` each link that the rules would follow."""
        if not self.has_on_link:
            return extraction
        followed = [link for link in extraction.links if not link.reason]
        checked = self._call_each("on_link", partial(self._check_link, source), followed)
        targets = {old.target: new.target for old, new in zip(followed, checked, strict=True)}

        def with_new_detail(record: Record) -> Record:
            if target := targets.get(record.fields.get(DETAIL_URL, "")):
                return replace(record, fields=record.fields | {DETAIL_URL: target})
            return record

        in_order = iter(checked)
        return replace(
            extraction,
            links=tuple(link if link.reason else next(in_order) for link in extraction.links),
            records=tuple(map(with_new_detail, extraction.records)),
            revised={position: with_new_detail(record) for position, record in extraction.revised.items()},
        )

    def _check_link(self, source: str, link: Link, runner: asyncio.Runner) -> Link:
        found = FoundLink(link.target, link.text, link.rel, source)
        result = self._call("on_link", found, runner)
        if result is False or found._refusal is not None:
            return replace(link, reason=f"on_link: {found._refusal or 'refused'}")
        if not (result is None or isinstance(result, bool | str | FoundLink)):
            raise TypeError(f"it returned a {type(result).__name__}; return nothing, False or a URL")
        written = result if isinstance(result, str) else found.url
        if written == link.target:
            return link
        target = urls.resolve(written, source)
        if target is None or not urls.is_web(target):
            raise ValueError(f"{written!r} is not an http:// or https:// URL")
        return replace(link, target=target)

    def on_record(self, record: Row) -> list[Row]:
        """Return the rows that take the record's place, without the columns that the archive supplies."""
        rows: list[Row] = self._call_each("on_record", self._rows_for, [record])[0]
        return rows

    def with_records_changed(self, records: Iterable[Record], url: str, fetched_at: str) -> list[Row]:
        """Return records that no archive holds as rows, after `on_record` if there is one."""
        rows = [record.as_row(url, fetched_at) for record in records]
        if not self.has_on_record:
            return rows
        results = self._call_each("on_record", self._rows_for, rows)
        return [
            {name: row[name] for name in ("_url", "_rule", "_key", "_fetched_at")} | changed
            for row, result in zip(rows, results, strict=True)
            for changed in result
        ]

    def _rows_for(self, record: Row, runner: asyncio.Runner) -> list[Row]:
        # The hook gets a copy, which it may change.
        result = self._call("on_record", to_jsonable_python(record), runner)
        if result is None:
            return []
        rows = list(result) if isinstance(result, Iterable) and not isinstance(result, Mapping) else [result]
        if not all(isinstance(row, Mapping) for row in rows):
            raise TypeError(f"it returned {result!r:.60}; return a dict, a list of dicts or None")
        kept = [{name: value for name, value in row.items() if name not in _FIXED_COLUMNS} for row in rows]
        for row in kept:
            if "_key" in row:
                row["_key"] = str(row["_key"])
        storable: list[Row] = json.loads(to_json(kept, inf_nan_mode="null"))
        return storable

    def _call(self, name: str, argument: object, runner: asyncio.Runner) -> Any:
        result = self._functions[name](argument)
        return runner.run(result) if inspect.iscoroutine(result) else result

    def _call_each(self, name: str, call: Callable[[Any, asyncio.Runner], Any], arguments: list[Any]) -> list[Any]:
        """The calls run on a thread of their own, because only a whole thread can be left behind if one hangs."""
        results: list[Any] = []

        def call_all(runner: asyncio.Runner) -> None:
            for argument in arguments:
                results.append(call(argument, runner))

        with self._lock:
            thread = self._thread = self._thread or _HookThread()
            job, count = thread.submit(call_all), 0
            while not wait([job], self._timeout).done:
                if len(results) == count:
                    self._thread = None
                    raise self._hang_error(name, thread.stack())
                count = len(results)
        if error := job.exception():
            raise HookError(_describe(name, error))
        return results

    def _hang_error(self, name: str, stack: str) -> HookError:
        return HookError(f"{name} did not return within browser.timeout ({self._timeout:g} s)\n{stack}")


_Job = tuple[Callable[[asyncio.Runner], None], Future[None]]


class _HookThread:
    """Unlike an executor's thread, this one does not keep the program from ending."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=_run_jobs, args=[self._jobs], name="hooks", daemon=True)
        self._thread.start()
        weakref.finalize(self, self._jobs.put, None)

    def submit(self, work: Callable[[asyncio.Runner], None]) -> Future[None]:
        job: Future[None] = Future()
        self._jobs.put((work, job))
        return job

    def stack(self) -> str:
        frames = traceback.extract_stack(sys._current_frames()[self._thread.ident or 0])
        ours = max(number for number, frame in enumerate(frames) if frame.filename == __file__)
        return "".join(traceback.format_list(frames[ours + 1 :]))[-_MAX_TRACEBACK_CHARACTERS:].rstrip()


def _run_jobs(jobs: "queue.SimpleQueue[_Job | None]") -> None:
    with asyncio.Runner() as runner:
        while job := jobs.get():
            try:
                job[0](runner)
            except BaseException as error:
                job[1].set_exception(error)
            else:
                job[1].set_result(None)
            # The job refers to the hooks. They must be freed, because that is what ends this thread.
            del job


def _code_version(hook: Callable[..., Any]) -> str:
    """Return a digest of the hook's own code. It uses the compiled code, because a notebook's cell has no file."""
    function = inspect.unwrap(hook.func if isinstance(hook, partial) else hook)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return hashlib.sha256(repr(_comparable(code)).encode()).hexdigest()[:16]


def _comparable(value: object) -> object:
    """Leave out what differs between two runs of the same code: addresses, line numbers and the order of sets."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_comparable(constant) for constant in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _accepts(function: Any, argument_count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * argument_count)
    except TypeError:
        return False
    return True


def _describe(name: str, error: BaseException) -> str:
    """The first line names the cause. The traceback follows it."""
    message = str(error).partition("\n")[0][:300]
    return f"{name} raised {type(error).__name__}: {message}\n{_traceback(error)}".rstrip()


def _traceback(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    return "".join(traceback.format_list(frames))[-_MAX_TRACEBACK_CHARACTERS:].rstrip()
