"""A refresh stores only what has changed, and every crawl still reads exactly as it was written."""

import random
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from crawler.archive import catalogue, row_store
from crawler.archive.pruning import drop_crawls
from crawler.archive.writer import ArchiveWriter, OfflinePaths, Part
from crawler.model import Capture, Extraction, Fetched, Link, Record, Response

URL = "http://h/0"


def response(name, body, **headers):
    return Response(f"http://h/{name}", 200, {"content-type": "text/html", **headers}, "Document", body.encode())


def page(title, responses):
    capture = Capture(f'<html _title="{title}"/>'.encode())
    return Fetched(responses[0], URL, "2026-01-01T00:00:00Z", (capture,), tuple(responses[1:]))


def extraction(links, values):
    return Extraction(
        tuple(Link(f"http://other/{name}", name, reason="out") for name in links),
        tuple(Record("r", {"value": value}) for value in values),
    )


def crawl(new_writer, before, fetched, extracted):
    writer = new_writer(before, refresh=True)
    writer.save(writer.lease("h"), fetched, lambda *_: extracted, OfflinePaths("x"))
    writer.close(is_finished=True)
    return writer


def contents(writer, number):
    def read(archive):
        archive = archive.for_crawl(number)
        values = [repr(record["value"]) for record in archive.records()]
        assert values[1:] == [repr(record["value"]) for record in archive.records_at(1, range(1, 1000))]
        return archive.visit(1).title, archive.responses(1), [link["text"] for link in archive.links()], values

    return writer.read(read)


def expected(fetched, extracted):
    values = [repr(record.fields["value"]) for record in extracted.records]
    return fetched.title, [fetched.document, *fetched.responses], [link.text for link in extracted.links], values


def stored_rows(writer):
    counts = {view.name: select(func.count()).select_from(catalogue.STORED[view]) for view in catalogue.PER_VISIT}
    return writer.read(lambda archive: {name: archive.db.scalar(query) for name, query in counts.items()})


def test_only_the_rows_that_differ_are_stored(new_writer):
    first = page("T", [response("0", "a", date="Mon"), response("1", "b", age="1"), response("2", "c")])
    writer = crawl(new_writer, None, first, extraction("abcd", [1, 2, 3]))
    second = page("T", [response("0", "new", date="Tue"), response("2", "c", via="中"), response("1", "b")])
    extracted = extraction("zabd", [1, 2.0, 3])
    writer = crawl(new_writer, writer, second, extracted)
    assert stored_rows(writer) == {"captures": 1, "responses": 3, "links": 5, "records": 4}
    assert contents(writer, 2) == expected(second, extracted)
    assert writer.read(lambda archive: archive.for_crawl(3).previous_responses(1))[0] == second.document
    assert second.document.digest in writer.read(lambda archive: archive.blobs_in_use())


def test_a_body_that_stays_after_a_change_gets_a_row(new_writer):
    writer, counts = None, []
    for body in "abccccc":
        version = page("T", [response("0", "page"), response("1", body)]), extraction("", [])
        writer = crawl(new_writer, writer, *version)
        assert contents(writer, writer.crawl) == expected(*version)
        counts.append(stored_rows(writer)["responses"])
    assert counts == [2, 2, 2, 3, 3, 3, 3]


def test_a_long_list_in_a_new_order_stores_its_records_again(new_writer):
    fetched, values = page("T", [response("0", "page")]), range(row_store.MAX_RECORD_SPANS + 1)
    writer = crawl(new_writer, None, fetched, extraction("", values))
    writer = crawl(new_writer, writer, fetched, extraction("", reversed(values)))
    assert stored_rows(writer)["records"] == 2 * len(values)
    assert contents(writer, 2) == expected(fetched, extraction("", reversed(values)))


