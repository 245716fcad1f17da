"""URLs: resolved as a browser does, and reduced to the identity of the page that they name."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

import ada_url

from crawler.mime.charsets import codec_for
from crawler.urls.globs import any_glob

# fmt: off
TRACKING_PARAMS = (
    "utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "fbclid", "msclkid", "yclid", "twclid", "igshid",
    "mc_cid", "mc_eid", "_ga", "_gl", "_hsenc", "_hsmi", "mkt_tok", "spm", "spm_id_from", "bd_vid",
    "vd_source", "hmsr", "hmpl", "hmcu", "hmkw", "hmci",
    "jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid",
)
# fmt: on
# These names also label content, such as a conference session: only a token-like value marks a login.
_SESSION_PAIR = re.compile(r"(?i)(sid|sessid|session_?id)=[0-9a-z]{24,}")
_PATH_SESSION = re.compile(r"(?i);jsessionid=[^/?#;]*")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_USERINFO = re.compile(r"^(https?://)[^/]*@")
_ASCII = "".join(map(chr, range(128)))


def resolve(reference: str, base: str | None = None, charset: str = "utf-8") -> str | None:
    """The absolute form of `reference`, or None if a browser could not parse it."""
    if not reference.isascii():
        reference = _encode_query(reference, charset)
    try:
        return ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None


def _encode_query(reference: str, charset: str) -> str:
    """Browsers send a query in the page's own encoding, and all else in UTF-8."""
    codec = codec_for(charset)
    if codec is None or codec.startswith("utf-"):
        return reference
    rest, hash_mark, fragment = reference.partition("#")
    path, question_mark, query = rest.partition("?")

    def escape(character: str) -> str:
        try:
            return quote(character, safe=_ASCII) if character.isascii() else quote(character.encode(codec))
        except UnicodeEncodeError:
            return f"%26%23{ord(character)}%3B"

    return path + question_mark + "".join(map(escape, query)) + hash_mark + fragment


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def split_anchor(url: str) -> tuple[str, str]:
    """Split into the page, with its hash route if any, and the anchor within that page."""
    page, _, fragment = url.partition("#")
    if fragment.startswith(("/", "!")):
        route, _, anchor = fragment.partition("#")
        return f"{page}#{route}", anchor
    return page, fragment


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def equal_after_unescaping(one: str, other: str) -> bool:
    """Chromium escapes a few characters, such as `|`, that the URL standard leaves alone."""
    return unquote(one, "latin-1") == unquote(other, "latin-1")


def without_credentials(url: str) -> str:
    return _USERINFO.sub(r"\1", url)


def origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def hostname(url: str) -> str:
    return urlsplit(url).hostname or ""


def site(url: str) -> str:
    """Host and port without `www.`: the unit of scope and of politeness."""
    return url.split("/", 3)[2].rpartition("@")[2].removeprefix("www.")


def local_part(url: str) -> str:
    """Path, query and hash route."""
    return url[len(origin(url)) :]


def readable(url: str) -> str:
    """The URL with its UTF-8 letters spelled out, for display."""

    def spell(match: re.Match[str]) -> str:
        text = unquote(match[0])
        return text if text.isprintable() and "\ufffd" not in text else match[0]

    return re.sub(r"(?:%[89A-Fa-f][0-9A-Fa-f])+", spell, url)


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


class Identity:
    """Decides which URLs are the same page."""

    def __init__(self, drop: Iterable[str] = (), keep: Iterable[str] = (), merge_www: bool = True) -> None:
        self._is_dropped = any_glob((*TRACKING_PARAMS, *drop), ignore_case=True)
        self._is_kept = any_glob(keep, ignore_case=True)
        self._merge_www = merge_www
        self.clean = lru_cache(maxsize=8192)(self._clean)
        self.key = lru_cache(maxsize=8192)(self._key)

    def _clean(self, url: str) -> str:
        """The URL that a page is listed under: no anchor, credentials, or tracking parameters."""
        rest, hash_mark, route = split_anchor(without_credentials(url))[0].partition("#")
        path, _, query = rest.partition("?")
        if not self._is_kept("jsessionid"):
            path = _PATH_SESSION.sub("", path)
        query = "&".join(pair for pair in query.split("&") if not self._is_noise(pair))
        return path + (f"?{query}" if query else "") + hash_mark + route

    def _is_noise(self, pair: str) -> bool:
        name = pair.partition("=")[0]
        return bool(self._is_dropped(name) or _SESSION_PAIR.fullmatch(pair)) and not self._is_kept(name)

    def _key(self, url: str) -> str:
        """Equal for two URLs exactly when they are one page."""
        url = _ESCAPE.sub(_normal_escape, self.clean(url))
        return url.partition("://")[2].removeprefix("www.") if self._merge_www else url
