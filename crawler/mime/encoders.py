"""Text to bytes, by inverting the browsers' decoders. Python's encoders differ from them in hundreds of characters."""

from functools import cache
from itertools import chain

from w3lib.encoding import to_unicode

# The first bytes of the two-byte codes that the WHATWG Encoding Standard writes. It reads more than it writes.
_LEAD_BYTES = {
    "cp932": (*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)),
    "euc_jp": (0x8E, *range(0xA1, 0xFF)),
    "cp949": range(0x81, 0xFF),
    "gbk": range(0x81, 0xFF),
    "gb18030": range(0x81, 0xFF),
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


@cache
def codes_of(codec: str) -> dict[str, bytes]:
    """Return the code of each character outside ASCII that has one of one or two bytes."""
    singles = (bytes([byte]) for byte in range(0x80, 0x100))
    pairs = (bytes([lead, trail]) for lead in _LEAD_BYTES.get(codec, ()) for trail in range(0x40, 0xFF))
    codes: dict[str, bytes] = {}
    for code in chain(singles, pairs):
        codes.setdefault(to_unicode(code, codec), code)
    codes.pop("\ufffd", None)
    return codes | _EXCEPTIONS.get(codec, {})


def encode_text(text: str, codec: str) -> bytes | None:
    """Return None if a character has no code in `codes_of`."""
    codes = codes_of(codec)
    used = {character for character in set(text) if not character.isascii()}
    if not used <= codes.keys():
        return None
    return text.translate({ord(character): codes[character].decode("latin-1") for character in used}).encode("latin-1")
