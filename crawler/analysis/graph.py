"""The links between saved pages, with redirects resolved and nofollow left out."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from crawler.archive.reader import ArchiveReader
from crawler.model import Row
from crawler.urls import reasons

_DAMPING = 0.85
_MAX_ITERATIONS = 200
_MAX_ANCHORS = 50


@dataclass(frozen=True)
class Graph:
    """Each mapping is keyed by the `url_id` of a saved page.

    `ranks` holds PageRanks, which add up to 1. `in_links` counts the pages that link to a page, and `anchors` counts
    the texts of those links.
    """

    ranks: dict[int, float]
    in_links: dict[int, int]
    anchors: dict[int, Counter[str]]


def graph_of(archive: ArchiveReader, *, with_anchors: bool = False) -> Graph:
    positions = {url_id: position for position, url_id in enumerate(archive.saved_ids())}
    if not positions:
        return Graph({}, {}, {})
    # Each edge is packed into one integer, which saves memory and makes repeated edges easy to remove.
    page_count, edges = len(positions), array("q")
    anchors: dict[int, Counter[str]] = defaultdict(Counter)
    for source, target, text, rel, reason in archive.edges(archive.config):
        if target == source or target not in positions or reason == reasons.NOFOLLOW or "nofollow" in rel:
            continue
        edges.append(positions[source] * page_count + positions[target])
        if with_anchors and text:
            texts = anchors[target]
            if len(texts) < _MAX_ANCHORS or text in texts:
                texts[text] += 1
    ranks, in_links = _pagerank(edges, page_count)
    return Graph(dict(zip(positions, ranks, strict=True)), dict(zip(positions, in_links, strict=True)), anchors)


def _pagerank(edges: "array[int]", page_count: int) -> tuple[list[float], list[int]]:
    """Return the rank of each page, and the number of pages that link to it."""
    import numpy

    sources, targets = numpy.divmod(numpy.unique(numpy.frombuffer(edges, dtype=numpy.int64)), page_count)
    shares = _DAMPING / numpy.maximum(numpy.bincount(sources, minlength=page_count), 1)
    ranks = numpy.full(page_count, 1 / page_count)
    for _ in range(_MAX_ITERATIONS):
        previous = ranks
        received = numpy.bincount(targets, (previous * shares)[sources], page_count)
        # The rank lost to damping, and the rank of pages that have no links, is shared equally among all pages.
        ranks = received + (1 - received.sum()) / page_count
        if numpy.abs(ranks - previous).sum() < 1e-10:
            break
    return ranks.tolist(), numpy.bincount(targets, minlength=page_count).tolist()


def broken_links(archive: ArchiveReader) -> Iterator[Row]:
    """Yield each link to a URL that failed, with the page that holds it."""
    failed = {visit.url_id: visit for visit in archive.visits_in_state("failed")}
    if not failed:
        return
    edges = archive.edges(archive.config)
    broken = sorted((edge.final_id, edge.source_id, edge.text) for edge in edges if edge.final_id in failed)
    for target_id, source_id, text in broken:
        target, source = failed[target_id], archive.existing_visit(source_id)
        yield {
            "target": target.url,
            "status": target.status,
            "error": target.reason,
            "source": source.url,
            "text": text,
        }
