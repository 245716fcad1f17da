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
# Version 2 adds these.
_NEWER_TRACKING_PARAMS = (
    "srsltid", "gad_source", "gad_campaignid", "ttclid", "mtm_*", "pk_campaign", "pk_kwd", "pk_keyword", "pk_source",
    "pk_medium", "pk_content", "pk_cid", "piwik_*", "matomo_*", "hsa_*", "__hstc", "__hssc", "__hsfp", "hsctatracking",
    "li_fat_id", "epik", "rdt_cid", "sccid", "igsh", "mibextid", "ysclid", "_openstat", "irclickid", "cjevent",
    "s_kwcid", "ef_id", "_kx", "vero_id", "vero_conv", "oly_anon_id", "oly_enc_id", "ck_subscriber_id",
    "_branch_match_id", "_bhlid",
)
# fmt: on
# An archive keeps the version that it was made with. Any change to which URLs are one page needs a new version.
LATEST_VERSION = 2
# A secret or a session id is replaced with this before its page is stored. It is a valid XML name, because a password
# may also be the name of an element in a capture.
MASK = "redacted"
# Sites also use these names for the id of a story or of a conference session. Version 1 drops every such pair whose
# value looks like a token. Version 2 drops only those that were masked, which needs evidence from a page.
SESSION_PAIR = re.compile(r"(?i)(sid|sessid|session_?id)=[0-9a-z]{24,}")
MASKED_SESSION_PAIR = re.compile(rf"(?i)\b(sid|sessid|session_?id)={MASK}(?![\w-])")
_PATH_SESSION = re.compile(r"(?i);jsessionid=[^/?#;]*")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
is_tracking_parameter = any_glob((*TRACKING_PARAMS, *_NEWER_TRACKING_PARAMS), ignore_case=True)


def _normal_escape(match: re.Match[str]) -> str:
    """Decode an escape that is not needed, and write any other in upper case."""
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


class Identity:
    """Decides which URLs are the same page.

    `drop` and `keep` are wildcard patterns for the names of query parameters. `keep` wins over `drop` and over the
    built-in list. With `merge_www`, neither the scheme nor `www.` makes a difference.
    """

    def __init__(
        self, drop: Iterable[str] = (), keep: Iterable[str] = (), merge_www: bool = True, version: int = LATEST_VERSION
    ) -> None:
        newer = _NEWER_TRACKING_PARAMS if version > 1 else ()
        self.needs_session_evidence = version > 1
        self._session_pair = MASKED_SESSION_PAIR if self.needs_session_evidence else SESSION_PAIR
        self._is_dropped = any_glob((*TRACKING_PARAMS, *newer, *drop), ignore_case=True)
        self.keeps = any_glob(keep, ignore_case=True)
        self._merge_www = merge_www
        self.clean = lru_cache(maxsize=8192)(self._clean)
        self.key = lru_cache(maxsize=8192)(self._key)

    def _clean(self, url: str) -> str:
        """Return the URL that a page is listed under, which has no anchor, credentials or tracking parameters."""
        rest, hash_mark, route = split_anchor(without_credentials(url))[0].partition("#")
        path, _, query = rest.partition("?")
        if not self.keeps("jsessionid"):
            path = _PATH_SESSION.sub("", path)
        query = "&".join(pair for pair in query.split("&") if not self._should_drop(pair))
        return path + (f"?{query}" if query else "") + hash_mark + route

    def _should_drop(self, pair: str) -> bool:
        name = pair.partition("=")[0]
        return bool(self._is_dropped(name) or self._session_pair.fullmatch(pair)) and not self.keeps(name)

    def _key(self, url: str) -> str:
        """Return a text that is equal for two URLs exactly when they are the same page."""
        url = _ESCAPE.sub(_normal_escape, self.clean(url))
        if self._merge_www:
            return url.partition("://")[2].removeprefix("www.")
        return url
