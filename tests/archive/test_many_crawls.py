"""What a nightly run asks of the catalogue costs little more after many refreshes than after a few."""

from dataclasses import replace

import pytest

from crawler.archive.last_good import LastGoodReader
from crawler.archive.page_list import listed_pages
from crawler.archive.pruning import drop_crawls
from crawler.archive.writer import OfflinePaths
from crawler.model import Link
from tests.archive.test_shared_rows import extraction, page, response

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("new_writer", ["sqlite"], indirect=True)]
PAGES, FEW, MANY = 10, 8, 32


def archive_with(new_writer, crawls, responses):
    """Returns the writer of one more crawl, which has saved nothing yet."""
    writer = new_writer()
    for _ in range(crawls):
        writer.add_seeds([Link(f"http://h/{number}", cost=0) for number in range(PAGES)])
        while lease := writer.lease("h"):
            fetched = replace(page("T", [response(number, "body") for number in range(responses)]), final_url=lease.url)
            writer.save(lease, fetched, lambda *_: extraction("", []), OfflinePaths("x"))
        writer.close(is_finished=True)
        writer = new_writer(writer, refresh=True)
    return writer


def steps(writer, work):
    """Counts the instructions that SQLite runs, in tens."""
    calls = []
    writer.read(lambda archive: archive.db.connection.driver_connection).set_progress_handler(
        lambda: calls.append(1), 10
    )
    work(writer)
    return len(calls)


def growth(new_writer, work, responses=1):
    few, many = (steps(archive_with(new_writer, crawls, responses), work) for crawls in (FEW, MANY))
    return many / few


def test_starting_a_refresh(new_writer):
    def start(writer):
        writer.add_from_previous_crawl()
        assert writer.pages_left == PAGES
        assert len(writer.read(lambda archive: list(listed_pages(LastGoodReader(archive))))) == PAGES
        assert writer.read(lambda archive: archive.previous_responses(1))

    assert growth(new_writer, start) < 2


def test_finding_the_blobs_in_use(new_writer):
    assert growth(new_writer, lambda writer: writer.read(lambda archive: archive.blobs_in_use()), responses=30) < 2


def test_dropping_half_of_the_crawls(new_writer):
    def drop_half(writer):
        writer.read(lambda archive: drop_crawls(archive.db, {crawl: [] for crawl in range(1, writer.crawl // 2 + 1)}))

    assert growth(new_writer, drop_half) < 1.2 * MANY / FEW
