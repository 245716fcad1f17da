"""Reading an archive, also while a crawl writes to it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, select, union

from crawler import urls
from crawler.archive import catalogue
from crawler.archive.blobs import Blobs, BlobStore
from crawler.archive.catalogue import captures, crawls, links, records, responses, visits
from crawler.archive.database import open_to_read
from crawler.archive.layout import key_digest
from crawler.config import Config
from crawler.errors import ArchiveError
from crawler.model import Capture, Fetched, Page, Response, Row

_final = visits.alias("final")
_PAGES = (
    select(
        catalogue.urls.c.url, visits, *(_final.c[name].label(f"final_{name}") for name in ("title", "snapshot", "file"))
    )
    .join_from(visits, catalogue.urls, catalogue.urls.c.id == visits.c.url_id)
    .outerjoin(_final, (_final.c.crawl_id == visits.c.crawl_id) & (_final.c.url_id == visits.c.final_id))
    .where(visits.c.crawl_id == bindparam("crawl"))
)
_PAGE = _PAGES.where(visits.c.url_id == bindparam("id"))
_RECORDS = (
    select(records, catalogue.urls.c.url, visits.c.fetched_at)
    .join_from(records, catalogue.urls, catalogue.urls.c.id == records.c.url_id)
    .join(visits, (visits.c.crawl_id == records.c.crawl_id) & (visits.c.url_id == records.c.url_id))
    .where(records.c.crawl_id == bindparam("crawl"))
    .order_by(records.c.url_id, records.c.position)
)
_RECORDS_OF_PAGE = _RECORDS.where(records.c.url_id == bindparam("id"))
_CAPTURES, _RESPONSES = (
    select(table).where(table.c.crawl_id == bindparam("crawl"), table.c.url_id == bindparam("id")).order_by("position")
    for table in (captures, responses)
)


class Archive:
    """One crawl of an archive, as it stood when it was opened."""

    def __init__(self, root: Path, db: Connection, crawl: int, blobs: BlobStore | None = None) -> None:
        self.root = root
        self.db = db
        self.crawl = crawl
        self.blobs = blobs or Blobs(root)
        self._body = lru_cache(maxsize=32)(self.blobs.get)

    @classmethod
    def open(cls, path: str | os.PathLike[str], crawl: int | None = None) -> "Archive":
        return cls.among(open_to_read(Path(path)), path, crawl)

    @classmethod
    def among(
        cls, db: Connection, path: str | os.PathLike[str], crawl: int | None, blobs: BlobStore | None = None
    ) -> "Archive":
        known = db.scalars(select(crawls.c.id).order_by(crawls.c.id)).all()
        if not known or (crawl is not None and crawl not in known):
            db.close()
            held = f"its crawls are {', '.join(map(str, known))}" if known else "it holds none yet"
            raise ArchiveError(f"{path} has no crawl{'' if crawl is None else f' {crawl}'}: {held}")
        return cls(Path(path), db, crawl or known[-1], blobs)

    def close(self) -> None:
        self.db.close()

    def of_crawl(self, crawl: int) -> "Archive":
        return Archive(self.root, self.db, crawl, self.blobs)

    def _rows(self, query: Any, **values: Any) -> Any:
        return self.db.execute(query, {"crawl": self.crawl, **values})

    def crawls(self) -> list[Any]:
        return list(self.db.execute(select(crawls).order_by(crawls.c.id)))

    def about(self) -> Any:
        return self.db.execute(select(crawls).where(crawls.c.id == self.crawl)).one()

    @cached_property
    def config(self) -> Config:
        return Config.model_validate(self.about().config)

    def visits(self, *where: ColumnElement[bool]) -> Iterator[Any]:
        yield from self._rows(_PAGES.where(*where).order_by(visits.c.url_id))

    def visit(self, url_id: int) -> Any:
        return self._rows(_PAGE, id=url_id).first()

    def id_of(self, url: str) -> int | None:
        key = key_digest(self.config.scope.identity().key(url))
        found: int | None = self.db.scalar(select(catalogue.urls.c.id).where(catalogue.urls.c.key == key))
        return found

    def pages(self) -> Iterator[Page]:
        """Every URL that has an outcome, in the order of discovery."""
        return map(page_of, self.visits(visits.c.state.not_in(["queued", "leased"])))

    def page_by_id(self, url_id: int) -> Page:
        return page_of(self.visit(url_id))

    def saved_ids(self) -> list[int]:
        saved = select(visits.c.url_id).where(visits.c.crawl_id == self.crawl, visits.c.state == "saved")
        return list(self.db.scalars(saved.order_by(visits.c.depth, visits.c.url_id)))

    def seed_hosts(self) -> set[str]:
        hosts = select(visits.c.host).where(visits.c.crawl_id == self.crawl, visits.c.is_seed)
        return set(self.db.scalars(hosts.distinct())) | {
            urls.site(seed.sitemap) for seed in self.config.seeds if seed.sitemap
        }

    def links(self, *where: ColumnElement[bool]) -> Iterator[Row]:
        target = and_(visits.c.crawl_id == links.c.crawl_id, visits.c.url_id == links.c.target_id)
        query = (
            select(catalogue.urls.c.url, *links.c["target", "text", "rel", "reason"], *visits.c["state", "reason"])
            .join_from(links, catalogue.urls, catalogue.urls.c.id == links.c.url_id)
            .outerjoin(visits, target)
            .where(links.c.crawl_id == self.crawl, *where)
            .order_by(links.c.url_id, links.c.position)
        )
        for source, url, text, rel, reason, state, barred in self.db.execute(query):
            reason = reason or (barred if state == "skipped" else None)
            yield {"source": source, "target": url, "text": text, "rel": rel, "followed": not reason, "reason": reason}

    def records(self, rule: str | None = None) -> Iterator[Row]:
        query = _RECORDS if rule is None else _RECORDS.where(records.c.rule == rule)
        return map(_record_of, self._rows(query))

    def records_by_id(self, url_id: int) -> list[Row]:
        return [_record_of(row) for row in self._rows(_RECORDS_OF_PAGE, id=url_id)]

    def records_by_key(self, rule: str, key: str) -> list[Row]:
        query = _RECORDS.where(records.c.rule == rule, func.coalesce(records.c.key, catalogue.urls.c.url) == key)
        return [_record_of(row) for row in self._rows(query)]

    def capture_count(self, url_id: int) -> int:
        return len(self._rows(_CAPTURES, id=url_id).all())

    def saved_since(self, time: str) -> int:
        lately = select(func.count()).where(visits.c.state == "saved", visits.c.fetched_at >= time)
        return self.db.scalar(lately.where(visits.c.crawl_id == self.crawl)) or 0

    def fetched(self, url_id: int, kinds: tuple[str, ...] | None = None) -> Fetched:
        """A saved page as it was fetched. `kinds` limits which responses are loaded."""
        visit = self.visit(url_id)
        document, *loaded = self._rows(_RESPONSES, id=url_id)
        return Fetched(
            document=self._response(document),
            final_url=visit.final_url,
            fetched_at=visit.fetched_at,
            captures=tuple(Capture(self.blobs.get(row.blob)) for row in self._rows(_CAPTURES, id=url_id)),
            responses=tuple(self._response(row) for row in loaded if kinds is None or row.kind in kinds),
            redirects=tuple(visit.redirects or ()),
            routes=tuple(visit.routes or ()),
            warnings=tuple((visit.warnings or {}).get("fetch", ())),
            via=visit.via,
        )

    def responses(self, url_id: int) -> list[Response]:
        return [self._response(row) for row in self._rows(_RESPONSES, id=url_id)]

    def earlier_responses(self, url_id: int) -> list[Response]:
        """From the last crawl before this one that saved the page."""
        before = select(crawls.c.id).where(crawls.c.id < self.crawl)
        saved = (
            select(func.max(visits.c.crawl_id))
            .where(visits.c.crawl_id.in_(before))
            .filter_by(url_id=url_id, state="saved")
        )
        crawl = self.db.scalar(saved)
        try:
            return [self._response(row) for row in self._rows(_RESPONSES, id=url_id, crawl=crawl)] if crawl else []
        except ArchiveError:
            return []

    def _response(self, row: Any) -> Response:
        body = row.blob and (self.blobs.get if row.position == 0 else self._body)(row.blob)
        return Response(row.url, row.status, row.headers, row.kind, body, row.method, row.transcoded, row.request_body)

    def counts(self) -> Counter[str]:
        """Visits by state, and `warned`, the saved pages with a warning."""
        query = select(visits.c.state, func.count(), func.count(visits.c.warnings))
        counts: Counter[str] = Counter()
        for state, count, warned in self.db.execute(query.where(visits.c.crawl_id == self.crawl).group_by("state")):
            counts["queued" if state == "leased" else state] += count
            counts["warned"] += warned
        return counts

    def record_counts(self) -> Counter[str]:
        query = select(records.c.rule, func.count()).where(records.c.crawl_id == self.crawl).group_by("rule")
        return Counter(dict(self.db.execute(query).all()))

    def reasons(self, state: str) -> Counter[str]:
        """Why visits failed, or were skipped, without the part of each reason that names a URL."""
        query = select(visits.c.reason, func.count()).where(visits.c.crawl_id == self.crawl, visits.c.state == state)
        counts: Counter[str] = Counter()
        for reason, count in self.db.execute(query.group_by("reason")):
            counts[reason_kind(reason)] += count
        return counts

    def warning_kinds(self) -> Counter[str]:
        """Pages by warning, without the part of each warning that names a URL."""
        query = select(visits.c.warnings).where(visits.c.crawl_id == self.crawl, visits.c.warnings.is_not(None))
        kinds = ({warning_kind(text) for text in (*both["fetch"], *both["read"])} for both in self.db.scalars(query))
        return Counter(kind for some in kinds for kind in some)

    def blobs_in_use(self) -> set[str]:
        """By any crawl."""
        used = union(select(captures.c.blob), select(responses.c.blob), select(visits.c.screenshot))
        return set(filter(None, self.db.scalars(used)))

    def attempts(self, url_id: int) -> list[Any]:
        table = catalogue.attempts
        return list(self.db.execute(select(table).where(table.c.crawl_id == self.crawl, table.c.url_id == url_id)))


def reason_kind(reason: str) -> str:
    return reason.partition(" (redirect to ")[0]


def warning_kind(warning: str) -> str:
    return re.sub(r":? \w+://\S+", "", warning)


def page_of(visit: Any) -> Page:
    warnings = visit.warnings or {}
    return Page(
        url=visit.url,
        final_url=visit.final_url and urls.split_anchor(visit.final_url)[0],
        outcome=visit.state,
        status=visit.status,
        depth=visit.depth,
        title=visit.final_title,
        fetched_at=visit.fetched_at,
        error=visit.reason,
        warnings=[*warnings.get("fetch", ()), *warnings.get("read", ())],
        snapshot=visit.final_snapshot,
        file=visit.final_file,
        content_type=visit.content_type,
        via=visit.via,
    )


def _record_of(row: Any) -> Row:
    ours = {"_url": row.url, "_rule": row.rule, "_key": row.key or row.url, "_crawl": row.crawl_id}
    return {**ours, "_fetched_at": row.fetched_at, **row.fields}
