"""The links between saved pages, with redirects resolved and nofollow left out."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from crawler.archive.reader import Archive
from crawler.model import Row
from crawler.urls import reasons

_DAMPING = 0.85
_MOST_ANCHORS = 50


@dataclass(frozen=True)
class Graph:
    """By `url_id`, for every saved page. Ranks add up to 1, and `in_links` counts the pages that link."""

    ranks: dict[int, float]
    in_links: dict[int, int]
    anchors: dict[int, Counter[str]]


def graph_of(archive: Archive, *, with_anchors: bool = False) -> Graph:
    import numpy

    pages = {url_id: number for number, url_id in enumerate(archive.saved_ids())}
    count, codes = len(pages), array("q")
    anchors: dict[int, Counter[str]] = defaultdict(Counter)
    for source, end, text, rel, reason in archive.link_reader.edges(archive.config):
        if end != source and end in pages and reason != reasons.NOFOLLOW and "nofollow" not in rel:
            codes.append(pages[source] * count + pages[end])
            if with_anchors and text and (len(texts := anchors[end]) < _MOST_ANCHORS or text in texts):
                texts[text] += 1
    if not count:
        return Graph({}, {}, {})
    sources, targets = numpy.divmod(numpy.unique(numpy.frombuffer(codes, dtype=numpy.int64)), count)
    shares = _DAMPING / numpy.maximum(numpy.bincount(sources, minlength=count), 1)
    ranks = numpy.full(count, 1 / count)
    for _ in range(200):
        passed = numpy.bincount(targets, (ranks * shares)[sources], count)
        # What is damped, and what pages without links hold, goes to all alike.
        ranks, before = passed + (1 - passed.sum()) / count, ranks
        if numpy.abs(ranks - before).sum() < 1e-10:
            break
    in_links = numpy.bincount(targets, minlength=count).tolist()
    return Graph(dict(zip(pages, ranks.tolist(), strict=True)), dict(zip(pages, in_links, strict=True)), anchors)


def broken_links(archive: Archive) -> Iterator[Row]:
    """Each link to a URL that failed, with the page that holds it."""
    failed = {visit.url_id: visit for visit in archive.visits_in_state("failed")}
    if not failed:
        return
    edges = archive.link_reader.edges(archive.config)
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
