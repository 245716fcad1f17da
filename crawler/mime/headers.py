"""Reading Content-Type and Content-Disposition as Chromium reads them.

`headers` has lower-case names, as an archive stores them. A repeated header has one line for each value.
"""

import re
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from functools import lru_cache
from urllib.parse import unquote

_QUOTED = r'"(?:[^"\\\n]|\\.)*"?'
# A proxy may join repeated headers with a comma. A comma between quotes is part of a value.
_VALUE = re.compile(rf'(?:[^,\n"]|{_QUOTED})+')
_PARAMETER = re.compile(r'(?:^|;)[ \t]*([^;=]*)=[ \t]*(?:"((?:[^"\\]|\\.)*)"?[^;]*|([^;]*))')
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# With one of these types a server says that it does not know the type, so a browser looks at the body.
_UNKNOWN_TYPES = ("*/*", "unknown/unknown", "application/unknown")


def media_type(headers: dict[str, str]) -> str:
    """Return the type without its parameters, such as `text/html`. It is empty if the server names no type."""
    name = _content_type(headers.get("content-type", ""))[0]
    return "" if name in _UNKNOWN_TYPES else name


def is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(("json", "xml", "script"))


def charset_label(headers: dict[str, str]) -> str | None:
    return _content_type(headers.get("content-type", ""))[1]


@lru_cache(maxsize=256)
def _content_type(header: str) -> tuple[str, str | None]:
    """Of several types, the last one counts. It keeps an earlier charset only if the type stays the same."""
    name, charset = "", None
    for value in _values(header):
        new_name = re.split(r"[ \t;(]", value, maxsplit=1)[0].lower()
        if "/" not in new_name or value == "*/*":
            continue
        if new_name != name:
            name, charset = new_name, None
        labels = (text.lower() for key, text in _parameters(value) if key == "charset" and text)
        charset = next(labels, charset)
    return name, charset


def is_attachment(headers: dict[str, str]) -> bool:
    """Every well-formed type other than `inline` means a download, even one that no standard defines."""
    kind = _disposition(headers).partition(";")[0].strip().lower()
    return kind != "inline" and _TOKEN.fullmatch(kind) is not None


def file_name(headers: dict[str, str]) -> str | None:
    """Return the name that the server suggests for a download."""
    parameters = {key.strip(): text for key, text in reversed(_parameters(_disposition(headers)))}
    return _extended_name(parameters.get("filename*", "")) or _plain_name(parameters.get("filename", "")) or None


def _extended_name(value: str) -> str:
    """Read the form `charset'language'name` of RFC 8187. The result is empty if the value is malformed."""
    try:
        charset, _language, name = value.split("'", 2)
        return unquote(name, charset, "strict")
    except (ValueError, LookupError):
        return ""


def _plain_name(value: str) -> str:
    """Many servers percent-encode the name, or encode it as in an e-mail (RFC 2047). Browsers accept both."""
    try:
        if value.startswith("=?"):
            return str(make_header(decode_header(value)))
        return unquote(value, errors="strict")
    except (ValueError, LookupError, HeaderParseError):
        return ""


def _disposition(headers: dict[str, str]) -> str:
    """Return the header without its repetitions. Any other comma is kept, because it belongs to a file's name."""
    first_line = headers.get("content-disposition", "").partition("\n")[0]
    values = _values(first_line)
    return values[0] if len(set(values)) == 1 else first_line


def _values(header: str) -> list[str]:
    return [value.strip() for value in _VALUE.findall(header)]


def _parameters(value: str) -> list[tuple[str, str]]:
    return [
        (name.lower(), re.sub(r"\\(.)", r"\1", quoted) or bare.strip())
        for name, quoted, bare in _PARAMETER.findall(value)
    ]
