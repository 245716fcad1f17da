"""The catalogue's contract, which SQLite and PostgreSQL both keep."""

import random
from contextlib import ExitStack, closing
from itertools import count

import pytest

from crawler.archive.database import create_catalogue, open_to_write
from crawler.archive.writer import ArchiveWriter, OfflinePaths
from crawler.config import load_config
from crawler.config.schema import Storage
from crawler.distributed.connection import connect
from crawler.model import Capture, Extraction, Fetched, Lease, Link, Record, Response


@pytest.fixture(params=["sqlite", "postgresql"])
def new_ledger(request, tmp_path, monkeypatch):
    numbers, opened = count(), {}
    with ExitStack() as stack:

        def new(after=None, refresh=False, **config):
            root = after.archive.root if after else tmp_path / str(next(numbers))
            if not after:
                opened[root] = stack.enter_context(open_to_write(root))
            if not after and request.param == "postgresql":
                postgres = request.getfixturevalue("postgres")
                monkeypatch.setenv("PGPASSWORD", postgres.password)
                storage = Storage(database=postgres.new_database(), blobs="unused")
                opened[root] = stack.enter_context(closing(connect(storage, "REPEATABLE READ")))
                with opened[root].begin():
                    create_catalogue(opened[root])
            ledger = ArchiveWriter(
                opened[root], root, load_config({"seeds": ["http://h/0"], **config}), refresh=refresh
            )
            ledger.reopen(retry_failed=False, rules_changed=False)
            ledger.add([Link("http://h/0", cost=0)], None)
            return ledger

        yield new


def save(ledger, lease, *links, at=None, records=(), headers=None):
    url = f"http://h/{at}" if at is not None else lease.url
    document = Response(url, 200, headers or {}, "Document", b"body")
    fetched = Fetched(document, url, "2026-01-01T00:00:00Z", captures=(Capture(b"<html/>"),))
    reading = Extraction(
        tuple(one if isinstance(one, Link) else Link(f"http://h/{one}") for one in links), tuple(records)
    )
    return ledger.save(lease, fetched, lambda _: reading, lambda: OfflinePaths("x"), lambda *_: None)


def outcomes(ledger):
    return ledger.read(lambda archive: {page.url[9:]: page.outcome for page in archive.pages()})


def test_a_url_is_queued_once(new_ledger):
    ledger = new_ledger()
    committed = save(ledger, ledger.lease("h"), "1", "1#top", "1?utm_source=x", "0", "2")
    assert committed.queued == ("http://h/1", "http://h/2")
    assert [lease.url for lease in iter(lambda: ledger.lease("h"), None)] == ["http://h/1", "http://h/2"]


@pytest.mark.parametrize(("order", "expected"), [("breadth", "012345"), ("depth", "013542")])
def test_order(new_ledger, order, expected):
    ledger, graph, seen = new_ledger(order=order), {"0": "12", "1": "34", "3": "5"}, ""
    while lease := ledger.lease("h"):
        seen += lease.url[-1]
        save(ledger, lease, *graph.get(lease.url[-1], ""))
    assert seen == expected


def test_a_lease_that_was_taken_back_commits_nothing(new_ledger):
    ledger = new_ledger()
    ledger.release(stale := ledger.lease("h"))
    fresh = ledger.lease("h")
    assert (
        save(ledger, stale, "9").pages
        == ledger.fail(stale, "late", 500, None).pages
        == ledger.skip(stale, "late").pages
        == ()
    )
    assert [page.outcome for page in save(ledger, fresh).pages] == ["saved"]
    assert save(ledger, fresh, "9").pages == () and ledger.lease("h") is None


def test_a_retry_waits_on_the_databases_clock(new_ledger):
    ledger = new_ledger()
    ledger.fail(ledger.lease("h"), "HTTP 503", 503, 600)
    assert 500 < ledger.lease("h") <= 600.01
    assert [attempt.error for attempt in ledger.read(lambda archive: archive.attempts(1))] == ["HTTP 503"]


