"""Reading Content-Type and Content-Disposition. The expected values are what Chromium 156 makes of each header."""

import pytest

from crawler.mime import headers


@pytest.mark.parametrize(
    ("value", "media_type", "charset"),
    [
        (' Text/HTML ; Charset="GBK"', "text/html", "gbk"),
        ("image/png", "image/png", None),
        ("", "", None),
        ("text/plain, text/html", "text/html", None),
        ("text/html;charset=gbk, text/html", "text/html", "gbk"),
        ("text/html;charset=gbk\ntext/html;charset=big5", "text/html", "big5"),
        ("text/plain;charset=gbk\ntext/html", "text/html", None),
        ("text/html, */*", "text/html", None),
        ("text/html charset=gbk", "text/html", None),
        ("text/html,charset=gbk", "text/html", None),
        ("text/html; charset = gbk", "text/html", None),
        ('text/html; charset="gbk', "text/html", "gbk"),
        ("text/html;;charset= gbk;charset=big5", "text/html", "gbk"),
        ('text/html;x="a,text/plain;charset=big5";charset=gbk', "text/html", "gbk"),
        ("html", "", None),
        ("unknown/unknown", "", None),
        ("*/*;charset=gbk", "", "gbk"),
    ],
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
        ("form-data; name=x", True, None),
        ("filename=a.html", False, "a.html"),
        ("attachment filename=a.txt", False, None),
        ('"attachment"', False, None),
        ("attachment; filename=a.txt, attachment; filename=a.txt", True, "a.txt"),
        ("attachment; filename=a.txt; filename*=gbk''%B2%E8.txt", True, "茶.txt"),
        ("attachment; filename*=UTF-8''100%2541.txt", True, "100%41.txt"),
        ("attachment; filename*=bad; FileName = a b.txt; filename=c", True, "a b.txt"),
        ('attachment; filename="=?UTF-8?B?6Iy2LnR4dA==?="', True, "茶.txt"),
        ('attachment; filename="茶,1.txt', True, "茶,1.txt"),
        ("attachment; filename=%B2%E8.txt", True, None),
    ],
)
def test_content_disposition(value, is_attachment, name):
    assert headers.is_attachment({"content-disposition": value}) == is_attachment
    assert headers.file_name({"content-disposition": value}) == name
