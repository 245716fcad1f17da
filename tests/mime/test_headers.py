"""Reading Content-Type and Content-Disposition."""

import pytest

from crawler.mime import headers


@pytest.mark.parametrize(
    ("value", "media_type", "charset"),
    [(' Text/HTML ; Charset="GBK"', "text/html", "gbk"), ("image/png", "image/png", None), ("", "", None)],
)
def test_content_type(value, media_type, charset):
    assert headers.media_type({"content-type": value}) == media_type
    assert headers.charset_label({"content-type": value}) == charset


def test_is_text():
    assert all(map(headers.is_text, ["text/css", "application/ld+json", "image/svg+xml", "application/javascript"]))
    assert not any(map(headers.is_text, ["image/png", "application/pdf", ""]))


@pytest.mark.parametrize(
    ("value", "is_attachment", "name"),
    [
        ('Attachment; filename="a; b.pdf"', True, "a; b.pdf"),
        ("attachment; filename*=UTF-8''%E8%8C%B6.pdf", True, "茶.pdf"),
        ("inline; filename=%E8%8C%B6.pdf", False, "茶.pdf"),
        ("attachment\nattachment", True, None),
        ("", False, None),
    ],
)
def test_content_disposition(value, is_attachment, name):
    assert headers.is_attachment({"content-disposition": value}) == is_attachment
    assert headers.file_name({"content-disposition": value}) == name
