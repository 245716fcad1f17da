"""A crawl as WARC 1.1: the responses that its pages loaded, and each page's rendered DOM."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import responses as phrases
from importlib.metadata import version
from typing import Any, BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from crawler import urls
from crawler.archive.reader import ArchiveReader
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
    request_body: str | None = None


class WarcFile:
    """Writes WARC records to a file. A response that several pages loaded is written once."""

    def __init__(self, file: BinaryIO | Any, name: str, *, gzip: bool = True) -> None:
        self._file = file
        self._gzip = gzip
        self._offset = 0
        self._written: set[bytes] = set()
        self._builder = BufferWARCWriter(warc_version="1.1")
        info = {"software": f"snapshot-crawler {version('snapshot-crawler')}", "format": "WARC File Format 1.1"}
        self._write(self._builder.create_warcinfo_record(name, info))

    def _write(self, record: Any) -> tuple[int, int]:
        """Write one record, and return its offset and length."""
        writer = BufferWARCWriter(gzip=self._gzip, warc_version="1.1")
        writer.write_record(record)
        data, offset = writer.get_contents(), self._offset
        self._file.write(data)
        self._offset += len(data)
        return offset, len(data)

    def _record(self, url: str, kind: str, body: bytes, fields: dict[str, str], **options: Any) -> Any:
        return self._builder.create_warc_record(
            url, kind, io.BytesIO(body), len(body), warc_headers_dict=fields, **options
        )

    def add_crawl(self, archive: ArchiveReader) -> Iterator[Entry]:
        """Write the crawl's records as the result is consumed, and yield an index entry for each."""
        for url_id in archive.saved_ids():
            fetched, screenshot = archive.fetched(url_id), archive.existing_visit(url_id).screenshot
            yield from self._page(fetched, archive.blobs.get(screenshot) if screenshot else None)
        for visit in archive.visits_in_state("redirected"):
            for hop in archive.responses(visit.url_id):
                yield from self._response(hop, visit.fetched_at or "")

    def _page(self, fetched: Fetched, screenshot: bytes | None) -> Iterator[Entry]:
        for response in (fetched.document, *fetched.responses):
            yield from self._response(response, fetched.fetched_at)
        for number, capture in enumerate(fetched.captures, 1):
            prefix = "urn:dom" if number == 1 else f"urn:dom-{number}"
            name = f"{prefix}:{fetched.final_url}"
            yield self._resource(name, document_html(capture.root).encode(), "text/html; charset=utf-8", fetched)
        if screenshot:
            yield self._resource(f"urn:fullPage:{fetched.final_url}", screenshot, "image/png", fetched)

    def _resource(self, name: str, body: bytes, media_type: str, fetched: Fetched) -> Entry:
        record = self._record(name, "resource", body, {"WARC-Date": fetched.fetched_at}, warc_content_type=media_type)
        return Entry(
            name,
            fetched.fetched_at,
            media_type.partition(";")[0],
            200,
            record.rec_headers["WARC-Payload-Digest"],
            *self._write(record),
        )

    def _response(self, response: Response, date: str) -> Iterator[Entry]:
        url, body = urls.without_fragment(response.url).replace(" ", "%20"), response.body or b""
        identity = (url, response.method, response.request_body, response.status, response.digest)
        key = hashlib.sha256(repr(identity).encode()).digest()[:12]
        is_body_missing = response.body is None and response.status == 200
        if key in self._written or is_body_missing or not urls.is_web(url):
            return
        self._written.add(key)
        fields = {"WARC-Date": date}
        if response.transcoded:
            fields["WARC-Transcoded"] = "decoded by the browser, and stored as UTF-8"
        status = StatusAndHeaders(
            f"{response.status} {phrases.get(response.status, 'Unknown')}", _headers(response), "HTTP/1.1"
        )
        record = self._record(url, "response", body, fields, http_headers=status)
        digest = record.rec_headers["WARC-Payload-Digest"]
        yield Entry(
            url,
            date,
            response.media_type,
            response.status,
            digest,
            *self._write(record),
            response.method,
            response.request_body,
        )
        self._request(url, response, {"WARC-Date": date, "WARC-Concurrent-To": record.rec_headers["WARC-Record-ID"]})

    def _request(self, url: str, response: Response, fields: dict[str, str]) -> None:
        body = (response.request_body or "").encode(errors="replace")
        headers = [("Host", url.split("/")[2])]
        if body:
            headers += [("Content-Length", str(len(body))), ("Content-Type", request_type(body))]
        head = StatusAndHeaders(f"{response.method} {urls.local_part(url)} HTTP/1.1", headers, is_http_request=True)
        self._write(self._record(url, "request", body, fields, http_headers=head))


def request_type(body: bytes) -> str:
    """Infer a request's Content-Type for replay tools. The archive omits request headers, which hold credentials."""
    return "application/json" if body.lstrip().startswith((b"{", b"[")) else "application/x-www-form-urlencoded"


def _headers(response: Response) -> list[tuple[str, str]]:
    headers = {name: value for name, value in response.headers.items() if name not in _TRANSFER_HEADERS}
    if response.transcoded:
        headers["content-type"] = f"{response.media_type}; charset=utf-8"
    headers["content-length"] = str(len(response.body or b""))
    return [
        (name, line)
        for name, value in headers.items()
        if re.fullmatch(r"[\w-]+", name)
        for line in re.split("[\r\n]+", value)
    ]


def write_warc(archive: ArchiveReader, file: BinaryIO, name: str) -> None:
    """Write a crawl as WARC. Each record is gzipped, unless the name ends in .warc."""
    for _ in WarcFile(file, name, gzip=not name.lower().endswith(".warc")).add_crawl(archive):
        pass
