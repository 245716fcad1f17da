"""Functions that resolve a URL as a browser does, and that take it apart."""

import re
from urllib.parse import unquote, urlsplit

import ada_url

from crawler.urls.query_encoding import encode_query

_USERINFO = re.compile(r"^(https?://)[^/]*@")


def resolve(reference: str, base: str | None = None, charset: str = "utf-8") -> str | None:
    """Return the absolute form of `reference`, or None if a browser could not parse it."""
    if not reference.isascii():
        reference = encode_query(reference, charset)
    try:
        return ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def split_anchor(url: str) -> tuple[str, str]:
    """Split a URL into the page and the anchor within it. A hash route, such as `#/cart`, is part of the page."""
    page, _, fragment = url.partition("#")
    if fragment.startswith(("/", "!")):
        route, _, anchor = fragment.partition("#")
        return f"{page}#{route}", anchor
    return page, fragment


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def equal_after_unescaping(url: str, other: str) -> bool:
    """Compare two URLs without their escapes.

    Chromium escapes a few characters, such as `|`, that the URL standard leaves alone.
    """
    return unquote(url, "latin-1") == unquote(other, "latin-1")


def without_credentials(url: str) -> str:
    return _USERINFO.sub(r"\1", url)


def origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def hostname(url: str) -> str:
    return urlsplit(url).hostname or ""


def host_and_port(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def site(url: str) -> str:
    """Return the host and the port, without `www.`. Scope and politeness apply to each site."""
    return url.split("/", 3)[2].rpartition("@")[2].removeprefix("www.")


def local_part(url: str) -> str:
    """Return what follows the origin: the path, the query and the hash route."""
    return url[len(origin(url)) :]


def readable(url: str) -> str:
    """Return the URL for display, with its percent-encoded UTF-8 letters decoded."""

    def decode(match: re.Match[str]) -> str:
        text = unquote(match[0])
        return text if text.isprintable() and "\ufffd" not in text else match[0]

    return re.sub(r"(?:%[89A-Fa-f][0-9A-Fa-f])+", decode, url)
