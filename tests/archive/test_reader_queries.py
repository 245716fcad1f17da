"""The reader's named queries, on one small crawl."""

from contextlib import closing

import pytest

from crawler.archive.reader import ArchiveReader
from tests.support.crawls import crawl
from tests.support.server import Site, links, redirect, text


@pytest.fixture(scope="module")
def site():
    files = {"/": links("/old", "/gone", "/a.txt"), "/old": redirect("/new"), "/new": links("/"), "/a.txt": text("a")}
    with Site(files) as site:
        yield site


@pytest.fixture(scope="module")
def reader(site, tmp_path_factory):
    folder = crawl(site, tmp_path_factory.mktemp("reader"), render="http").folder
    with closing(ArchiveReader.open(folder)) as reader:
        yield reader


def test_visits_are_selected_by_name(site, reader):
    def paths(visits):
        return {visit.url.removeprefix(site.origin) for visit in visits}

    assert paths(reader.visits_in_state("failed", "redirected")) == {"/gone", "/old"}
    assert paths(reader.visits_with_final_id()) == {"/", "/old", "/new", "/a.txt"}
    assert paths(reader.finished_visits()) == {"/", "/old", "/new", "/a.txt", "/gone"}
    assert reader.visit_by_url(f"{site.origin}/unknown") is None


def test_links_lead_through_redirects(site, reader):
    home, new = reader.find_url_id(site.url), reader.find_url_id(f"{site.origin}/new")
    assert [link.text for link in reader.link_reader.find(source_id=home)] == ["/old", "/gone", "/a.txt"]
    assert reader.link_reader.backlinks(new) == [(home, "/old")]
    assert (home, new) in {(edge.source_id, edge.final_id) for edge in reader.link_reader.edges(reader.config)}


def test_a_page_has_captures_and_a_file_has_a_body(site, reader):
    page, file = reader.find_url_id(site.url), reader.find_url_id(f"{site.origin}/a.txt")
    assert reader.all_capture_blobs()[page] == reader.capture_blobs(page) != []
    assert reader.capture_blobs(file) == []
    assert reader.blobs.get(reader.stored_body(file).blob) == b"a"
