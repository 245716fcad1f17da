"""Reads the text of a saved file. The parser runs in a child process, so that no file can hang or crash the crawler."""

import json
import posixpath
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from crawler.config.schema import Limits
from crawler.errors import CrawlerError, over_limit
from crawler.mime.charsets import decode_body
from crawler.model import Response
from crawler.text.markdown import escaped
from crawler.text.page_text import PageText

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# The format is found from the names of the parts inside the file. Servers often send the wrong media type for office
# files, and WPS Office uses its own extensions for the same formats.
_FORMAT_BY_PART = {
    _ZIP: {b"word/document": "docx", b"xl/workbook": "xlsx", b"ppt/presentation": "pptx"},
    _COMPOUND: {
        name.encode("utf-16-le"): kind
        for name, kind in (("WordDocument", "doc"), ("PowerPoint Document", "ppt"), ("Workbook", "xls"))
    },
}


class UnreadableFile(CrawlerError):
    """No text can be read from a file. The message gives the reason."""


def kinds_of(response: Response) -> list[str]:
    """Return the formats that the file may have. There can be several, because an office file can embed another."""
    body = response.body or b""
    if b"%PDF-" in body[:1024]:
        return ["pdf"]
    if parts := _FORMAT_BY_PART.get(body[:4]):
        return sorted((kind for name, kind in parts.items() if name in body), key=lambda kind: kind != "doc")
    is_text = response.media_type.startswith("text/") and response.media_type != "text/rtf"
    if is_text or extension_of(response.url) in ("txt", "md"):
        return ["txt"]
    return []


def extension_of(url: str) -> str:
    return posixpath.splitext(urlsplit(url).path)[1][1:].lower()


def read_document(response: Response, limits: Limits) -> PageText:
    """Return the text of a PDF, office or text file. Raise UnreadableFile if that is not possible."""
    body, kinds = response.body or b"", kinds_of(response)
    if not body:
        raise UnreadableFile("the file is empty")
    if body.startswith(_COMPOUND) and "EncryptedPackage".encode("utf-16-le") in body:
        raise UnreadableFile("the file needs a password")
    if not kinds:
        raise UnreadableFile(f"not a format that is read: {response.media_type or 'no type'}")
    if kinds == ["txt"]:
        parsed = {"kind": "txt", "text": decode_body(response.headers, body)[1]}
        if parsed["text"].count("\ufffd") > len(parsed["text"]) / 10:
            raise UnreadableFile("the text is not UTF-8, and its server named no other encoding")
    else:
        parsed = _parse_in_subprocess(body, kinds, limits)
    if "error" in parsed:
        raise UnreadableFile(parsed["error"])
    text = "\n".join(parsed["text"].replace("\0", "").splitlines()).strip()
    if not text:
        raise UnreadableFile("the file holds no text; it may be a scan")
    markdown = parsed.get("markdown") or "\n".join(escaped(line.strip()) for line in text.splitlines())
    return PageText(parsed["kind"], parsed.get("title", ""), text, markdown.strip())


def _parse_in_subprocess(body: bytes, kinds: list[str], limits: Limits) -> dict[str, str]:
    command = [sys.executable, "-P", "-m", "crawler.text.file_parser", str(limits.document_time), *kinds]
    deadline, pipes = time.monotonic() + limits.document_time, subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL) as parser,
        ThreadPoolExecutor(1) as thread,
    ):
        output = thread.submit(parser.communicate, body)
        try:
            while not wait([output], 0.02).done:
                _check_limits(limits, parser.pid, deadline)
        finally:
            parser.kill()
    try:
        return dict(json.loads(output.result()[0]))
    except ValueError:
        raise UnreadableFile(f"the {kinds[0].upper()} parser crashed on it") from None


def _check_limits(limits: Limits, pid: int, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise UnreadableFile(f"reading it takes longer than limits.document_time ({limits.document_time:g} s)")
    with suppress(psutil.Error):
        if psutil.Process(pid).memory_info().rss > limits.document_memory:
            raise UnreadableFile(over_limit("the memory to read it", "document_memory", limits.document_memory))
