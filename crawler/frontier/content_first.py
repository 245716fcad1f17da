"""`order: content`: breadth first, except that pages which are unlikely to hold new content go last.

A link's score is 0, or else a penalty. The queue subtracts the page's depth from it, and takes the highest result.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import lru_cache

from cachetools import LRUCache

from crawler import tree, urls
from crawler.config import Config
from crawler.frontier.series_traps import MAX_COMPARED_BYTES
from crawler.frontier.utility_pages import utility_pattern
from crawler.model import DEFERRED_SCORE, Extraction, Fetched, Link
from crawler.urls import reasons
from crawler.urls.patterns import UrlPattern

_UTILITY_SCORE = 2 * DEFERRED_SCORE
# This is less than one level of depth, so it only changes the order within a level.
_NAVIGATION_SCORE = -0.5
# One page of a site, such as an API reference, may have hundreds of hash routes. They go two levels later.
_INNER_ROUTE_SCORE = -2.5
_NAVIGATION_TAGS = ("nav", "header", "footer", "aside")
# A pattern is judged by its first pages. It is deferred if none of them has much text that earlier pages lacked.
_SAMPLED_PAGES = 4
_MIN_NEW_CHARACTERS = 100
_MIN_NEW_SHARE = 0.1
_MAX_PATTERNS = 5000
_MAX_SEEN_LINES = 50_000


@dataclass
class _Sample:
    pages: int = 0
    has_new_text: bool = False

    @property
    def is_low_yield(self) -> bool:
        return self.pages >= _SAMPLED_PAGES and not self.has_new_text


class ContentScorer:
    """Scores a link by what its own page shows, so it can run in any process."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._seed_documents = {urls.without_fragment(seed.url) for seed in config.seeds if seed.url}

    def score_by_url(self, link: Link) -> Link:
        """Score a link from a sitemap. Its cost of 0 does not mean that it leads to the next page of a list."""
        scored = self._scored(replace(link, cost=1), urls.origin(link.target) + "/", 0)
        return replace(scored, cost=link.cost)

    def score_page(self, fetched: Fetched, extraction: Extraction) -> Extraction:
        in_navigation = _navigation_link_texts(fetched)
        links = (
            self._scored(link, fetched.final_url, _NAVIGATION_SCORE if link.text in in_navigation else 0)
            for link in extraction.links
        )
        return replace(extraction, links=tuple(links))

    def _scored(self, link: Link, source: str, score: float) -> Link:
        if link.reason:
            return link
        if not _is_asked_for(self._config, link):
            if pattern := utility_pattern(link.target, link.text, source):
                skip_reason = reasons.UTILITY_PAGE if self._config.scope.skip_utility_pages else None
                return replace(link, score=_UTILITY_SCORE, pattern=pattern, skip_reason=link.skip_reason or skip_reason)
            if self._is_route_of_other_document(link.target):
                score = _INNER_ROUTE_SCORE
        return link.scored(score, _site_and_glob(link.target)[1])

    def _is_route_of_other_document(self, url: str) -> bool:
        """Whether this is a hash route of a document that is neither a seed nor the site's front page."""
        document, hash_sign, _ = urls.split_anchor(url)[0].partition("#")
        return bool(hash_sign) and document not in self._seed_documents and urls.local_part(document) != "/"


class PatternSampler:
    """Learns from the first pages of each URL pattern whether the pattern yields anything new."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._samples: LRUCache[tuple[str, str], _Sample] = LRUCache(_MAX_PATTERNS)
        self._low_yield_patterns: set[str] = set()
        self._seen_lines: set[int] = set()
        self._lines_by_age: deque[int] = deque()

    def needs_text_of(self, url: str) -> bool:
        sample = self._samples.get(_site_and_glob(url))
        return sample is None or not (sample.has_new_text or sample.is_low_yield)

    def learn_from(self, url: str, lines: list[str] | None, *, has_records: bool) -> str | None:
        """Return the page's URL pattern if this page has just shown that the pattern yields nothing new.

        `lines` are those of `comparable_lines`.
        """
        if not self.needs_text_of(url):
            return None
        site, pattern = _site_and_glob(url)
        sample = self._samples.setdefault((site, pattern), _Sample())
        sample.pages += 1
        sample.has_new_text = has_records or lines is None or self._has_new_text(lines)
        if not sample.is_low_yield:
            return None
        self._low_yield_patterns.add(pattern)
        return pattern

    def _has_new_text(self, lines: list[str]) -> bool:
        new = 0
        for line in lines:
            if (key := hash(line)) not in self._seen_lines:
                self._seen_lines.add(key)
                self._lines_by_age.append(key)
                new += len(line)
        while len(self._lines_by_age) > _MAX_SEEN_LINES:
            self._seen_lines.remove(self._lines_by_age.popleft())
        return new >= min(_MIN_NEW_CHARACTERS, _MIN_NEW_SHARE * sum(map(len, lines)))

    def defer_low_yield_links(self, extraction: Extraction) -> Extraction:
        """Call this after `ContentScorer.score_page`."""

        def checked(link: Link) -> Link:
            if link.pattern not in self._low_yield_patterns or link.score == _UTILITY_SCORE:
                return link
            sample = self._samples.get(_site_and_glob(link.target))
            is_deferred = sample and sample.is_low_yield and not _is_asked_for(self._config, link)
            return replace(link, score=DEFERRED_SCORE) if is_deferred else link

        return replace(extraction, links=tuple(map(checked, extraction.links)))


def comparable_lines(fetched: Fetched) -> list[str] | None:
    """Return None for a file, a large page or one with several captures. Those always count as new."""
    if len(fetched.captures) != 1 or len(fetched.captures[0].xml) > MAX_COMPARED_BYTES:
        return None
    return fetched.captures[0].lines


def _is_asked_for(config: Config, link: Link) -> bool:
    """Whether the config's rules show that the user wants this page, whatever it looks like."""
    is_matched = any(rule.match for rule in config.rules_for(link.target))
    is_next_page = link.cost == 0
    return is_matched or is_next_page or bool(link.carried)


def content_scorer_for(config: Config) -> ContentScorer | None:
    """`scope.skip_utility_pages` needs the scorer too, whatever the order."""
    return ContentScorer(config) if config.order == "content" or config.scope.skip_utility_pages else None


@lru_cache(maxsize=8192)
def _site_and_glob(url: str) -> tuple[str, str]:
    pattern = UrlPattern.of(url).without_ids().with_any_values()
    return pattern.site, pattern.local_part


def _navigation_link_texts(fetched: Fetched) -> set[str]:
    """Return the texts of the links that stand in the page's menus, header, footer or sidebar."""
    if not fetched.captures:
        return set()
    root = fetched.captures[0].root
    inside = {link for part in root.iter(*_NAVIGATION_TAGS) for link in part.iter("a")}
    # An article's own header holds its title, which is a link to content.
    inside -= {link for article in root.iter("article") for link in article.iter("a")}
    return {tree.text_of(link) for link in inside} - {""}
