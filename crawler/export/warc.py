"""A crawl as WARC 1.1: the responses that its pages loaded, and each page's rendered DOM."""

import hashlib
import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.client import responses as phrases
from importlib.metadata import version
from typing import Any, BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter, WARCWriter

from crawler import urls
from crawler.archive.reader import ArchiveReader
from crawler.errors import DamagedBlob
from crawler.export.replay_keys import body_as_query, request_type
from crawler.model import Fetched, Response
from crawler.tree.markup import document_html

# These headers describe the body as it was transferred, but the archive keeps the decoded body.
_TRANSFER_HEADERS = {
    "content-encoding",
    "transfer-encoding",
    "content-length",
    "content-md5",
    "content-digest",
    "digest",
}


@dataclass(frozen=True)
class Entry:
    """The position and description of one WARC record, from which an index is built."""

    url: str
    date: str
    media_type: str
    status: int
    digest: str
    offset: int
    length: int
    method: str = "GET"
    # The request's body in the form that replay tools append to its URL.
    body_query: str = ""


@dataclass(frozen=True)
class WarcDetails:
    """What the user says about a crawl, for the `warcinfo` record."""

    operator: str | None = None
    collection: str | None = None
    rights: str | None = None

    def fields(self) -> dict[str, str]:
        named = {"operator": self.operator, "isPartOf": self.collection, "rights": self.rights}
        # A line break would start another field.
        return {name: " ".join(value.split()) for name, value in named.items() if value}


class _CountingWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)

    def flush(self) -> None:
        """warcio calls this after each record. The file's owner decides when to flush it."""


