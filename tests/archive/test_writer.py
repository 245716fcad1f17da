"""The ArchiveWriter must behave the same on SQLite and on PostgreSQL."""

import random

import pytest

from crawler.archive.writer import OfflinePaths
from crawler.model import Capture, Extraction, Fetched, Lease, Link, Record, Response, Wait


def save(writer, lease, *links, at=None, records=(), headers=None, waits=()):
    url = f"http://h/{at}" if at is not None else lease.url
    document = Response(url, 200, headers or {}, "Document", b"body")
    fetched = Fetched(document, url, "2026-01-01T00:00:00Z", captures=(Capture(b"<html/>"),), waits=waits)
    extraction = Extraction(
        tuple(link if isinstance(link, Link) else Link(f"http://h/{link}") for link in links), tuple(records)
    )
    return writer.save(lease, fetched, lambda *_: extraction, OfflinePaths("x"))


def outcomes(writer):
    return writer.read(lambda archive: {page.url[9:]: page.outcome for page in archive.pages()})


def test_a_url_is_queued_once(new_writer):
    writer = new_writer()
    committed = save(writer, writer.lease("h"), "1", "1#top", "1?utm_source=x", "0", "2")
    assert committed.queued == ("http://h/1", "http://h/2")
    assert [lease.url for lease in iter(lambda: writer.lease("h"), None)] == ["http://h/1", "http://h/2"]


@pytest.mark.parametrize(("order", "expected"), [("breadth", "012345"), ("depth", "013542")])
def test_order(new_writer, order, expected):
    writer, graph, seen = new_writer(order=order), {"0": "12", "1": "34", "3": "5"}, ""
    while lease := writer.lease("h"):
        seen += lease.url[-1]
        save(writer, lease, *graph.get(lease.url[-1], ""))
    assert seen == expected


def test_a_lease_that_was_taken_back_commits_nothing(new_writer):
    writer = new_writer()
    writer.release(stale := writer.lease("h"))
    fresh = writer.lease("h")
    assert (
        save(writer, stale, "9").pages
        == writer.fail(stale, "late", 500, None).pages
        == writer.skip(stale, "late").pages
        == ()
    )
    assert [page.outcome for page in save(writer, fresh).pages] == ["saved"]
    assert save(writer, fresh, "9").pages == () and writer.lease("h") is None


def test_a_retry_waits_on_the_databases_clock(new_writer):
    writer = new_writer()
    writer.fail(writer.lease("h"), "HTTP 503", 503, 600)
    assert 500 < writer.lease("h") <= 600.01
    assert [attempt.error for attempt in writer.read(lambda archive: archive.attempts(1))] == ["HTTP 503"]


def test_redirects_that_converge_save_one_page(new_writer):
    writer = new_writer()
    save(writer, writer.lease("h"), "1", "2", "3")
    for lease in list(iter(lambda: writer.lease("h"), None)):
        save(writer, lease, at=3, records=[Record("rule", {"n": 1}, None)])
    assert outcomes(writer) == {"0": "saved", "1": "redirected", "2": "redirected", "3": "saved"}
    assert writer.read(lambda archive: archive.record_counts()) == {"rule": 1}


def test_a_commit_is_whole_or_absent(new_writer):
    writer = new_writer()
    lease = writer.lease("h")
    with pytest.raises(Exception, match="not JSON serializable"):
        save(writer, lease, "1", records=[Record("rule", {"n": object()}, None)])
    writer.recover()
    assert outcomes(writer) == {} and writer.lease("h") is None
    assert save(writer, lease, "1").queued == ("http://h/1",)


def test_values_come_back_as_they_went_in(new_writer):
    writer, fields = new_writer(), {"z": "电脑 😀 '; --\0", "a": [1.5, None, 2**70], "m": {"yes": True}}
    save(
        writer,
        writer.lease("h"),
        Link("http://h/1", text="%_\\"),
        records=[Record("rule", fields, "键")],
        headers={"x": "\0"},
    )
    (record,), (link,), fetched = writer.read(
        lambda archive: (list(archive.records()), list(archive.links()), archive.fetched(1))
    )
    assert list(record.items())[-3:] == list(fields.items()) and record["_key"] == "键" and link["text"] == "%_\\"
    assert (fetched.document.headers, fetched.document.body, fetched.captures[0].xml) == (
        {"x": "\0"},
        b"body",
        b"<html/>",
    )


