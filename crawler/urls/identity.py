"""Decides which URLs name the same page, so that each page is fetched once."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crawler.urls.globs import any_glob
from crawler.urls.syntax import split_anchor, without_credentials

# fmt: off
TRACKING_PARAMS = (
    "utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "fbclid", "msclkid", "yclid", "twclid", "igshid",
    "mc_cid", "mc_eid", "_ga", "_gl", "_hsenc", "_hsmi", "mkt_tok", "spm", "spm_id_from", "bd_vid",
    "vd_source", "hmsr", "hmpl", "hmcu", "hmkw", "hmci",
    "jsessionid", "phpsessid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid",
)
# fmt: on
# Sites also use these names for content, such as a conference session. So the parameter counts as a session id only if
# its value looks like a token.
_SESSION_PAIR = re.compile(r"(?i)(sid|sessid|session_?id)=[0-9a-z]{24,}")
_PATH_SESSION = re.compile(r"(?i);jsessionid=[^/?#;]*")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")


def _normal_escape(match: re.Match[str]) -> str:
    """Decode an escape that is not needed, and write any other in upper case."""
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


class Identity:
    """Decides which URLs are the same page.

    `drop` and `keep` are wildcard patterns for the names of query parameters. `keep` wins over `drop` and over the
    built-in list. With `merge_www`, neither the scheme nor `www.` makes a difference.
    """

    def __init__(self, drop: Iterable[str] = (), keep: Iterable[str] = (), merge_www: bool = True) -> None:
        self._is_dropped = any_glob((*TRACKING_PARAMS, *drop), ignore_case=True)
        self._is_kept = any_glob(keep, ignore_case=True)
        self._merge_www = merge_www
        self.clean = lru_cache(maxsize=8192)(self._clean)
        self.key = lru_cache(maxsize=8192)(self._key)

    def _clean(self, url: str) -> str:
        """Return the URL that a page is listed under, which has no anchor, credentials or tracking parameters."""
        rest, hash_mark, route = split_anchor(without_credentials(url))[0].partition("#")
        path, _, query = rest.partition("?")
        if not self._is_kept("jsessionid"):
            path = _PATH_SESSION.sub("", path)
        query = "&".join(pair for pair in query.split("&") if not self._should_drop(pair))
        return path + (f"?{query}" if query else "") + hash_mark + route

    def _should_drop(self, pair: str) -> bool:
        name = pair.partition("=")[0]
        return bool(self._is_dropped(name) or _SESSION_PAIR.fullmatch(pair)) and not self._is_kept(name)

    def _key(self, url: str) -> str:
        """Return a text that is equal for two URLs exactly when they are the same page."""
        url = _ESCAPE.sub(_normal_escape, self.clean(url))
        if self._merge_www:
            return url.partition("://")[2].removeprefix("www.")
        return url
