"""Which URLs can be opened from an archive."""

from sqlalchemy import bindparam, select

from crawler.archive.catalogue import crawls, urls, visits
from crawler.archive.layout import key_digest
from crawler.archive.reader import ArchiveReader

_final = visits.alias("final")
_SAVED = (
    select(visits.c.url_id)
    .join_from(urls, visits, visits.c.crawl_id.in_(select(crawls.c.id)) & (visits.c.url_id == urls.c.id))
    .join(_final, (_final.c.crawl_id == visits.c.crawl_id) & (_final.c.url_id == visits.c.final_id))
    .where(urls.c.key == bindparam("key"), _final.c.state == "saved")
    .limit(1)
)


class SavedUrls:
    """The URLs that any crawl has saved, directly or at the end of their redirects."""

    def __init__(self, archive: ArchiveReader) -> None:
        self._db = archive.db
        self._identity = archive.config.scope.identity()

    def __contains__(self, url: str) -> bool:
        return self._db.scalar(_SAVED, {"key": key_digest(self._identity.key(url))}) is not None
