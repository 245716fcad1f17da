"""The text of PDF, office and plain text files."""

import pytest

from crawler.config.schema import Limits
from crawler.model import Response
from crawler.text.files import UnreadableFile, read_document
from tests.text.samples import document

RESOURCE_TYPES = {f"report.{kind}": kind for kind in ("pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx")}
RENAMED = {"a.wps": "doc", "a.et": "xls", "a.dps": "ppt", "download?id=1": "docx"}


def read(name, body, media_type="application/octet-stream", **limits):
    response = Response(f"http://example.com/{name}", 200, {"content-type": media_type}, "Document", body)
    return read_document(response, Limits(**limits))


def assert_is_the_report(result, kind):
    assert (result.kind, result.error) == (kind, None)
    for words in ("年度报告", "Annual report"):
        assert words in result.text and words in result.markdown


@pytest.mark.parametrize(("name", "kind"), (RESOURCE_TYPES | RENAMED).items())
def test_the_format_is_detected_from_the_content(name, kind):
    assert_is_the_report(read(name, document(f"report.{kind}")), kind)


@pytest.mark.parametrize(
    ("text", "encoding", "media_type"),
    [
        ("年度报告 Annual report", "gbk", "text/plain; charset=gbk"),
        ("年度报告\r\nAnnual report", "utf-16", "text/plain"),
    ],
    ids=["charset", "byte order mark"],
)
def test_plain_text_is_decoded(text, encoding, media_type):
    assert_is_the_report(read("a.txt", text.encode(encoding), media_type), "txt")


UNREADABLE = {
    "cut.pdf": (document("report.pdf")[:600], "damaged PDF"),
    "cut.docx": (document("report.docx")[:-300], "damaged DOCX"),
    "locked.pdf": (document("locked.pdf"), "needs a password"),
    "scan.pdf": (document("scan.pdf"), "may be a scan"),
    "a.bin": (b"\x01\x02", "not a format that is read"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_gives_the_reason(name):
    body, reason = UNREADABLE[name]
    with pytest.raises(UnreadableFile, match=reason):
        read(name, body)


@pytest.mark.parametrize(("key", "value"), [("document_time", "1ms"), ("document_memory", "1MB")])
def test_the_parser_is_stopped_at_its_limit(key, value):
    with pytest.raises(UnreadableFile, match=f"limits.{key}"):
        read("a.pdf", document("report.pdf"), **{key: value})
