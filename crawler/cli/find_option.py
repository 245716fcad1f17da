"""`crawler run --find`, which prints the pages that contain a text as they are crawled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from crawler.cli.terminal import pluralize

if TYPE_CHECKING:
    from crawler.config import Config
    from crawler.events import Events
    from crawler.model import Fetched, Page
    from crawler.search.live_matches import Finder

# The crawl waits when this many pages have yet to be searched, which limits the memory in use.
_MAX_PENDING_PAGES = 64


@contextmanager
def printing_matches(
    finder: "Finder", events: "Events", print_match: Callable[[str], None], print_notice: Callable[[str], None]
) -> Iterator[None]:
    """Search each page that is saved inside the block. It uses another thread, because reading a file is slow."""
    from concurrent.futures import ThreadPoolExecutor
    from threading import Semaphore

    from crawler.events import CONFIG, CONTENT

    matches: list[str] = []
    configs: list[Config] = []
    slots = Semaphore(_MAX_PENDING_PAGES)
    executor = ThreadPoolExecutor(1)

    def search(page: "Page", fetched: "Fetched") -> None:
        try:
            if (context := finder.context(fetched, configs[0].limits)) is not None:
                matches.append(page.url)
                print_match(f"{page.url}\t{context}")
        finally:
            slots.release()

    def submit(page: "Page", fetched: "Fetched") -> None:
        slots.acquire()
        executor.submit(search, page, fetched)

    events.on(CONFIG, configs.append)
    events.on(CONTENT, submit)
    try:
        yield
    except BaseException:
        executor.shutdown(wait=False, cancel_futures=True)
        raise
    executor.shutdown()
    print_notice(f"The text is on {pluralize(len(matches), 'page')} of this run.")
