"""Output for programs that monitor a crawl: JSON logs and Prometheus metrics."""

import json
import logging
import os
import socket
import sys
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from crawler.cli.terminal import printable
from crawler.errors import ConfigError

if TYPE_CHECKING:
    from crawler.events import Events
    from crawler.model import Progress

_SECONDS_BETWEEN_PROGRESS = 10


def log_line(event: str, **fields: Any) -> None:
    line = {"time": datetime.now(UTC).isoformat(), "worker": f"{socket.gethostname()}:{os.getpid()}", "event": event}
    sys.stderr.write(json.dumps(line | fields, default=str) + "\n")
    sys.stderr.flush()


class JsonLog(logging.Handler):
    """Writes a crawl's events, and any logged warnings, to stderr as JSON Lines."""

    def __init__(self, events: "Events") -> None:
        super().__init__(logging.WARNING)
        self._last_progress_at = time.monotonic()
        logging.getLogger().addHandler(self)
        events.on("started", lambda _: log_line("started"))
        events.on("page", lambda page: log_line("page", **vars(page)))
        events.on("progress", self._on_progress)
        events.on("notice", self.notice)
        events.on("finished", lambda summary: log_line("finished", **vars(summary)))

    def emit(self, record: logging.LogRecord) -> None:
        log_line(record.levelname.lower(), message=self.format(record))

    def notice(self, message: str) -> None:
        log_line("notice", message=message)

    def print_data(self, line: str) -> None:
        print(printable(line), flush=True)

    def _on_progress(self, progress: "Progress") -> None:
        if time.monotonic() - self._last_progress_at >= _SECONDS_BETWEEN_PROGRESS:
            self._last_progress_at = time.monotonic()
            log_line("progress", **vars(progress))


def serve_metrics(address: str, events: "Events") -> None:
    from crawler.distributed import require

    require("prometheus_client", "--metrics")
    from prometheus_client import Counter, Gauge, start_http_server

    host, _, port = address.rpartition(":")
    try:
        start_http_server(int(port), host.strip("[]") or "127.0.0.1")
    except (ValueError, OverflowError, OSError) as error:
        raise ConfigError(f"--metrics {address}: {getattr(error, 'strerror', 'write PORT or HOST:PORT')}") from None
    pages = Counter("crawler_pages", "Pages that this worker settled.", ["outcome"])
    records = Counter("crawler_records", "Records that this worker committed.")
    crawl = Gauge("crawler_crawl_pages", "Pages of the whole crawl, as this worker last knew.", ["state"])
    outcomes = ("saved", "redirected", "failed", "skipped")
    # Create each series at once, so that it reports zero until its first page.
    for outcome in outcomes:
        pages.labels(outcome)

    def update_gauges(progress: "Progress") -> None:
        for state in (*outcomes, "queued"):
            crawl.labels(state).set(getattr(progress, state))

    events.on("page", lambda page: pages.labels(page.outcome).inc())
    events.on("record", lambda _: records.inc())
    events.on("progress", update_gauges)
