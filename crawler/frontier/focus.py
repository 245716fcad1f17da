"""`order: focused`: how promising each link is for the crawl's topic."""

import math
import re
from dataclasses import replace
from functools import cache
from urllib.parse import unquote

from crawler import tree, urls
from crawler.config import Config
from crawler.model import Extraction, Fetched, Link
from crawler.rules import PageView
from crawler.rules.links import links_with_elements
from crawler.text import tokens
from crawler.text.content import content_of, plain_text
from crawler.tree import Element
from crawler.tree.inner_text import BLOCKS
from crawler.urls.patterns import UrlPattern

_ANCHOR, _ADDRESS, _SURROUNDINGS, _SOURCE = 1.0, 0.6, 0.4, 0.3
SEED_PROMISE = 10.0
_NEARBY_CHARACTERS = 200
# A page is half way to being about a word that makes up this share of its text.
_TELLING_SHARE = 0.004
_ON_EVERY_PAGE = re.compile("a|an|and|for|in|of|on|or|the|to|with|[的和与及在了]")


class Focus:
    def __init__(self, config: Config) -> None:
        self._config = config
        words = tokens.words(" ".join(config.topic))
        words = [word for word in words if not _ON_EVERY_PAGE.fullmatch(word)] or words
        self._words = list(dict.fromkeys(f" {' '.join(tokens.terms(word))} " for word in words))

    def _counts(self, text: str) -> tuple[list[int], int]:
        terms = tokens.terms(text)
        joined = f" {' '.join(terms)} "
        return [joined.count(word) for word in self._words], len(terms)

    def _mentions(self, text: str) -> float:
        """From 0 to 1. The first of the topic's words counts most."""
        return math.sqrt(sum(map(bool, self._counts(text)[0])) / len(self._words)) if text and self._words else 0

    def _relevance(self, fetched: Fetched) -> float:
        counts, length = self._counts(" ".join(plain_text(content_of(one.root).main) for one in fetched.captures))
        body = sum(count / (count + 1 + _TELLING_SHARE * length) for count in counts) / max(len(counts), 1)
        return 0.7 * body + 0.3 * self._mentions(fetched.title or "")

    def listed(self, link: Link) -> Link:
        """A URL from a sitemap has only itself to go by."""
        promise = _ADDRESS * self._mentions(unquote(urls.local_part(link.target)))
        return replace(link, score=promise, pattern=_pattern_of(link.target))

    def weigh(self, fetched: Fetched, reading: Extraction) -> Extraction:
        relevance, mentions = self._relevance(fetched), cache(self._mentions)
        said: dict[str, float] = {}
        for view in PageView.of(self._config, fetched):
            around = cache(_text_of_block)
            for element, link in links_with_elements(view):
                if not link.reason:
                    nearby = _nearby(around(_block_of(element)), link.text)
                    score = _ANCHOR * mentions(link.text) + _SURROUNDINGS * mentions(nearby)
                    said[link.target] = max(score, said.get(link.target, 0))

        def weighed(link: Link) -> Link:
            link = self.listed(link)
            return replace(link, score=(link.score or 0) + said.get(link.target, 0) + _SOURCE * relevance)

        links = tuple(link if link.reason else weighed(link) for link in reading.links)
        return replace(reading, links=links, relevance=relevance)


def _block_of(element: Element) -> Element:
    return next((above for above in element.iterancestors() if above.tag in BLOCKS), element)


def _text_of_block(block: Element) -> str:
    return tree.text_of(block)[:5000]


def _nearby(text: str, anchor: str) -> str:
    at = text.find(anchor)
    return text[max(at - _NEARBY_CHARACTERS, 0) : at + len(anchor) + _NEARBY_CHARACTERS] if at >= 0 else ""


def _pattern_of(url: str) -> str:
    """Return `/docs/mail` for `/docs/mail-2.parser.html`. Pages with one pattern tend to be equally relevant."""
    return UrlPattern.of(url).without_values().with_first_word().local_part[:120]
