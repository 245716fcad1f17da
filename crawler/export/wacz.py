"""A crawl as WACZ 1.1.1: its WARC, a sorted index, and a list of pages, in one zip."""

import hashlib
import json
import re
import sqlite3
import struct
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import IO, Any, BinaryIO

from crawler.archive.reader import ArchiveReader
from crawler.export.replay_keys import sort_key
from crawler.export.warc import Entry, WarcDetails, WarcFile
from crawler.model import ProgressBar, timestamp
from crawler.search.text_store import TextStore

_WARC_NAME = "data.warc.gz"
_MAX_KEY_QUERY_LENGTH = 4096


class _HashingWriter:
    """Writes to a file, and keeps the hash and size of what it wrote."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.hash = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.hash.update(data)
        self.size += len(data)


def write_wacz(archive: ArchiveReader, file: BinaryIO, details: WarcDetails, bar: ProgressBar) -> None:
    resources: list[dict[str, Any]] = []
    # SQLite keeps a database with no name in a temporary file, so it can sort an index that does not fit in memory.
    with zipfile.ZipFile(file, "w") as package, closing(sqlite3.connect("")) as index:

        @contextmanager
        def member(path: str) -> Iterator[_HashingWriter]:
            with package.open(_zip_info(path), "w", force_zip64=True) as inner:
                hashed = _HashingWriter(inner)
                yield hashed
            resources.append(
                {
                    "name": path.rpartition("/")[2],
                    "path": path,
                    "hash": f"sha256:{hashed.hash.hexdigest()}",
                    "bytes": hashed.size,
                }
            )

        index.execute("CREATE TABLE lines (line BLOB)")
        with member(f"archive/{_WARC_NAME}") as warc:
            index.executemany(
                "INSERT INTO lines VALUES (?)",
                ([_index_line(entry)] for entry in WarcFile(warc, _WARC_NAME, details).add_crawl(archive)),
            )
        with member("indexes/index.cdx") as cdx:
            for (line,) in index.execute("SELECT line FROM lines ORDER BY line"):
                cdx.write(line)
        with member("pages/pages.jsonl") as pages:
            for row in _pages(archive, bar):
                pages.write(json.dumps(row).encode() + b"\n")
        software = f"snapshot-crawler {version('snapshot-crawler')}"
        metadata = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": details.collection or archive.config.name,
            "created": timestamp(),
            "software": software,
        }
        manifest = json.dumps(metadata | {"resources": resources}, indent=1).encode()
        package.writestr("datapackage.json", manifest)
        package.writestr(
            "datapackage-digest.json",
            json.dumps({"path": "datapackage.json", "hash": f"sha256:{hashlib.sha256(manifest).hexdigest()}"}),
        )


def _zip_info(path: str) -> zipfile.ZipInfo:
    """Give the member a standard "extended timestamp" field.

    If a member has no extra field in the zip's directory, ReplayWeb.page assumes that its local header has none
    either. That is wrong for the WARC, whose size is not known in advance, so that its local header needs Zip64.
    """
    now = time.time()
    info = zipfile.ZipInfo(path, time.localtime(now)[:6])
    info.extra = struct.pack("<HHBL", 0x5455, 5, 1, int(now))
    info.external_attr = 0o644 << 16
    return info


def _pages(archive: ArchiveReader, bar: ProgressBar) -> Iterable[dict[str, Any]]:
    yield {"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True}
    with closing(TextStore(archive.root)) as texts:
        for number, source in enumerate(texts.update(archive, bar)):
            page, page_text = archive.page_by_id(source.url_id), texts.page_text(source.content_key)
            row = {"id": str(number), "url": page.final_url, "ts": page.fetched_at, "title": page.title or page.url}
            yield row | {"text": f"{page_text.text}\n{page_text.other_text}".strip()}


def _index_line(entry: Entry) -> bytes:
    fields = {"url": entry.url, "mime": entry.media_type, "status": str(entry.status), "digest": entry.digest}
    fields |= {"length": str(entry.length), "offset": str(entry.offset), "filename": _WARC_NAME}
    url = entry.url
    if entry.method != "GET":
        fields |= {"method": entry.method, "requestBody": entry.body_query}
        separator = "&" if "?" in url else "?"
        url += f"{separator}__wb_method={entry.method}&{entry.body_query[:_MAX_KEY_QUERY_LENGTH]}".rstrip("&")
    digits = re.sub(r"\D", "", entry.date)[:17]
    return f"{sort_key(url)} {digits} {json.dumps(fields)}\n".encode(errors="replace")
