"""The links between saved pages, with redirects resolved and nofollow left out."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select

from crawler.archive import catalogue
from crawler.archive.catalogue import links, visits
from crawler.archive.layout import key_digest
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


def _edges(archive: Archive) -> Iterator[tuple[Any, int]]:
    """Each link whose target has a visit, and the visit that it ends at."""
    mine = select(visits.c.url_id, visits.c.final_id, catalogue.urls.c.key).where(visits.c.crawl_id == archive.crawl)
    known = archive.db.execute(mine.join(catalogue.urls, catalogue.urls.c.id == visits.c.url_id)).all()
    ends, ids = {row.url_id: row.final_id or row.url_id for row in known}, {row.key: row.url_id for row in known}
    identity = archive.config.scope.identity()
    query = select(*links.c["url_id", "target_id", "target", "text", "rel", "reason"]).filter_by(crawl_id=archive.crawl)
    for link in archive.db.execute(query):
        # A link that a rule did not follow is an edge all the same, if its target was reached some other way.
        if end := ends.get(link[1] or ids.get(key_digest(identity.key(link[2])), 0)):
            yield link, end


def graph_of(archive: Archive, *, with_anchors: bool = False) -> Graph:
    import numpy

    pages = {url_id: number for number, url_id in enumerate(archive.saved_ids())}
    count, codes = len(pages), array("q")
    anchors: dict[int, Counter[str]] = defaultdict(Counter)
    for (source, _, _, text, rel, reason), end in _edges(archive):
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
    failed = {visit.url_id: visit for visit in archive.visits(visits.c.state == "failed")}
    found = sorted((end, link.url_id, link.text) for link, end in (_edges(archive) if failed else ()) if end in failed)
    for end, source, text in found:
        target = failed[end]
        holder = archive.visit(source).url
        yield {"target": target.url, "status": target.status, "error": target.reason, "source": holder, "text": text}


def links_to(archive: Archive, url_id: int) -> list[tuple[int, str]]:
    """The pages that link to this one, or to a URL that redirects to it, each with the text of one link."""
    names = list(archive.visits(visits.c.final_id == url_id))
    is_to_it = links.c.target_id.in_([one.url_id for one in names]) | links.c.target.in_([one.url for one in names])
    query = select(links.c.url_id, func.max(links.c.text)).where(links.c.crawl_id == archive.crawl, is_to_it)
    return [(source, text) for source, text in archive.db.execute(query.group_by("url_id")) if source != url_id]
