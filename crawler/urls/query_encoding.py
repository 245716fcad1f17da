"""Percent-encoding a query in its page's own charset, as browsers do. They send a URL's other parts in UTF-8."""

import re
from urllib.parse import quote

from crawler.mime.charsets import codec_for
from crawler.mime.encoders import codes_of

_ASCII = "".join(map(chr, range(128)))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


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
    codes = codes_of(codec)
    return b"".join(codes.get(character) or _reference(character) for character in text)


def _reference(character: str) -> bytes:
    return f"%26%23{ord(character)}%3B".encode()