def test_the_parts_of_a_long_list_are_shared(new_writer):
    writer = None
    for day in ("Mon", "Tue"):
        writer = new_writer(writer, refresh=True)
        lease, responses = writer.lease("h"), [response(name, "body", date=f"{day} {name}") for name in "0123"]
        for number in range(3):
            fetched = page("T", [responses[0], responses[number + 1]])
            part = Part(fetched, extraction(str(number), [number, "same"]), number, is_last=number == 2)
            writer.save_part(lease, part, OfflinePaths("x"))
        writer.close(is_finished=True)
        assert contents(writer, writer.crawl) == expected(
            page("T", responses), extraction("012", [0, "same", 1, "same", 2, "same"])
        )
    assert stored_rows(writer) == {"captures": 3, "responses": 4, "links": 3, "records": 6}


def random_values(rng):
    return rng.choices([1, 1.0, True, "一", None, [2]], k=rng.randrange(6))


def random_version(rng):
    def headers():
        return {name: rng.choice("xy") for name in ("date", "age", "etag") if rng.random() < 0.7}

    responses = [response(name, rng.choice("ab"), **headers()) for name in ["0", *rng.choices("123", k=3)]]
    return page(rng.choice("TTU"), responses), extraction(rng.sample("abcde", rng.randrange(5)), random_values(rng))


def extract_again(writer, number, first_values, revised_values):
    """Later parts and details change records after they are stored, as `revised` does here."""
    revised = {position: Record("r", {"value": value}) for position, value in enumerate(revised_values)}
    other = ArchiveWriter(writer.read(lambda archive: archive.db), writer.root, writer.config, crawl=number)
    extracted = replace(extraction("", first_values), revised=revised)
    other.extract_again(1, lambda _: lambda *_, **__: extracted, links=False)
    later = dict(enumerate(revised_values))
    return [repr(later.get(position) if value is None else value) for position, value in enumerate(first_values)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_refreshes_extractions_and_prunes_change_no_other_crawl(new_writer, seed, monkeypatch):
    monkeypatch.setattr(row_store, "MAX_RECORD_SPANS", 3 + seed)
    rng, writer, truth = random.Random(seed), None, {}
    for _ in range(40):
        step = rng.random()
        if step < 0.55 or len(truth) < 2:
            version = random_version(rng)
            writer = crawl(new_writer, writer, *version)
            truth[writer.crawl] = expected(*version)
        elif step < 0.9:
            number = rng.choice(list(truth))
            truth[number] = (*truth[number][:3], extract_again(writer, number, random_values(rng), random_values(rng)))
        elif writer.read(lambda archive: archive.db.dialect.name) == "sqlite":
            dropped = {number: [] for number in list(truth)[: rng.randrange(1, len(truth))]}
            writer.read(lambda archive, dropped=dropped: drop_crawls(archive.db, dropped))
            truth = {number: version for number, version in truth.items() if number not in dropped}
        assert {number: contents(writer, number) for number in truth} == truth


@pytest.mark.parametrize("new_writer", ["sqlite"], indirect=True)
def test_a_prune_deletes_the_rows_that_no_crawl_uses(new_writer):
    writer = crawl(new_writer, None, page("T", [response("0", "old")]), extraction("abc", [1, 2]))
    version = page("T", [response("0", "new")]), extraction("ac", [2])
    writer = crawl(new_writer, crawl(new_writer, writer, *version), *version)
    writer.read(lambda archive: drop_crawls(archive.db, {1: [], 2: []}))
    assert contents(writer, 3) == expected(*version)
    assert stored_rows(writer) == {"captures": 1, "responses": 1, "links": 2, "records": 1}
    assert response("0", "old").digest not in writer.read(lambda archive: archive.blobs_in_use())


@pytest.mark.parametrize("new_writer", ["sqlite"], indirect=True)
def test_a_page_that_a_prune_keeps_in_an_old_crawl_has_all_that_it_shared(new_writer):
    writer, version = None, (page("T", [response("0", "page")]), extraction("ab", [1]))
    for _ in range(5):
        writer = crawl(new_writer, writer, *version)
    writer.read(lambda archive: drop_crawls(archive.db, {1: [], 2: [1], 3: []}))
    assert [contents(writer, number) for number in (2, 4, 5)] == [expected(*version)] * 3
