"""Tells a session id in a page's links from the id of a story, when the parameter has a name such as `sid`."""

import re
from collections import Counter

from crawler import tree, urls
from crawler.model import Fetched
from crawler.urls.identity import SESSION_PAIR, Identity

_FRONT_PAGE = re.compile(r"/((index|default)\.\w+)?")
_MIN_PATHS = 3


class SessionIdDetector:
    """A site adds a session to its links wherever they lead. An id has other values in other links, or is in few."""

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._proven_names: set[tuple[str, str]] = set()
        self._seen_as_id: set[tuple[str, str]] = set()

    def sessions_in(self, fetched: Fetched) -> set[str]:
        """Return each `name=value` in the page's links that is a session."""
        captures = [capture for capture in fetched.captures if _may_have_session(capture.xml)]
        if not captures:
            return set()
        page_url, site = fetched.final_url, urls.site(fetched.final_url)
        requested = _pairs(fetched.redirects[0] if fetched.redirects else page_url)
        links = {self._identity.clean(url) for capture in captures for url in _own_links(capture.root, page_url)}
        own_pairs = _pairs(self._identity.clean(page_url))
        in_links = {pair for url in links for pair in _pairs(url) if SESSION_PAIR.fullmatch(pair)}
        value_counts = Counter(pair.partition("=")[0] for pair in in_links)
        sessions = set()
        for pair in {*in_links, *filter(SESSION_PAIR.fullmatch, own_pairs)}:
            name = pair.partition("=")[0]
            if self._identity.keeps(name):
                continue
            if value_counts[name] > 1:
                self._seen_as_id.add((site, name))
                continue
            # A story's page links to its own comments and print view, so the requested URL's pair proves nothing.
            if (site, name) not in self._seen_as_id and pair not in requested and _is_site_wide(pair, links):
                self._proven_names.add((site, name))
            if (site, name) in self._proven_names:
                sessions.add(pair)
        return sessions


def _may_have_session(xml: bytes) -> bool:
    lowered = xml.lower()
    return any(name in lowered for name in (b"sid=", b"sessionid=", b"session_id="))


def _pairs(url: str) -> list[str]:
    return urls.without_fragment(url).partition("?")[2].split("&")


def _own_links(root: tree.Element, page_url: str) -> list[str]:
    references = (element.get("href", "").strip() for element in root.iter("a", "area"))
    base = root.get("_base") or page_url
    resolved = (urls.resolve(reference, base) for reference in references if reference and reference[0] != "#")
    return [url for url in resolved if url and urls.is_web(url) and urls.site(url) == urls.site(page_url)]


def _is_site_wide(pair: str, links: set[str]) -> bool:
    with_pair = [url for url in links if pair in _pairs(url)]
    if len(with_pair) < 2 or 2 * len(with_pair) <= len(links):
        return False
    paths = {urls.local_part(url).partition("?")[0] for url in with_pair}
    if len(paths) >= _MIN_PATHS or (len(paths) > 1 and len(with_pair) == len(links)):
        return True
    # The front page needs no id.
    return any(_FRONT_PAGE.fullmatch(urls.local_part(url).removesuffix(f"?{pair}")) for url in with_pair)
