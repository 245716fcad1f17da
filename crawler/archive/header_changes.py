"""How the headers of a visit's responses differ from those in the stored rows, which an earlier crawl may have written.

`Date`, `Age` and request ids differ in every response. Only the values that differ are stored, and they are compressed.
"""

import json
import zlib

from crawler.errors import DamagedCatalogue

Headers = dict[str, str]
# By the position of the response. None stands for a header that the response did not have.
Changes = dict[int, dict[str, str | None]]
# A negative value means DEFLATE with no header and no checksum, which would be a large part of such a short text.
_WINDOW_BITS = -15


def changes_between(stored: Headers, served: Headers) -> dict[str, str | None]:
    changes: dict[str, str | None] = {name: value for name, value in served.items() if stored.get(name) != value}
    return changes | dict.fromkeys(name for name in stored if name not in served)


def with_changes(stored: Headers, changes: dict[str, str | None]) -> Headers:
    return {name: value for name, value in (stored | changes).items() if value is not None}


def packed(changes: Changes, first_headers: Headers) -> bytes:
    """`first_headers` are the stored headers of response 0. The results for a list's parts can be concatenated."""
    compressor = zlib.compressobj(wbits=_WINDOW_BITS, zdict=_json(first_headers))
    return compressor.compress(_json(changes)) + compressor.flush()


def unpacked(data: bytes, first_headers: Headers) -> Changes:
    changes: Changes = {}
    while data:
        decompressor = zlib.decompressobj(_WINDOW_BITS, _json(first_headers))
        try:
            changes |= {int(position): part for position, part in json.loads(decompressor.decompress(data)).items()}
        except (zlib.error, ValueError):
            raise DamagedCatalogue("the catalogue is damaged: the headers of a response cannot be read") from None
        data = decompressor.unused_data
    return changes


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
