"""Every event of a crawl. If a listener raises, the error is logged and the crawl goes on."""

import logging

from pyee.asyncio import AsyncIOEventEmitter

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


class Events(AsyncIOEventEmitter):
    """A pyee emitter. Listeners may be plain or `async` functions."""

    def __init__(self) -> None:
        super().__init__()
        self.on("error", _log_listener_error)


def _log_listener_error(error: BaseException) -> None:
    logging.getLogger("crawler").error("an event listener raised", exc_info=error)
