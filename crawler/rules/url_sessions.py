"""Tells a session id in a page's links from the id of a story, when the parameter has a name such as `sid`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from crawler import tree, urls
from crawler.model import Fetched
from crawler.urls.identity import SESSION_PAIR, Identity

_FRONT_PAGE = re.compile(r"/((index|default)\.\w+)?")
_MIN_PATHS = 3
# Every page is searched for these. A pattern that starts with one fixed character is several times faster.
_NAMES_IN_XML = [re.compile(start + rb"(?i:sid|sessid|session_?id)=") for start in (rb"\?", b";")]
# A cookie such as `last_viewed_sid` holds the id of what a page showed.
_COOKIE_NAME = re.compile(r"(?i)^(?!.*(last|recent|view)).*(sess|sid$)")


class SessionIdDetector:
    """A site adds a session to its links wherever they lead, and often sets it as a cookie too.

    An id has other values in other links, or is in few links.
    """

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._proven_names: set[tuple[str, str]] = set()
        self._seen_as_id: set[tuple[str, str]] = set()

    def sessions_in(self, fetched: Fetched, cookies: Iterable[Mapping[str, Any]]) -> set[str]:
        """Return each `name=value` in the page's links that is a session."""
        if not may_have_session(fetched):
            return set()
        session_cookies = {cookie["value"] for cookie in cookies if _COOKIE_NAME.search(cookie["name"])}
        page_url, site = fetched.final_url, urls.site(fetched.final_url)
        requested = _pairs(fetched.redirects[0] if fetched.redirects else page_url)
        links = {
            self._identity.clean(url) for capture in fetched.captures for url in _own_links(capture.root, page_url)
        }
        own_pairs = _pairs(self._identity.clean(page_url))
        pairs = {pair for url in links for pair in _pairs(url) if SESSION_PAIR.fullmatch(pair)}
        pairs.update(filter(SESSION_PAIR.fullmatch, own_pairs))
        pairs_by_name = defaultdict(set)
        for pair in pairs:
            pairs_by_name[pair.partition("=")[0]].add(pair)
        counts = Counter(pair for url in links for pair in _pairs(url))
        sessions = set()
        for name, named in pairs_by_name.items():
            if self._identity.keeps(name):
                continue
            in_cookie = {pair for pair in named if pair.partition("=")[2] in session_cookies}
            site_wide = {pair for pair in named if 2 * counts[pair] > len(links) and _is_site_wide(pair, links)}
            if not in_cookie and not site_wide and sum(pair in counts for pair in named) > 1:
                self._seen_as_id.add((site, name))
                continue
            # A story's page links to its own comments and print view, so the requested URL's pair proves nothing.
            if in_cookie or (site_wide.difference(requested) and (site, name) not in self._seen_as_id):
                self._proven_names.add((site, name))
            if (site, name) in self._proven_names:
                sessions |= named
        return sessions


def may_have_session(fetched: Fetched) -> bool:
    return any(name.search(capture.xml) for capture in fetched.captures for name in _NAMES_IN_XML)


def _pairs(url: str) -> list[str]:
    return urls.without_fragment(url).partition("?")[2].split("&")


def _own_links(root: tree.Element, page_url: str) -> list[str]:
    references = (element.get("href", "").strip() for element in root.iter("a", "area"))
    base = root.get("_base") or page_url
    resolved = (urls.resolve(reference, base) for reference in references if reference and reference[0] != "#")
    return [url for url in resolved if url and urls.is_web(url) and urls.site(url) == urls.site(page_url)]


def _is_site_wide(pair: str, links: set[str]) -> bool:
    with_pair = [url for url in links if pair in _pairs(url)]
    if len(with_pair) < 2:
        return False
    paths = {urls.local_part(url).partition("?")[0] for url in with_pair}
    if len(paths) >= _MIN_PATHS or len(with_pair) == len(links):
        return True
    # The front page needs no id.
    return any(_FRONT_PAGE.fullmatch(urls.local_part(url).removesuffix(f"?{pair}")) for url in with_pair)
