"""Bytes to text, as browsers do it. For example, the label `gb2312` means GBK, and `latin1` means Windows-1252."""

from contextlib import suppress

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, resolve_encoding

from crawler.mime.headers import charset_label, media_type

XHTML = "application/xhtml+xml"


def decode_body(headers: dict[str, str], body: bytes) -> tuple[str, str]:
    """Return the charset and the text of a document. A byte order mark comes first, then the header, then meta tags."""
    codec = codec_for(charset_label(headers))
    if codec is None and media_type(headers) == XHTML:
        # In XML only the declaration at the start counts, and a meta tag does not.
        declaration = body[: body.find(b">") + 1] if body.startswith(b"<?xml") else b""
        codec = html_body_declared_encoding(declaration) or "utf-8"
    return html_to_unicode(f"text/html; charset={codec}" if codec else None, body)


def decode_data(headers: dict[str, str], body: bytes, *, by_fetch: bool) -> str:
    """Return the text of an API response as its page read it. Without a charset in the header, that is as UTF-8.

    XMLHttpRequest obeys the header, but `fetch` reads UTF-8 whatever the header says. If the body is not UTF-8, then
    the page must have decoded it itself, and the header says how.
    """
    if by_fetch or body.isascii():
        with suppress(UnicodeDecodeError):
            return body.decode("utf-8-sig")
    return html_to_unicode(f"text/plain; charset={codec_for(charset_label(headers)) or 'utf-8'}", body)[1]


def codec_for(label: str | None) -> str | None:
    """Return the name of Python's codec for a label of the WHATWG Encoding Standard, or None for an unknown label.

    The name of such a codec is accepted too, because `decode_body` returns one.
    """
    return resolve_encoding(label) if label else None
