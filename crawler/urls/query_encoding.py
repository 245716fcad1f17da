"""Percent-encoding a query in its page's own charset, as browsers do. They send a URL's other parts in UTF-8."""

import re
from functools import cache
from itertools import chain
from urllib.parse import quote

from w3lib.encoding import to_unicode

from crawler.mime.charsets import codec_for

_ASCII = "".join(map(chr, range(128)))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# The first bytes of the two-byte codes that the WHATWG Encoding Standard writes. It reads more than it writes.
_LEAD_BYTES = {
    "cp932": (*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)),
    "euc_jp": (0x8E, *range(0xA1, 0xFF)),
    "cp949": range(0x81, 0xFF),
    "gbk": range(0x81, 0xFF),
    "big5hkscs": range(0xA1, 0xFF),
}
# The standard's exceptions to the rule that a character is written as the first code that is read as it.
_JAPANESE_SIGNS = {"\u00a5": b"\\", "\u203e": b"~"}
_EXCEPTIONS = {
    "cp932": _JAPANESE_SIGNS | {"\u2212": b"\x81\x7c"},
    "euc_jp": _JAPANESE_SIGNS | {"\u2212": b"\xa1\xdd"},
    "big5hkscs": {
        "\u2550": b"\xf9\xf9",
        "\u255e": b"\xf9\xe9",
        "\u2561": b"\xf9\xeb",
        "\u256a": b"\xf9\xea",
        "\u5341": b"\xa4\x51",
        "\u5345": b"\xa4\xca",
    },
}


def encode_query(reference: str, charset: str) -> str:
    """Return the reference with no characters other than ASCII in its query, unless the charset is Unicode."""
    codec = codec_for(charset)
    if codec is None or codec.startswith("utf-") or codec == "replacement":
        return reference
    rest, hash_mark, fragment = reference.partition("#")
    path, question_mark, query = rest.partition("?")
    query = _NOT_ASCII.sub(lambda run: quote(_encode(run[0], codec), safe=_ASCII.replace("#", "")), query)
    return path + question_mark + query + hash_mark + fragment


def _encode(text: str, codec: str) -> bytes:
    """A character that the charset lacks is sent as an escaped HTML reference, such as `&#8364;`."""
    if codec in ("gb18030", "iso2022_jp"):
        # These two have longer codes or shift states, so a table of two bytes cannot describe them.
        try:
            return text.encode(codec)
        except UnicodeEncodeError:
            if len(text) > 1:
                return b"".join(_encode(character, codec) for character in text)
            return _reference(text)
    codes = _codes(codec)
    return b"".join(codes.get(character) or _reference(character) for character in text)


def _reference(character: str) -> bytes:
    return f"%26%23{ord(character)}%3B".encode()


@cache
def _codes(codec: str) -> dict[str, bytes]:
    """Invert the browsers' decoder. Python's own encoders differ from it in hundreds of characters."""
    singles = (bytes([byte]) for byte in range(0x80, 0x100))
    pairs = (bytes([lead, trail]) for lead in _LEAD_BYTES.get(codec, ()) for trail in range(0x40, 0xFF))
    codes: dict[str, bytes] = {}
    for code in chain(singles, pairs):
        codes.setdefault(to_unicode(code, codec), code)
    codes.pop("\ufffd", None)
    return codes | _EXCEPTIONS.get(codec, {})
