"""Finds a page's headline: the heading that agrees best with the titles that the page declares."""

import re
from urllib.parse import urljoin

from crawler.text.blocks import Block, Box
from crawler.text.declared import Declarations
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS

_TITLE_SEPARATOR = re.compile(
    r"\s+[-–—·•»:/]{1,2}\s+|\s*[|｜]\s*|(?<=[\u3400-\u9fff？！”）》])(?:_|-+|—+)|_(?=[A-Za-z0-9]{0,12}[\u3400-\u9fff])"
)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_SCORE_BY_TAG = {"h1": 1.0, "h2": 0.3, "h3": 0.2}
# Many sites, above all Chinese ones, put their headline in a `div` that only its class marks.
_HEADLINE_CLASS = re.compile(r"(?i)tit(?:le)?\b|headline|(?:sku|product|goods|item)[-_]?name")
_SCORE_IF_NAMED = 0.2
_MIN_SCORE = 0.75
_MAX_LENGTH = 300


def headline_of(root: Element, blocks: list[Block], declared: Declarations) -> tuple[str | None, Block | None]:
    """Return the headline and the block that shows it. If no block does, the headline comes from the title."""
    written = [
        *declared.of_work("headline")[:1],
        *declared.meta("og:title", "twitter:title")[:2],
        root.get("_title", ""),
    ]
    site_names = [words_of(name) for name in declared.meta("og:site_name", "application-name")]
    site_names += _home_links(root, blocks)
    titles = [_without_site_name(title[: 2 * _MAX_LENGTH], site_names) for title in written if title]
    title_words = [words_of(title) for title in (*titles, *written) if title]
    site_names += [words_of(_TITLE_SEPARATOR.split(title)[-1]) for title in written if _TITLE_SEPARATOR.search(title)]
    best, best_score = None, _MIN_SCORE
    for position, block in enumerate(blocks):
        if len(block.text) > _MAX_LENGTH or block.is_code or block.cells or not (words := words_of(block.text)):
            continue
        agreement = max((2 * len(words & title) / (len(words) + len(title)) for title in title_words), default=0)
        score = _markup_score(block.box) + agreement - 0.2 * position / len(blocks)
        if score > best_score:
            score -= _penalty(block) + 0.8 * (words in site_names and agreement < 1)
            if score > best_score:
                best, best_score = block, score
    if best is None:
        return next(iter(titles), None), None
    if best.box.tag == "h1":
        return " ".join(block.text for block in blocks if block.box is best.box)[: 2 * _MAX_LENGTH], best
    return best.text, best


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def _home_links(root: Element, blocks: list[Block]) -> list[frozenset[str]]:
    """Return the words of the headings that lead from this page to the home page. They name the site."""
    address = root.get("_base", "")
    home = urljoin(address, "/")
    return [
        words_of(block.text)
        for block in blocks
        if block.box.tag in HEADING_TAGS and address != home
        if all(style.href == home for text, style in block.runs if text.strip())
    ]


def _without_site_name(title: str, site_names: list[frozenset[str]]) -> str:
    parts = [part for part in _TITLE_SEPARATOR.split(title) if part and words_of(part) not in site_names] or [title]
    longest = max(parts, key=len)
    return parts[0] if 3 * len(parts[0]) > len(longest) else longest


def _markup_score(box: Box) -> float:
    tag = box.parent.tag if box.parent and box.parent.tag in _SCORE_BY_TAG else box.tag
    is_named = _HEADLINE_CLASS.search(box.element.get("class", ""))
    return _SCORE_BY_TAG.get(tag, _SCORE_IF_NAMED if is_named else 0)


def _penalty(block: Block) -> float:
    """Return how much a block looks like a logo, or like part of a menu or a dialog."""
    box: Box | None = block.box
    for _ in range(12):
        if box is None or box.tag in ("main", "article", "body"):
            break
        names = f"{box.element.get('class', '')} {box.element.get('id', '')}"
        is_overlay = box.element.get("_consent") is not None or box.element.get("role") == "dialog"
        if (
            is_overlay
            or box.tag in ("nav", "footer", "dialog")
            or re.search(r"(?i)logo\b|site-?title|breadcrumb|modal\b", names)
        ):
            return 0.6
        box = box.parent
    return 0.15 if block.link_weight else 0
