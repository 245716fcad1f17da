"""Why a URL was, or was not, saved."""

from collections.abc import Iterator
from itertools import islice, pairwise

from crawler import urls
from crawler.archive.reader import ArchiveReader, page_of
from crawler.archive.rows import Visit
from crawler.config.values import web_url
from crawler.errors import ConfigError
from crawler.frontier.scope import Scope

_MAX_LINKS_SHOWN = 5


def explain(archive: ArchiveReader, address: str) -> Iterator[str]:
    """Yield the lines that `crawler explain` prints."""
    try:
        url = web_url(address)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    visit = archive.visit_by_url(url)
    yield url
    if visit:
        yield from _explain_visit(archive, visit)
    else:
        yield from _explain_never_queued(archive, url)


def _explain_visit(archive: ArchiveReader, visit: Visit) -> Iterator[str]:
    page = page_of(visit)
    state = "queued" if visit.state == "leased" else visit.state
    yield f"  {state}: {visit.reason}" if visit.reason else f"  {state}"
    if page.status:
        yield f"  status: {page.status}"
    if page.fetched_at:
        yield f"  fetched: {page.fetched_at}, via {page.via}" if page.via else f"  fetched: {page.fetched_at}"
    if page.title:
        yield f"  title: {page.title}"
    if page.snapshot:
        yield f"  snapshot: {archive.root / page.snapshot}"
    if visit.redirects:
        yield f"  redirects: {' → '.join(visit.redirects)} → {visit.final_url}"
    if page.outcome == "saved" and (rules := archive.config.rules_for(page.url)):
        yield f"  rules: {', '.join(rule.name for rule in rules)}"
    if records := archive.records_by_id(visit.url_id):
        yield f"  records: {len(records)}"
    yield from (f"  waited {wait.seconds:.2f} s for {wait.cause}" for wait in archive.waits(visit.url_id))
    yield from (f"  warning: {warning}" for warning in page.warnings)
    for number, attempt in enumerate(archive.attempts(visit.url_id), 1):
        yield f"  failed attempt {number}, {attempt.at}: {attempt.error}"
    yield f"  path from a seed (depth {visit.depth}):"
    yield from _path_to(archive, visit)


def _path_to(archive: ArchiveReader, visit: Visit) -> Iterator[str]:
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


def _explain_never_queued(archive: ArchiveReader, url: str) -> Iterator[str]:
    links = list(islice(archive.link_reader.find(target=urls.split_anchor(url)[0]), _MAX_LINKS_SHOWN))
    redirected = next((visit for visit in archive.visits_with_redirects() if url in (visit.redirects or ())), None)
    if redirected:
        yield f"  passed through, on the way from {redirected.url} to {redirected.final_url}"
    elif links:
        yield "  not saved: no link to it was followed"
        yield from (f"  link {link.text!r} on {link.source}: {link.reason}" for link in links)
        if source := archive.find_url_id(links[0].source):
            yield "  path from a seed to the first of those pages:"
            yield from _path_to(archive, archive.existing_visit(source))
    else:
        yield "  not saved: no saved page links to it, and it is no seed"
        if reason := Scope(archive.config, archive.seed_hosts()).rejection_reason(url):
            yield f"  a link would not be followed either: {reason}"