class WarcFile:
    """Writes WARC records to a file. A response that several pages loaded is written once."""

    def __init__(self, file: BinaryIO | Any, name: str, details: WarcDetails, *, gzip: bool = True) -> None:
        self._file = _CountingWriter(file)
        self._writer = WARCWriter(self._file, gzip=gzip, warc_version="1.1")
        self._written: set[bytes] = set()
        self._builder = BufferWARCWriter(warc_version="1.1")
        info = {"software": f"snapshot-crawler {version('snapshot-crawler')}", "format": "WARC File Format 1.1"}
        self._write(self._builder.create_warcinfo_record(name, info | details.fields()))

    def _write(self, record: Any) -> tuple[int, int]:
        """Write one record, and return its offset and length."""
        offset = self._file.size
        self._writer.write_record(record)
        return offset, self._file.size - offset

    def _record(self, url: str, kind: str, body: BinaryIO, fields: dict[str, str], **options: Any) -> Any:
        return self._builder.create_warc_record(url, kind, body, _size(body), warc_headers_dict=fields, **options)

    def add_crawl(self, archive: ArchiveReader) -> Iterator[Entry]:
        """Write the crawl's records as the result is consumed, and yield an index entry for each."""
        for url_id in archive.saved_ids():
            if fetched := archive.fetched_if_intact(url_id):
                yield from self._page(fetched, _screenshot(archive, url_id))
        for visit in archive.visits_in_state("redirected"):
            for hop in archive.responses(visit.url_id):
                yield from self._response(hop, visit.fetched_at or "")

    def _page(self, fetched: Fetched, screenshot: bytes | None) -> Iterator[Entry]:
        # A player tells the answers to equal requests apart by their order in time, so each gets a later time.
        started, posts = datetime.fromisoformat(fetched.fetched_at), 0
        for response in (fetched.document, *fetched.responses):
            date = fetched.fetched_at
            if response.method != "GET":
                posts += 1
                date = (
                    (started + timedelta(milliseconds=posts)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
                )
            yield from self._response(response, date)
        for number, capture in enumerate(fetched.captures, 1):
            prefix = "urn:dom" if number == 1 else f"urn:dom-{number}"
            name = f"{prefix}:{fetched.final_url}"
            yield self._resource(name, document_html(capture.root).encode(), "text/html; charset=utf-8", fetched)
        if screenshot:
            yield self._resource(f"urn:fullPage:{fetched.final_url}", screenshot, "image/png", fetched)

    def _resource(self, name: str, body: bytes, media_type: str, fetched: Fetched) -> Entry:
        record = self._record(
            name, "resource", io.BytesIO(body), {"WARC-Date": fetched.fetched_at}, warc_content_type=media_type
        )
        return Entry(
            name,
            fetched.fetched_at,
            media_type.partition(";")[0],
            200,
            record.rec_headers["WARC-Payload-Digest"],
            *self._write(record),
        )

    def _response(self, response: Response, date: str) -> Iterator[Entry]:
        url = urls.without_fragment(response.url).replace(" ", "%20")
        identity = (url, response.method, response.request_body, response.status, response.digest)
        query = body_as_query(response) if response.method != "GET" else ""
        # If the player cannot see the body in its key, each page needs its own series of answers.
        is_ambiguous = bool(response.request_body) and query in ("", "__wb_post_data=")
        key = hashlib.sha256(repr((identity, date if is_ambiguous else None)).encode()).digest()[:12]
        is_body_missing = response.digest is None and response.status == 200
        if key in self._written or is_body_missing or not urls.is_web(url):
            return
        self._written.add(key)
        fields = {"WARC-Date": date}
        if response.transcoded:
            fields["WARC-Transcoded"] = "decoded by the browser, and stored as UTF-8"
        try:
            body = response.body_file.open() if response.body_file else io.BytesIO(response.body or b"")
        except DamagedBlob as error:
            logging.getLogger("crawler").warning("%s is left out, because %s", url, error)
            return
        with body:
            status_line = f"{response.status} {phrases.get(response.status, 'Unknown')}"
            status = StatusAndHeaders(status_line, _headers(response, _size(body)), "HTTP/1.1")
            record = self._record(url, "response", body, fields, http_headers=status)
            offset, length = self._write(record)
        digest = record.rec_headers["WARC-Payload-Digest"]
        yield Entry(
            url,
            date,
            response.media_type,
            response.status,
            digest,
            offset,
            length,
            response.method,
            query,
        )
        self._request(url, response, {"WARC-Date": date, "WARC-Concurrent-To": record.rec_headers["WARC-Record-ID"]})

    def _request(self, url: str, response: Response, fields: dict[str, str]) -> None:
        body = (response.request_body or "").encode(errors="replace")
        headers = [("Host", url.split("/")[2])]
        if body:
            headers.append(("Content-Length", str(len(body))))
            if content_type := request_type(response):
                headers.append(("Content-Type", " ".join(content_type.split())))
        head = StatusAndHeaders(f"{response.method} {urls.local_part(url)} HTTP/1.1", headers, is_http_request=True)
        self._write(self._record(url, "request", io.BytesIO(body), fields, http_headers=head))


def _screenshot(archive: ArchiveReader, url_id: int) -> bytes | None:
    visit = archive.existing_visit(url_id)
    try:
        return archive.blobs.get(visit.screenshot) if visit.screenshot else None
    except DamagedBlob as error:
        logging.getLogger("crawler").warning("%s is without its screenshot, because %s", visit.url, error)
        return None


def _size(body: BinaryIO) -> int:
    size = body.seek(0, io.SEEK_END)
    body.seek(0)
    return size


def _headers(response: Response, body_size: int) -> list[tuple[str, str]]:
    headers = {name: value for name, value in response.headers.items() if name not in _TRANSFER_HEADERS}
    if response.transcoded:
        headers["content-type"] = f"{response.media_type}; charset=utf-8"
    headers["content-length"] = str(body_size)
    return [
        (name, line)
        for name, value in headers.items()
        if re.fullmatch(r"[\w-]+", name)
        for line in re.split("[\r\n]+", value)
    ]


def write_warc(archive: ArchiveReader, file: BinaryIO, name: str, details: WarcDetails) -> None:
    """Write a crawl as WARC. Each record is gzipped, unless the name ends in .warc."""
    for _ in WarcFile(file, name, details, gzip=not name.lower().endswith(".warc")).add_crawl(archive):
        pass
