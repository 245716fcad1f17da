"""Seeded properties of URLs and of the frontier."""

import random
import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler import urls
from crawler.archive.database import open_to_write
from crawler.archive.layout import snapshot_path
from crawler.archive.ledger import Copied, Ledger
from crawler.config import load_config
from crawler.model import Fetched, Lease, Link, Reading, Response

PIECES = [*"/?#&=;.%!aA中 \\:@", "..", "%2F", "%61", "%e4", "utm_x=1", "#/", "www.", "//", "CON"]
references = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
addresses = references.map(lambda reference: urls.resolve(f"http://www.example.com/{reference}"))
IDENTITY = urls.Identity()


@given(references, st.sampled_from(["utf-8", "GBK", "Shift_JIS"]))
def test_resolving_is_stable(reference, charset):
    url = urls.resolve(reference, "http://example.com/a/b?c", charset)
    assert url is None or (url.isascii() and urls.resolve(url) == url)


@given(addresses)
def test_a_page_has_one_identity(url):
    key, clean = IDENTITY.key(url), IDENTITY.clean(url)
    assert IDENTITY.clean(clean) == clean and IDENTITY.key(clean) == key
    assert IDENTITY.key(url.replace("http://www.", "https://", 1)) == key
    assert "#" in url or IDENTITY.key(f"{url}#part") == key


@given(addresses, addresses)
def test_paths_are_portable_and_distinct(one, other):
    keys = IDENTITY.key(one), IDENTITY.key(other)
    assert re.fullmatch(r"pages/[0-9a-f]{2}/[a-z0-9-]{20,60}\.html", snapshot_path(keys[0]))
    assert (snapshot_path(keys[0]) == snapshot_path(keys[1])) == (keys[0] == keys[1])


NODES = range(9)
graphs = st.fixed_dictionaries(
    {node: st.dictionaries(st.sampled_from(NODES), st.sampled_from([1, 1, 1, 0]), max_size=3) for node in NODES}
)


def distances(graph, redirects, deepest):
    found = {0: 0}
    for _ in NODES:
        for node, depth in list(found.items()):
            for target, cost in ({redirects[node]: 0} if node in redirects else graph[node]).items():
                if depth + cost <= deepest and depth + cost < found.get(target, 99):
                    found[target] = depth + cost
    return found


@settings(max_examples=80)
@given(
    graphs,
    st.dictionaries(st.sampled_from(NODES[:4]), st.sampled_from(NODES[4:])),
    st.integers(1, 4),
    st.integers().map(random.Random),
)
def test_depth_and_the_saved_set_do_not_depend_on_the_order_of_finishing(graph, redirects, deepest, chance):
    config = load_config({"seeds": ["http://h/0"], "scope": {"max_depth": deepest}})
    with tempfile.TemporaryDirectory() as folder, open_to_write(Path(folder)) as db:
        ledger, flying = Ledger(db, Path(folder), config), []
        ledger.add([Link("http://h/0", cost=0)], None)
        while flying := flying + list(iter(lambda: ledger.lease("h"), None)):
            lease: Lease = flying.pop(chance.randrange(len(flying)))
            if chance.random() < 0.2:
                ledger.release(lease)
            node = redirects.get(int(lease.url[-1]), int(lease.url[-1]))
            fetched = Fetched(Response(f"http://h/{node}", 200, {}, "Document", None), f"http://h/{node}", "now")
            reading = Reading(tuple(Link(f"http://h/{target}", cost=cost) for target, cost in graph[node].items()))
            ledger.save(lease, fetched, lambda _, reading=reading: reading, lambda: Copied("x"), lambda *_: None)
        pages = ledger.read(lambda archive: list(archive.pages()))
    assert {int(page.url[-1]): page.depth for page in pages if page.outcome != "skipped"} == distances(
        graph, redirects, deepest
    )
