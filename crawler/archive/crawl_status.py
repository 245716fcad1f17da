"""Whether a crawl is finished, running or unfinished, and why its last run ended early."""

from typing import Literal, NamedTuple

from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter

_NAME = "last_run"
_REASONS = {
    "interrupted": "the run was interrupted",
    # A run that is no longer running, and has stored no ending, had no chance to.
    "running": "the run was killed, crashed, or could not write to the archive",
}


class CrawlStatus(NamedTuple):
    """Only an unfinished crawl has a `reason`, and only if its last run was a local one that stored it."""

    state: Literal["finished", "running", "unfinished"]
    reason: str | None = None


def store_run_state(writer: ArchiveWriter, state: str, reason: str | None = None) -> None:
    """`state` is "running" at the start of a run, and the state of its summary at the end."""
    writer.store_named_value(_NAME, [writer.crawl, state, reason])


def crawl_status(archive: ArchiveReader, *, is_running: bool) -> CrawlStatus:
    if archive.crawl_row().finished_at:
        return CrawlStatus("finished")
    if is_running:
        return CrawlStatus("running")
    crawl, state, reason = archive.named_value(_NAME) or (None, "", None)
    if crawl != archive.crawl:
        return CrawlStatus("unfinished")
    return CrawlStatus("unfinished", reason or _REASONS.get(state))