def test_a_limit_lists_what_it_kept_out_and_a_wider_one_goes_on(new_writer):
    writer = new_writer(scope={"max_pages": 1})
    save(writer, writer.lease("h"), "1")
    writer.close(is_finished=True)
    assert outcomes(writer) == {"0": "saved", "1": "skipped"}
    assert new_writer(writer, scope={"max_pages": 2}).lease("h").url == "http://h/1"


@pytest.mark.slow
def test_a_refresh_revisits_what_nothing_links_to(new_writer):
    first = new_writer()
    save(first, first.lease("h"), "1", "2")
    save(first, first.lease("h"))
    first.fail(first.lease("h"), "HTTP 404", 404, None)
    first.close(is_finished=True)
    second = new_writer(first, refresh=True)
    second.add_from_previous_crawl()
    assert (second.crawl, [lease.url[-1] for lease in iter(lambda: second.lease("h"), None)]) == (2, ["0", "1"])
    assert outcomes(first) == {"0": "saved", "1": "saved", "2": "failed"}


NODES = range(9)


def distances(graph, redirects, deepest):
    found = {0: 0}
    for _ in NODES:
        for node, depth in list(found.items()):
            for target, cost in ({redirects[node]: 0} if node in redirects else graph[node]).items():
                if depth + cost <= deepest and depth + cost < found.get(target, 99):
                    found[target] = depth + cost
    return found


@pytest.mark.slow
def test_depth_and_the_saved_set_do_not_depend_on_the_order_of_finishing(new_writer):
    for rng in map(random.Random, range(40)):
        graph = {node: {to: rng.choice([1, 1, 1, 0]) for to in rng.sample(NODES, rng.randint(1, 3))} for node in NODES}
        redirects = {node: rng.choice(NODES[4:]) for node in rng.sample(NODES[:4], rng.randint(0, 3))}
        writer, open_leases = new_writer(scope={"max_depth": (deepest := rng.randint(1, 4))}), []
        while open_leases := open_leases + list(iter(lambda writer=writer: writer.lease("h"), None)):
            lease: Lease = open_leases.pop(rng.randrange(len(open_leases)))
            if rng.random() < 0.2:
                writer.release(lease)
            node = redirects.get(int(lease.url[-1]), int(lease.url[-1]))
            save(writer, lease, *(Link(f"http://h/{to}", cost=cost) for to, cost in graph[node].items()), at=node)
        pages = writer.read(lambda archive: list(archive.pages()))
        assert {int(page.url[-1]): page.depth for page in pages if page.outcome != "skipped"} == distances(
            graph, redirects, deepest
        )


def test_the_latest_visit_keeps_its_waits(new_writer):
    first = new_writer()
    save(first, first.lease("h"), waits=(Wait("a timer", 3), Wait("请求", 0.25)))
    assert first.read(lambda archive: archive.waits(1)) == (Wait("a timer", 3), Wait("请求", 0.25))
    first.close(is_finished=True)
    second = new_writer(first, refresh=True)
    assert second.read(lambda archive: archive.waits(1)) == ()
    save(second, second.lease("h"), waits=(Wait("a request", 1),))
    assert second.read(lambda archive: archive.waits(1)) == (Wait("a request", 1),)
    assert first.read(lambda archive: archive.waits(1)) == ()


def test_a_named_value_outlasts_its_crawl(new_writer):
    first = new_writer()
    assert first.read(lambda archive: archive.named_value("learnt")) is None
    first.store_named_value("learnt", {"a": 1})
    first.store_named_value("learnt", {"b": [2, "\0"]})
    save(first, first.lease("h"))
    first.close(is_finished=True)
    assert new_writer(first, refresh=True).read(lambda archive: archive.named_value("learnt")) == {"b": [2, "\0"]}


@pytest.mark.parametrize("new_writer", ["sqlite"], indirect=True)
@pytest.mark.parametrize("order", ["content", "breadth", "depth", "focused"])
def test_a_lease_does_not_read_the_visits_of_other_hosts(new_writer, order):
    writer, steps = new_writer(order=order, topic="tea" if order == "focused" else None), []
    writer.add_seeds([Link(f"http://other/{number}", cost=0, score=1) for number in range(2000)])
    writer.add_seeds([Link("http://last/", cost=0, score=1)])
    driver = writer.read(lambda archive: archive.db.connection.driver_connection)
    driver.set_progress_handler(lambda: steps.append(1), 1)
    assert writer.lease("last").url == "http://last/" and writer.lease("last") is None
    assert len(steps) < 2000
