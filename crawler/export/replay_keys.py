"""The keys under which replay tools look up a request.

They index by URL alone, so they turn a request's body into a query string. This follows what ReplayWeb.page does at
replay. If our result differed from its own, it would pick the most similar request, and show another one's answer.
"""

import base64
import json
import re
import string
from collections import Counter
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from crawler import urls
from crawler.model import Response

_FORM = "application/x-www-form-urlencoded"
_MULTIPART_FIELD = re.compile(r'name="([^"]+)"\r\n\r\n([^\r\n]*)', re.IGNORECASE)
# JavaScript's `decodeURI` leaves the escapes of these characters as they are: # $ & + , / : ; = ? @
_RESERVED_ESCAPE = re.compile(r"(?i)(%(?:2[346BCF]|3[ABDF]|40))")


def sort_key(url: str) -> str:
    """Return the SURT form that replay tools look up: lower case, with the host reversed and the query sorted."""
    if not urls.is_web(url):
        return url.replace(" ", "%20")
    parts = urlsplit(re.sub(r"\s", "%20", url).lower())
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", parts.hostname or "").split(".")))
    query = f"?{'&'.join(sorted(parts.query.split('&')))}" if parts.query else ""
    port = f":{parts.port}" if parts.port else ""
    return f"{host}{port}){parts.path}{query}"


def request_type(response: Response) -> str:
    """Return the request's Content-Type. If the archive does not have it, infer it from the body."""
    body = response.request_body or ""
    if response.request_type is not None:
        return response.request_type
    if body.startswith("--") and "\r\n" in body:
        return "multipart/form-data; boundary=" + body[2 : body.index("\r\n")]
    if body.lstrip().startswith(("{", "[")):
        return "application/json"
    return _FORM if "=" in body else "text/plain"


def body_as_query(response: Response) -> str:
    """Return the query that the player appends to the URL of this request."""
    body, content_type = response.request_body or "", request_type(response)
    media_type = content_type.partition(";")[0]
    if media_type == _FORM:
        return _decode_uri(body)
    if media_type in ("application/json", "text/plain"):
        return _decode_uri(_encode_form(_json_values(body)))
    if media_type == "multipart/form-data":
        return _decode_uri(_encode_form({name: value.rstrip() for name, value in _MULTIPART_FIELD.findall(body)}))
    try:
        return "__wb_post_data=" + base64.b64encode(body.encode("latin-1")).decode()
    except UnicodeEncodeError:
        return "__wb_post_data="


def _json_values(body: str) -> dict[str, str]:
    """Flatten JSON to its innermost keys. A key that repeats is numbered, and an empty string is left out."""
    try:
        pending: list[tuple[str, Any]] = [("", json.loads(body))]
    except (ValueError, RecursionError):
        return {}
    values, seen = {}, Counter[str]()
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.items())
        elif isinstance(value, list):
            pending += [(name, item) for item in reversed(value)]
        elif value != "":
            seen[name] += 1
            key = name if seen[name] == 1 else f"{name}.{seen[name]}_"
            values[key] = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return values


def _encode_form(values: dict[str, str]) -> str:
    def encode(text: str) -> str:
        return quote_plus(text, errors="replace")

    return "&".join(f"{encode(name)}={encode(value)}" for name, value in values.items())


def _decode_uri(query: str) -> str:
    """The player drops a query that is not valid UTF-8."""
    if re.search(r"%(?![0-9A-Fa-f]{2})", query):
        return ""
    try:
        parts = _RESERVED_ESCAPE.split(query)
        decoded = "".join(part if index % 2 else unquote(part, errors="strict") for index, part in enumerate(parts))
    except UnicodeDecodeError:
        return ""
    if decoded.isascii() and "%25" not in query:
        return decoded
    # The player fails on a stored key that is not ASCII or has a bare `%`. It finds the escaped key by its parameters.
    return quote(query, safe=string.punctuation, errors="replace")
