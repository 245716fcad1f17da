"""A first guess at the main content: the box with the most prose, without the boilerplate inside it.

Prose is text in long blocks that have few links. `blocks.py` explains boxes, blocks and their weights.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from crawler.text.blocks import Block, Box, is_hidden
from crawler.text.boilerplate import PagePart, is_declared_body, is_stock_phrase, part_of
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS

# Only the weight of a block above the first number counts as prose. An article needs the second number of prose.
_MIN_PARAGRAPH_WEIGHT = 30
_MIN_ARTICLE_WEIGHT = 250
_MAX_PARAGRAPH_SCORE = 5000
# The scores of several children are multiplied by this. So a box beats its best child only if the others add enough.
_CHILDREN_FACTOR = 0.8
# The score of a box is multiplied by these factors when the best box is chosen.
_PART_FACTORS = {PagePart.CONTENT: 1.0, PagePart.SECONDARY: 0.6, PagePart.COMMENTS: 0.1, PagePart.BOILERPLATE: 0.25}
_DECLARED_BODY_FACTOR = 1.5
_HIDDEN_FACTOR = 0.3
# These elements are parts of a text, such as lists and tables. They pass their whole score to their parent.
_TEXT_TAGS = frozenset({"ul", "ol", "li", "dl", "dd", "dt", "table", "tr", "td", "th", "blockquote", "p", "pre"})
_DOCUMENT_URL = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|wps|et|ofd|txt|zip|rar)$", re.IGNORECASE)
_POST_ID = re.compile(r"((?:\w{0,12}[-_])?(?:p|pid|post|reply|floor|answer|message|msg)[-_]?)\d+", re.IGNORECASE)
_PRICE = re.compile(r"^\D{0,12}(?:[¥￥$€£]\s?\d[\d.,]*|\d[\d.,]*\s?[万]?[元€])\D{0,8}$")


@dataclass(frozen=True)
class Outline:
    """What the rules say about a page.

    `article` is the text of the box `body`, and `page` is all text that is not boilerplate. `main` is the first for a
    page that `is_article`, and most of the second for other pages. `parts` has a value for each box, by its number.
    """

    heading: Block | None
    body: Box
    article: list[Block]
    page: list[Block]
    main: list[Block]
    is_article: bool
    parts: list[PagePart]


def outline_of(root: Element, boxes: list[Box], blocks: list[Block]) -> Outline:
    return _OutlineFinder(root, boxes, blocks).outline()


def prices_after(heading: Block | None, blocks: list[Block]) -> list[Block]:
    """Return the prices that closely follow the headline, as they do on a product's page."""
    if heading is None or heading not in blocks:
        return []
    return [block for block in blocks[blocks.index(heading) :][:12] if _PRICE.match(block.text)]


def _prose(block: Block) -> float:
    """Return how much of the block's weight counts as prose. A block that is mostly links has none."""
    if block.link_weight > 0.6 * block.weight:
        return 0
    return max(0, block.weight - block.link_weight - (10 if block.cells else _MIN_PARAGRAPH_WEIGHT))