def test_redirects_that_converge_save_one_page(new_ledger):
    ledger = new_ledger()
    save(ledger, ledger.lease("h"), "1", "2", "3")
    for lease in list(iter(lambda: ledger.lease("h"), None)):
        save(ledger, lease, at=3, records=[Record("rule", {"n": 1}, None)])
    assert outcomes(ledger) == {"0": "saved", "1": "redirected", "2": "redirected", "3": "saved"}
    assert ledger.read(lambda archive: archive.record_counts()) == {"rule": 1}


def test_a_commit_is_whole_or_absent(new_ledger):
    ledger = new_ledger()
    lease = ledger.lease("h")
    with pytest.raises(Exception, match="not JSON serializable"):
        save(ledger, lease, "1", records=[Record("rule", {"n": object()}, None)])
    ledger.recover()
    assert outcomes(ledger) == {} and ledger.lease("h") is None
    assert save(ledger, lease, "1").queued == ("http://h/1",)


def test_values_come_back_as_they_went_in(new_ledger):
    ledger, fields = new_ledger(), {"z": "电脑 😀 '; --\0", "a": [1.5, None, 2**70], "m": {"yes": True}}
    save(
        ledger,
        ledger.lease("h"),
        Link("http://h/1", text="%_\\"),
        records=[Record("rule", fields, "键")],
        headers={"x": "\0"},
    )
    (record,), (link,), fetched = ledger.read(
        lambda archive: (list(archive.records()), list(archive.links()), archive.fetched(1))
    )
    assert list(record.items())[-3:] == list(fields.items()) and record["_key"] == "键" and link["text"] == "%_\\"
    assert (fetched.document.headers, fetched.document.body, fetched.captures[0].xml) == (
        {"x": "\0"},
        b"body",
        b"<html/>",
    )


def test_a_limit_lists_what_it_kept_out_and_a_wider_one_goes_on(new_ledger):
    ledger = new_ledger(scope={"max_pages": 1})
    save(ledger, ledger.lease("h"), "1")
    ledger.close(is_over=True)
    assert outcomes(ledger) == {"0": "saved", "1": "skipped"}
    assert new_ledger(ledger, scope={"max_pages": 2}).lease("h").url == "http://h/1"


def test_a_refresh_revisits_what_nothing_links_to(new_ledger):
    first = new_ledger()
    save(first, first.lease("h"), "1", "2")
    save(first, first.lease("h"))
    first.fail(first.lease("h"), "HTTP 404", 404, None)
    first.close(is_over=True)
    second = new_ledger(first, refresh=True)
    second.add_known()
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


def test_depth_and_the_saved_set_do_not_depend_on_the_order_of_finishing(new_ledger):
    for chance in map(random.Random, range(40)):
        graph = {
            node: {to: chance.choice([1, 1, 1, 0]) for to in chance.sample(NODES, chance.randint(1, 3))}
            for node in NODES
        }
        redirects = {node: chance.choice(NODES[4:]) for node in chance.sample(NODES[:4], chance.randint(0, 3))}
        ledger, flying = new_ledger(scope={"max_depth": (deepest := chance.randint(1, 4))}), []
        while flying := flying + list(iter(lambda ledger=ledger: ledger.lease("h"), None)):
            lease: Lease = flying.pop(chance.randrange(len(flying)))
            if chance.random() < 0.2:
                ledger.release(lease)
            node = redirects.get(int(lease.url[-1]), int(lease.url[-1]))
            save(ledger, lease, *(Link(f"http://h/{to}", cost=cost) for to, cost in graph[node].items()), at=node)
        pages = ledger.read(lambda archive: list(archive.pages()))
        assert {int(page.url[-1]): page.depth for page in pages if page.outcome != "skipped"} == distances(
            graph, redirects, deepest
        )
