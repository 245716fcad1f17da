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
from crawler.archive.reader import Archive
from crawler.model import Fetched, Response
from crawler.tree.markup import document_html

# These describe the bytes on the wire, and we keep the decoded ones.
_OF_THE_TRANSFER = {
    "content-encoding",
    "transfer-encoding",
    "content-length",
    "content-md5",
    "content-digest",
    "digest",
}


@dataclass(frozen=True)
class Entry:
    """Where one record is, for an index."""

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
    def __init__(self, file: BinaryIO | Any, name: str, *, gzip: bool = True) -> None:
        self._file = file
        self._gzip = gzip
        self._offset = 0
        self._written: set[bytes] = set()
        self._builder = BufferWARCWriter(warc_version="1.1")
        info = {"software": f"snapshot-crawler {version('snapshot-crawler')}", "format": "WARC File Format 1.1"}
        self._write(self._builder.create_warcinfo_record(name, info))

    def _write(self, record: Any) -> tuple[int, int]:
        writer = BufferWARCWriter(gzip=self._gzip, warc_version="1.1")
        writer.write_record(record)
        self._file.write(data := writer.get_contents())
        self._offset += len(data)
        return self._offset - len(data), len(data)

    def _record(self, url: str, kind: str, body: bytes, fields: dict[str, str], **options: Any) -> Any:
        return self._builder.create_warc_record(
            url, kind, io.BytesIO(body), len(body), warc_headers_dict=fields, **options
        )

    def add_crawl(self, archive: Archive) -> Iterator[Entry]:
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
            name = f"urn:dom{f'-{number}' if number > 1 else ''}:{fetched.final_url}"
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
        mark = hashlib.sha256(
            repr((url, response.method, response.request_body, response.status, response.digest)).encode()
        ).digest()[:12]
        is_lost = response.body is None and response.status == 200
        if mark in self._written or is_lost or not urls.is_web(url):
            return
        self._written.add(mark)
        fields = {"WARC-Date": date} | (
            {"WARC-Transcoded": "decoded by the browser, and stored as UTF-8"} if response.transcoded else {}
        )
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
        sent = (response.request_body or "").encode(errors="replace")
        asked = [
            ("Host", url.split("/")[2]),
            *([("Content-Length", str(len(sent))), ("Content-Type", request_type(sent))] if sent else []),
        ]
        line = StatusAndHeaders(f"{response.method} {urls.local_part(url)} HTTP/1.1", asked, is_http_request=True)
        concurrent = {"WARC-Date": date, "WARC-Concurrent-To": record.rec_headers["WARC-Record-ID"]}
        self._write(self._record(url, "request", sent, concurrent, http_headers=line))


def request_type(body: bytes) -> str:
    """Requests' headers are not kept, as they hold credentials. Replay needs this one, so it is inferred."""
    return "application/json" if body.lstrip().startswith((b"{", b"[")) else "application/x-www-form-urlencoded"


def _headers(response: Response) -> list[tuple[str, str]]:
    headers = {name: value for name, value in response.headers.items() if name not in _OF_THE_TRANSFER}
    if response.transcoded:
        headers["content-type"] = f"{response.media_type}; charset=utf-8"
    headers["content-length"] = str(len(response.body or b""))
    return [
        (name, line)
        for name, value in headers.items()
        if re.fullmatch(r"[\w-]+", name)
        for line in re.split("[\r\n]+", value)
    ]


def write_warc(archive: Archive, file: BinaryIO, name: str) -> None:
    """Gzipped record by record, unless the name ends in .warc."""
    for _ in WarcFile(file, name, gzip=not name.lower().endswith(".warc")).add_crawl(archive):
        pass
