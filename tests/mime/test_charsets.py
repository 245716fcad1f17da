"""Charset labels, and decoding a document."""

import pytest

from crawler.mime.charsets import codec_for, decode_body


@pytest.mark.parametrize(
    ("label", "codec"),
    [("GB2312", "gbk"), ("cp932", "cp932"), ("latin1", "cp1252"), (" utf8 ", "utf-8"), ("unknown", None), (None, None)],
)
def test_labels_mean_what_they_mean_to_a_browser(label, codec):
    assert codec_for(label) == codec


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html; charset=gbk", "茶".encode("utf-8-sig")),
        ("text/html; charset=gb2312", "<meta charset=utf-8>茶".encode("gbk")),
        ("text/html", "<meta charset=gb2312>茶".encode("gbk")),
        ("text/html", "茶".encode()),
        ("text/html; charset=big5\ntext/html; charset=gbk", "茶".encode("gbk")),
        ("application/xhtml+xml", "<meta charset='gbk'/>茶".encode()),
        ("application/xhtml+xml", '<?xml version="1.0" encoding="gbk"?>茶'.encode("gbk")),
    ],
)
def test_a_byte_order_mark_overrides_the_header_which_overrides_meta_tags(content_type, body):
    assert decode_body({"content-type": content_type}, body)[1].endswith("茶")