class _OutlineFinder:
    """Finds the outline of one page. Its lists of numbers hold one value for each box, by the box's number."""

    def __init__(self, root: Element, boxes: list[Box], blocks: list[Block]) -> None:
        self._root, self._boxes, self._blocks = root, boxes, blocks
        self._prose = self._totals(_prose(block) for block in self._blocks)
        self._weight = self._totals(block.weight for block in self._blocks)
        self._link_weight = self._totals(block.link_weight for block in self._blocks)
        self._parts = [part_of(box) if self._weight[box.number] else PagePart.CONTENT for box in self._boxes]

    def _totals(self, values: Iterable[float]) -> list[float]:
        """Take a value for each block, and return for each box the sum over all the blocks inside it."""
        totals = [0.0] * len(self._boxes)
        for block, value in zip(self._blocks, values, strict=True):
            totals[block.box.number] += value
        for box in reversed(self._boxes):
            if box.parent:
                totals[box.parent.number] += totals[box.number]
        return totals

    def outline(self) -> Outline:
        best = self._best_box()
        thread, posts = self._thread(best)
        if posts:
            body = thread
            body_blocks = self._in_posts(thread, posts)
        else:
            body = self._with_similar_boxes(best)
            body_blocks = self._article(body)
        heading = self._heading(body)
        main = article = [block for block in body_blocks if block is not heading]
        page = self._within(self._boxes[0], PagePart.COMMENTS, keep=body if main else None)
        is_article = self._is_article(main, page, heading)
        if not is_article:
            # A product or a listing has little prose, so all that is not boilerplate counts as its content.
            main_box = self._main_box()
            main = [
                block for block in page if main_box.contains(block.box) and not self._is_site_header(block, heading)
            ]
            main = [block for block in main if not is_stock_phrase(block)] or page or self._blocks
        return Outline(heading, body, article, page, main, is_article, self._parts)

    def _best_box(self) -> Box:
        """Return the box with the best score. Prose raises the score, and blocks of links lower it."""
        scores, branches = [0.0] * len(self._boxes), [0] * len(self._boxes)
        for block in self._blocks:
            scores[block.box.number] += min(_prose(block), _MAX_PARAGRAPH_SCORE) or -0.3 * block.link_weight
        inner = [0.0] * len(self._boxes)
        for box in reversed(self._boxes):
            number = box.number
            scores[number] += inner[number] * (_CHILDREN_FACTOR if branches[number] else 1)
            if box.parent and self._weight[number]:
                part = self._parts[number]
                passed = scores[number] if part == PagePart.CONTENT else min(scores[number], 0) / 3
                if box.tag in _TEXT_TAGS or box.last == number:
                    scores[box.parent.number] += passed
                else:
                    inner[box.parent.number] += passed
                    if self._weight[number] < self._weight[box.parent.number]:
                        branches[box.parent.number] += 1
        factors = self._score_factors()
        candidates = [box for box in self._boxes if box.tag not in _TEXT_TAGS or box.tag == "td"]
        return max(reversed(candidates), key=lambda box: scores[box.number] * factors[box.number])

    def _score_factors(self) -> list[float]:
        """Return the factor for each box's score, which is low in boxes that look like boilerplate.

        A box that holds the headline or nearly all the text is a wrapper of the page, so its name is ignored.
        """
        factors, headline = [1.0] * len(self._boxes), self._heading(self._boxes[0])
        for box in self._boxes:
            number, part = box.number, self._parts[box.number]
            above = factors[box.parent.number] if box.parent else 1
            has_headline = (
                headline and box.contains(headline.box) and not headline.link_weight and part != PagePart.SECONDARY
            )
            has_all = self._weight[number] > 0.8 * self._weight[0] and not (headline and is_hidden(box.element))
            if has_headline or has_all:
                factors[number] = above
            elif is_declared_body(box) and above >= _PART_FACTORS[PagePart.BOILERPLATE]:
                factors[number] = _DECLARED_BODY_FACTOR
            else:
                factors[number] = min(above, _HIDDEN_FACTOR if is_hidden(box.element) else 1, _PART_FACTORS[part])
        return factors

    def _thread(self, best: Box) -> tuple[Box, list[Box]]:
        """If the best box is in a forum post, return the box around all posts, and the box of each post's text.

        Posts are siblings with numbered ids. Their text is in boxes like the best box. Otherwise the list is empty.
        """
        post, text = best, best
        while parent := post.parent:
            if not text.element.get("class"):
                text = post
            series = _post_series(post)
            if series and text.element.get("class") and self._parts[post.number] == PagePart.CONTENT:
                members = (child for child in self._children(parent) if _post_series(child) == series)
                posts = [found for member in members if (found := self._first_similar(text, member))]
                if len(posts) > 1:
                    return parent, posts
            post = parent
        return best, []

    def _children(self, parent: Box) -> list[Box]:
        return [box for box in self._boxes[parent.number + 1 : parent.last + 1] if box.parent is parent]

    def _first_similar(self, model: Box, top: Box) -> Box | None:
        return next((box for box in self._boxes[top.number : top.last + 1] if _is_similar(box, model)), None)

    def _in_posts(self, thread: Box, posts: list[Box]) -> list[Block]:
        inside = {box for post in posts for box in self._boxes[post.number : post.last + 1]}
        return [block for block in self._within(thread, PagePart.COMMENTS) if block.box in inside]

    def _with_similar_boxes(self, box: Box) -> Box:
        """Widen the box to an ancestor if the text continues in similar boxes, or in other sections of a manual."""
        chosen = box
        while (parent := box.parent) and box.tag != "article":
            if self._prose[parent.number] > self._prose[box.number]:
                children = self._children(parent)
                similar = [
                    child
                    for child in children
                    if child is not box and _is_similar(child, box) and self._prose[child.number]
                ]
                if not (similar or (_is_section(box) and _is_section(parent))):
                    break
                chosen = parent
            box = parent
        return chosen

    def _heading(self, body: Box) -> Block | None:
        """Return the headline: the heading that the title repeats, or else an `h1` in or before the text."""
        title = self._root.get("_title", "").casefold()
        headings = [
            block for block in self._blocks if block.box.tag in HEADING_TAGS[:3] and block.box.number <= body.last
        ]
        repeated = [block for block in headings if block.text.casefold() in title and 3 * len(block.text) > len(title)]
        top_level = [block for block in headings if block.box.tag == "h1"]
        inside = [block for block in top_level if body.contains(block.box)]
        return next(iter([*repeated, *inside, *reversed(top_level)]), None)

    def _within(self, top: Box, max_part: PagePart, keep: Box | None = None) -> list[Block]:
        """Return the blocks inside `top`, without those in boxes whose part is above `max_part`.

        A box is kept whatever its name if it holds most of the text, or if it contains the box `keep`.
        """
        dropped: set[Box | None] = set()
        inside = self._boxes[top.number + 1 : top.last + 1]
        paragraphs: Counter[str | None] = Counter()
        for box in inside:
            if box.tag == "p":
                paragraphs[box.element.get("class")] += int(self._weight[box.number])
        for box in inside:
            is_paragraph = box.tag == "p" and not is_hidden(box.element)
            weight = paragraphs[box.element.get("class")] if is_paragraph else self._weight[box.number]
            is_most = weight > 0.7 * self._weight[top.number] and box.tag not in ("nav", "aside")
            is_misnamed = (keep and box.contains(keep)) or (is_most and self._parts[box.number] != PagePart.COMMENTS)
            if box.parent in dropped or (self._parts[box.number] > max_part and not is_misnamed):
                dropped.add(box)
        return [block for block in self._blocks if top.contains(block.box) and block.box not in dropped]

    def _article(self, body: Box) -> list[Block]:
        """Return the blocks of `body` from its first real paragraph to its last, and the short ones next to them."""
        blocks = [block for block in self._within(body, PagePart.CONTENT) if not self._is_aside(block, body)]
        substantial = [position for position, block in enumerate(blocks) if self._is_substantial(block)]
        if not substantial:
            return []
        first, last = substantial[0], substantial[-1]
        while first and self._continues_text(blocks[first - 1], blocks[first]):
            first -= 1
        while last + 1 < len(blocks) and self._continues_text(blocks[last + 1], blocks[last]):
            last += 1
        while blocks[last].box.tag in HEADING_TAGS and last > first:
            last -= 1
        return blocks[first : last + 1]

    def _is_substantial(self, block: Block) -> bool:
        return block.box.tag not in HEADING_TAGS and (_prose(block) > 20 or block.is_code or bool(block.cells))

    def _continues_text(self, block: Block, neighbour: Block) -> bool:
        """Whether a short block at the start or the end of the text is marked up like the paragraphs of the text."""
        is_text = block.box.tag in _TEXT_TAGS or block.box.tag in HEADING_TAGS or block.box is neighbour.box
        return is_text and (block.link_weight < 0.6 * block.weight or is_attachment(block))

    def _is_aside(self, block: Block, body: Box) -> bool:
        """Whether a block inside the text is a stock phrase, a line or a box of links, or a picture's caption."""
        if is_stock_phrase(block):
            return True
        if is_attachment(block):
            return False
        is_named = block.box.tag == "dt" or (block.box.tag in HEADING_TAGS and block.box.parent is body)
        if block.link_weight > 0.8 * block.weight and not (block.cells or is_named or "://" in block.text):
            return True
        box: Box | None = block.box
        for _ in range(6):
            if box is None or box is body:
                break
            is_links = self._link_weight[box.number] > 0.6 * self._weight[box.number] and box.tag in ("div", "ul")
            if (is_links and not block.cells) or (box.tag == "figure" and self._is_caption(block)):
                return True
            box = box.parent
        return False

    def _is_caption(self, block: Block) -> bool:
        is_quoted = block.box.parent is not None and "blockquote" in (block.box.tag, block.box.parent.tag)
        return not (block.cells or block.is_code or is_quoted)

    def _is_article(self, main: list[Block], page: list[Block], heading: Block | None) -> bool:
        prose = sum(map(_prose, main))
        if prose < _MIN_ARTICLE_WEIGHT:
            return False
        if self._root.xpath("head/meta[@property='og:type'][starts-with(@content, 'product')]"):
            return False
        if prices_after(heading, page):
            return False
        # A page with many links and only a paragraph of introduction is an index or a listing.
        main_box = self._main_box()
        link_weight = sum(block.link_weight for block in page if main_box.contains(block.box))
        return prose > 1000 or link_weight < 8 * prose or sum(map(self._is_substantial, main)) > 2

    def _main_box(self) -> Box:
        """Return the largest box that the page marks as `main`, or else the whole page."""
        marked = [box for box in self._boxes if box.tag == "main" or box.element.get("role") == "main"]
        return max(marked, key=lambda box: self._weight[box.number], default=self._boxes[0])

    def _is_site_header(self, block: Block, heading: Block | None) -> bool:
        box: Box | None = block.box
        while box and box.tag not in ("article", "main", "section"):
            if box.tag == "header" or box.element.get("id") == "header":
                return not (heading and box.contains(heading.box) and not heading.link_weight)
            box = box.parent
        return False


def is_attachment(block: Block) -> bool:
    return any(style.href and _DOCUMENT_URL.search(style.href) for _, style in block.runs) or block.text.startswith(
        "附件"
    )


def _post_series(box: Box) -> str | None:
    """Return what the ids of a series of posts, such as `post_17` and `post_18`, have in common."""
    numbered = _POST_ID.fullmatch(box.element.get("id", ""))
    if not numbered or box.tag == "p" or _is_section(box):
        return None
    return f"{box.tag} {numbered[1]}"


def _is_section(box: Box) -> bool:
    return box.tag == "section" or bool(re.fullmatch(r"sect(ion|\d)|chapter", box.element.get("class", "")))


def _is_similar(box: Box, other: Box) -> bool:
    classes = other.element.get("class")
    return box.tag == other.tag and box.element.get("class") == classes and (bool(classes) or box.tag == "section")
