"""A crawl as WACZ 1.1.1: its WARC, a sorted index, and a list of pages, in one zip."""

import hashlib
import json
import re
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import IO, Any, BinaryIO
from urllib.parse import unquote_plus, urlencode, urlsplit

from crawler import urls
from crawler.archive.reader import ArchiveReader
from crawler.export.warc import Entry, WarcFile, request_type
from crawler.model import timestamp

_WARC_NAME = "data.warc.gz"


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


def write_wacz(archive: ArchiveReader, file: BinaryIO) -> None:
    resources: list[dict[str, Any]] = []
    # SQLite keeps a database with no name in a temporary file, so it can sort an index that does not fit in memory.
    with zipfile.ZipFile(file, "w") as package, closing(sqlite3.connect("")) as index:

        @contextmanager
        def member(path: str) -> Iterator[_HashingWriter]:
            with package.open(zipfile.ZipInfo(path), "w", force_zip64=True) as inner:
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
                ([_index_line(entry)] for entry in WarcFile(warc, _WARC_NAME).add_crawl(archive)),
            )
        with member("indexes/index.cdx") as cdx:
            for (line,) in index.execute("SELECT line FROM lines ORDER BY line"):
                cdx.write(line)
        with member("pages/pages.jsonl") as pages:
            for row in _pages(archive):
                pages.write(json.dumps(row).encode() + b"\n")
        software = f"snapshot-crawler {version('snapshot-crawler')}"
        metadata = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": archive.config.name,
            "created": timestamp(),
            "software": software,
        }
        manifest = json.dumps(metadata | {"resources": resources}, indent=1).encode()
        package.writestr("datapackage.json", manifest)
        package.writestr(
            "datapackage-digest.json",
            json.dumps({"path": "datapackage.json", "hash": f"sha256:{hashlib.sha256(manifest).hexdigest()}"}),
        )


def _pages(archive: ArchiveReader) -> Iterable[dict[str, Any]]:
    yield {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}
    for number, page in enumerate(page for page in archive.pages() if page.outcome == "saved"):
        yield {"id": str(number), "url": page.final_url, "ts": page.fetched_at, "title": page.title or page.url}


def _index_line(entry: Entry) -> bytes:
    fields = {"url": entry.url, "mime": entry.media_type, "status": str(entry.status), "digest": entry.digest}
    fields |= {"length": str(entry.length), "offset": str(entry.offset), "filename": _WARC_NAME}
    url = entry.url
    if entry.method != "GET":
        fields |= {"method": entry.method, "requestBody": _as_query(entry.request_body or "")}
        separator = "&" if "?" in url else "?"
        url += f"{separator}__wb_method={entry.method}&{fields['requestBody']}".rstrip("&")
    digits = re.sub(r"\D", "", entry.date)[:14]
    return f"{sort_key(url)} {digits} {json.dumps(fields)}\n".encode()


def sort_key(url: str) -> str:
    """Return the SURT form that replay tools look up: lower case, with the host reversed and the query sorted."""
    if not urls.is_web(url):
        return url.replace(" ", "%20")
    parts = urlsplit(url.lower())
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", parts.hostname or "").split(".")))
    query = f"?{'&'.join(sorted(parts.query.split('&')))}" if parts.query else ""
    port = f":{parts.port}" if parts.port else ""
    return re.sub(r"\s", "%20", f"{host}{port}){parts.path}{query}")


def _as_query(body: str) -> str:
    """Convert a request's body to the query string that replay tools append to its URL."""
    if request_type(body.encode(errors="replace")) != "application/json":
        return unquote_plus(body)[:4096]
    pairs, seen = [], Counter[str]()
    try:
        pending: list[tuple[str, Any]] = [("", json.loads(body))]
    except (ValueError, RecursionError):
        return ""
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += [(name, item) for item in reversed(value)]
        elif name:
            seen[name] += 1
            key = name if seen[name] == 1 else f"{name}.{seen[name]}_"
            pairs.append((key, value if isinstance(value, str) else json.dumps(value)))
    return urlencode(pairs, errors="replace")[:4096]
