"""Charset labels, read as browsers read them: `gb2312` means GBK, and `latin1` means Windows-1252."""

import webencodings
from w3lib.encoding import html_to_unicode


def decode_body(headers: dict[str, str], body: bytes) -> tuple[str, str]:
    """Return the charset and the text of a document. A byte order mark comes first, then the header, then meta tags."""
    return html_to_unicode(headers.get("content-type"), body)


def codec_for(label: str | None) -> str | None:
    """Return the name of Python's codec for a label of the WHATWG Encoding Standard, or None for an unknown label."""
    encoding = webencodings.lookup(label) if label else None
    if encoding is None:
        return None
    # Browsers decode GBK with the GB18030 decoder, which has more characters than Python's `gbk`.
    return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name
