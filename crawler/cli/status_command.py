"""`crawler status`, of a local archive or a shared crawl."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crawler.cli.archive_commands import AsJson, Crawl
from crawler.cli.crawl_commands import Settings, overrides_of
from crawler.cli.display import top_reasons
from crawler.cli.terminal import printable

if TYPE_CHECKING:
    from crawler.archive.reader import ArchiveReader

_MAX_PAST_WORKERS = 20


def status(
    archive: Annotated[Path, typer.Argument(metavar="ARCHIVE|CONFIG", help="A folder, or a shared crawl's config.")],
    as_json: AsJson = False,
    crawl: Crawl = None,
    settings: Settings = None,
) -> None:
    """Show how far a crawl has come, what it left out, and its workers."""
    from crawler.archive.database import is_being_written
    from crawler.archive.reader import ArchiveReader

    if archive.is_file():
        from crawler.config import load_config
        from crawler.distributed.shared_reader import open_shared, shared_status

        with open_shared(load_config(archive, overrides_of(settings)), crawl) as opened:
            workers, stored_bytes = shared_status(opened)
            is_running = any(worker["state"] == "running" for worker in workers)
            _report(opened, is_running, stored_bytes, workers, as_json)
    else:
        with closing(ArchiveReader.open(archive, crawl)) as opened:
            _report(opened, is_being_written(archive), opened.crawl_row().bytes, [], as_json)


def _report(
    archive: "ArchiveReader", is_running: bool, stored_bytes: int, workers: list[dict[str, Any]], as_json: bool
) -> None:
    from crawler.archive.crawl_status import crawl_status

    crawl, counts, records = archive.crawl_row(), archive.counts(), archive.record_counts()
    state, reason = crawl_status(archive, is_running=is_running)
    totals = {name: counts[name] for name in ("saved", "redirected", "failed", "skipped", "queued")}
    if as_json:
        header = {"crawl": crawl.id, "state": state, "started_at": crawl.started_at, "finished_at": crawl.finished_at}
        details = {"records": records.total(), "pages_with_warnings": counts["warned"], "workers": workers}
        print(json.dumps(header | totals | details | {"reason": reason}))
        return
    lines = [f"{archive.config.name}, crawl {crawl.id}: {state}, started {crawl.started_at[:19]}Z"]
    if reason:
        lines.append(f"Stopped: {reason}")
    lines += [f"{count:>8,} {name}" for name, count in totals.items()]
    lines += [f"{count:>8,} records of {rule}" for rule, count in records.items()]
    lines += [f"{stored_bytes / 1e6:>8,.1f} MB stored", "", *_worker_lines(workers)]
    for name in ("failed", "skipped"):
        lines += top_reasons(name, archive.reasons(name), 10)
    lines += top_reasons("warned", archive.warning_kinds(), 10)
    if len(crawls := archive.crawls()) > 1:
        lines += ["", *(f"crawl {row.id}: started {row.started_at[:19]}Z" for row in crawls)]
    print(printable("\n".join(lines).rstrip()))


def _worker_lines(workers: list[dict[str, Any]]) -> list[str]:
    if not workers:
        return []
    running = [worker for worker in workers if worker["state"] == "running"]
    past = [worker for worker in workers if worker["state"] != "running"][-_MAX_PAST_WORKERS:]
    width = max(len(worker["name"]) for worker in workers)
    row = "{name:{width}}  {state:8}{saved:>10,}{pages_per_second:>9.1f}{seen_ago:>9,.0f} s ago"
    heading = f"{'worker':{width}}  {'state':8}{'saved':>10}{'pages/s':>9}{'seen':>15}"
    return [heading, *(row.format(width=width, **worker) for worker in running + past), ""]
