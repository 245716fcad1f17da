"""Queries about the links of one crawl."""

from collections.abc import Iterator

from sqlalchemy import Connection, and_, func, select

from crawler.archive.catalogue import links, urls, visits
from crawler.archive.layout import key_digest
from crawler.archive.rows import Backlink, Edge, LinkRow
from crawler.config import Config

_VISITS_WITH_URLS = visits.join(urls, urls.c.id == visits.c.url_id)


class LinkReader:
    """The links of one crawl. Each iterator reads its rows only as they are needed."""

    def __init__(self, db: Connection, crawl: int) -> None:
        self._db = db
        self._crawl = crawl

    def find(
        self, *, source_id: int | None = None, target_id: int | None = None, target: str | None = None
    ) -> Iterator[LinkRow]:
        """Yield the links that match every given argument, page by page and in document order."""
        target_visit = and_(visits.c.crawl_id == links.c.crawl_id, visits.c.url_id == links.c.target_id)
        query = (
            select(urls.c.url, *links.c["target", "text", "rel", "reason"], *visits.c["state", "reason"])
            .join_from(links, urls, urls.c.id == links.c.url_id)
            .outerjoin(visits, target_visit)
            .where(links.c.crawl_id == self._crawl)
            .order_by(links.c.url_id, links.c.position)
        )
        for column, value in (("url_id", source_id), ("target_id", target_id), ("target", target)):
            if value is not None:
                query = query.where(links.c[column] == value)
        for source, url, text, rel, reason, target_state, target_reason in self._db.execute(query):
            if not reason and target_state == "skipped":
                yield LinkRow(source, url, text, rel, target_reason)
            else:
                yield LinkRow(source, url, text, rel, reason)

    def edges(self, config: Config) -> Iterator[Edge]:
        """Yield each link whose target has a visit. `config` decides which URLs count as the same page."""
        query = select(visits.c.url_id, visits.c.final_id, urls.c.key).select_from(_VISITS_WITH_URLS)
        visited = self._db.execute(query.where(visits.c.crawl_id == self._crawl)).all()
        final_ids = {row.url_id: row.final_id or row.url_id for row in visited}
        ids_by_key = {row.key: row.url_id for row in visited}
        identity = config.scope.identity()
        columns = select(*links.c["url_id", "target_id", "target", "text", "rel", "reason"])
        rows = self._db.execute(columns.filter_by(crawl_id=self._crawl))
        for source_id, target_id, target, text, rel, reason in rows:
            # A link that was not followed has no target id. It is still an edge if the crawl reached its target.
            final_id = final_ids.get(target_id or ids_by_key.get(key_digest(identity.key(target)), 0))
            if final_id:
                yield Edge(source_id, final_id, text, rel, reason)

    def unvisited_targets(self, reason: str, config: Config) -> list[str]:
        """Return the URLs of links that were not followed for this reason, and that the crawl did not reach anyway."""
        identity = config.scope.identity()
        query = select(links.c.target).filter_by(crawl_id=self._crawl, reason=reason).distinct()
        targets = {key_digest(identity.key(target)): target for target in self._db.scalars(query)}
        if targets:
            known = select(urls.c.key).select_from(_VISITS_WITH_URLS).where(visits.c.crawl_id == self._crawl)
            for key in self._db.scalars(known):
                targets.pop(key, None)
        return list(targets.values())

    def backlinks(self, url_id: int) -> list[Backlink]:
        """Return the other pages that link to this page, or to a URL that redirects to it."""
        query = select(visits.c.url_id, urls.c.url).select_from(_VISITS_WITH_URLS)
        aliases = self._db.execute(query.where(visits.c.crawl_id == self._crawl, visits.c.final_id == url_id)).all()
        by_id = links.c.target_id.in_([alias.url_id for alias in aliases])
        by_url = links.c.target.in_([alias.url for alias in aliases])
        sources = select(links.c.url_id, func.max(links.c.text)).where(links.c.crawl_id == self._crawl, by_id | by_url)
        rows = self._db.execute(sources.group_by("url_id"))
        return [Backlink(source_id, text) for source_id, text in rows if source_id != url_id]
