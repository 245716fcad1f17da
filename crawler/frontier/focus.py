"""`order: focused`: scoring pages and links by how well they match the crawl's topic."""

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
from crawler.tree.inner_text import BLOCK_TAGS
from crawler.urls.patterns import UrlPattern

# A link's score adds up its own text, its URL, the text around it, and the relevance of the page that it is on.
_ANCHOR_WEIGHT, _URL_WEIGHT, _CONTEXT_WEIGHT, _SOURCE_WEIGHT = 1.0, 0.6, 0.4, 0.3
SEED_SCORE = 10.0
_NEARBY_CHARACTERS = 200
# A topic word that makes up this share of a page's text gives about half of its greatest relevance.
_HALF_RELEVANT_SHARE = 0.004
_STOP_WORDS = re.compile("a|an|and|for|in|of|on|or|the|to|with|[的和与及在了]")


class TopicScorer:
    def __init__(self, config: Config) -> None:
        self._config = config
        words = tokens.words(" ".join(config.topic))
        words = [word for word in words if not _STOP_WORDS.fullmatch(word)] or words
        self._words = list(dict.fromkeys(f" {' '.join(tokens.terms(word))} " for word in words))

    def _counts(self, text: str) -> tuple[list[int], int]:
        """Return how often the text has each word of the topic, and its length in terms."""
        terms = tokens.terms(text)
        joined = f" {' '.join(terms)} "
        return [joined.count(word) for word in self._words], len(terms)

    def _topic_coverage(self, text: str) -> float:
        """From 0 to 1: how many of the topic's words the text has. The first word found adds the most."""
        return math.sqrt(sum(map(bool, self._counts(text)[0])) / len(self._words)) if text and self._words else 0

    def _relevance(self, fetched: Fetched) -> float:
        counts, length = self._counts(
            " ".join(plain_text(content_of(capture.root).main) for capture in fetched.captures)
        )
        body = sum(count / (count + 1 + _HALF_RELEVANT_SHARE * length) for count in counts) / max(len(counts), 1)
        return 0.7 * body + 0.3 * self._topic_coverage(fetched.title or "")

    def score_by_url(self, link: Link) -> Link:
        """Score a link by its URL alone, which is all that a sitemap gives."""
        score = _URL_WEIGHT * self._topic_coverage(unquote(urls.local_part(link.target)))
        return replace(link, score=score, pattern=_pattern_of(link.target))

    def score_page(self, fetched: Fetched, extraction: Extraction) -> Extraction:
        relevance, coverage = self._relevance(fetched), cache(self._topic_coverage)
        text_scores: dict[str, float] = {}
        for view in PageView.of(self._config, fetched):
            block_text = cache(_text_of_block)
            for element, link in links_with_elements(view):
                if not link.reason:
                    nearby = _text_around(block_text(_block_of(element)), link.text)
                    score = _ANCHOR_WEIGHT * coverage(link.text) + _CONTEXT_WEIGHT * coverage(nearby)
                    text_scores[link.target] = max(score, text_scores.get(link.target, 0))

        def scored(link: Link) -> Link:
            link = self.score_by_url(link)
            return replace(link, score=(link.score or 0) + text_scores.get(link.target, 0) + _SOURCE_WEIGHT * relevance)

        links = tuple(link if link.reason else scored(link) for link in extraction.links)
        return replace(extraction, links=links, relevance=relevance)


def _block_of(element: Element) -> Element:
    return next((ancestor for ancestor in element.iterancestors() if ancestor.tag in BLOCK_TAGS), element)


def _text_of_block(block: Element) -> str:
    return tree.text_of(block)[:5000]


def _text_around(text: str, anchor: str) -> str:
    at = text.find(anchor)
    return text[max(at - _NEARBY_CHARACTERS, 0) : at + len(anchor) + _NEARBY_CHARACTERS] if at >= 0 else ""


def _pattern_of(url: str) -> str:
    """Return `/docs/mail` for `/docs/mail-2.parser.html`. Pages with one pattern tend to be equally relevant."""
    return UrlPattern.of(url).without_values().with_first_word().local_part[:120]
