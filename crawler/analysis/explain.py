"""Why a URL was, or was not, saved."""

from collections.abc import Iterator
from itertools import islice, pairwise

from crawler import urls
from crawler.archive.reader import Archive, page_of
from crawler.archive.rows import Visit
from crawler.config.values import web_url
from crawler.errors import ConfigError
from crawler.frontier.scope import Scope


def explain(archive: Archive, address: str) -> Iterator[str]:
    try:
        url = web_url(address)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    visit = archive.visit_by_url(url)
    yield url
    yield from _visited(archive, visit) if visit else _never_queued(archive, url)


def _visited(archive: Archive, visit: Visit) -> Iterator[str]:
    page = page_of(visit)
    state = "queued" if visit.state == "leased" else visit.state
    yield f"  {state}" + (f": {visit.reason}" if visit.reason else "")
    facts = {
        "status": page.status,
        "fetched": page.fetched_at and f"{page.fetched_at}, via {page.via}" if page.via else page.fetched_at,
        "title": page.title,
        "snapshot": page.snapshot and archive.root / page.snapshot,
        "redirects": visit.redirects and " → ".join([*visit.redirects, visit.final_url or visit.url]),
        "rules": page.outcome == "saved" and ", ".join(rule.name for rule in archive.config.rules_for(page.url)),
        "records": len(archive.records_by_id(visit.url_id)),
    }
    yield from (f"  {name}: {value}" for name, value in facts.items() if value)
    yield from (f"  warning: {warning}" for warning in page.warnings)
    for number, attempt in enumerate(archive.attempts(visit.url_id), 1):
        yield f"  failed attempt {number}, {attempt.at}: {attempt.error}"
    yield f"  path from a seed (depth {visit.depth}):"
    yield from _path_to(archive, visit)


def _path_to(archive: Archive, visit: Visit) -> Iterator[str]:
    path = {visit.url_id: visit}
    while visit.parent_id and visit.parent_id not in path:
        visit = archive.existing_visit(visit.parent_id)
        path[visit.url_id] = visit
    origin = "seed" if visit.is_seed else "in a sitemap, or in the crawl before"
    yield f"    {visit.url} ({origin})"
    steps = list(path.values())[::-1]
    for parent, child in pairwise(steps):
        link = next(archive.link_reader.find(source_id=parent.url_id, target_id=child.url_id), None)
        how = "redirect" if link is None else f"link {link.text!r}"
        yield f"    → {child.url} ({how})"


def _never_queued(archive: Archive, url: str) -> Iterator[str]:
    links = list(islice(archive.link_reader.find(target=urls.split_anchor(url)[0]), 5))
    passed = next((visit for visit in archive.visits_with_redirects() if url in (visit.redirects or ())), None)
    if passed:
        yield f"  passed through, on the way from {passed.url} to {passed.final_url}"
    elif links:
        yield "  not saved: no link to it was followed"
        yield from (f"  link {link.text!r} on {link.source}: {link.reason}" for link in links)
        if source := archive.id_of(links[0].source):
            yield "  path from a seed to the first of those pages:"
            yield from _path_to(archive, archive.existing_visit(source))
    else:
        yield "  not saved: no saved page links to it, and it is no seed"
        if reason := Scope(archive.config, archive.seed_hosts()).rejection_reason(url):
            yield f"  a link would not be followed either: {reason}"
