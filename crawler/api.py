"""The Python API. docs/api.md describes it. Every public name here must keep working in later releases."""

import asyncio
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from crawler.archive import reader
from crawler.config import load_config
from crawler.config.load import Source
from crawler.events import Events
from crawler.model import Page, Summary

PathLike = str | os.PathLike[str]


async def crawl_async(
    config: Source,
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    events: Events | None = None,
    refresh: bool = False,
    retry_failed: bool = False,
) -> Summary:
    """Crawl the site of a YAML file, a URL or a dict. Cancelling leaves an archive that can be resumed."""
    from crawler.crawling.run import run

    settings = load_config(config, overrides)
    root = Path("snapshots", settings.name or "crawl") if out is None else Path(out)
    return await run(settings, root, events or Events(), refresh=refresh, retry_failed=retry_failed)


def crawl(
    config: Source,
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    events: Events | None = None,
    refresh: bool = False,
    retry_failed: bool = False,
) -> Summary:
    """`crawl_async`, for code that is not async."""
    work = crawl_async(config, out, overrides=overrides, events=events, refresh=refresh, retry_failed=retry_failed)
    if not _is_in_event_loop():
        return asyncio.run(work)
    # A notebook already runs an event loop in this thread, so the crawl gets another thread.
    with ThreadPoolExecutor(1) as thread:
        loop = asyncio.new_event_loop()
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.submit(loop.close)


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class Archive:
    """One crawl of an archive, for reading. Made by `open_archive`."""

    def __init__(self, archive_reader: reader.ArchiveReader) -> None:
        self._reader = archive_reader
        self.path = archive_reader.root

    def pages(self) -> Iterator[Page]:
        return self._reader.pages()

    def links(self) -> Iterator[dict[str, Any]]:
        return self._reader.links()

    def records(self, rule: str | None = None) -> Iterator[dict[str, Any]]:
        return self._reader.records(rule)

    def close(self) -> None:
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_archive(path: PathLike, *, crawl: int | None = None) -> Archive:
    """Open the latest crawl, or the one with this number. A crawl may be writing to it meanwhile."""
    return Archive(reader.ArchiveReader.open(path, crawl))
