"""A page's main content: the box that is richest in prose, without the furniture inside it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from crawler.text.blocks import Block, Box, is_hidden, lay_out
from crawler.text.boilerplate import Part, is_declared_body, is_stock_phrase, part_of
from crawler.tree import Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# What a block must say before it counts as prose, and an article before it counts as one.
_LEAST_PARAGRAPH = 30
_LEAST_ARTICLE = 250
_LONGEST_PARAGRAPH = 5000
# A box beats its richest child only if the others add enough.
_SPREAD = 0.8
_DOUBT = {Part.CONTENT: 1.0, Part.TRIMMING: 0.6, Part.COMMENTS: 0.1, Part.FURNITURE: 0.25}
_DECLARED, _HIDDEN = 1.5, 0.3
_GROUPS = frozenset({"ul", "ol", "li", "dl", "dd", "dt", "table", "tr", "td", "th", "blockquote", "p", "pre"})
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|wps|et|ofd|txt|zip|rar)$", re.IGNORECASE)
_POST = re.compile(r"((?:\w{0,12}[-_])?(?:p|pid|post|reply|floor|answer|message|msg)[-_]?)\d+", re.IGNORECASE)
_PRICE = re.compile(r"^\D{0,12}(?:[¥￥$€£]\s?\d[\d.,]*|\d[\d.,]*\s?[万]?[元€])\D{0,8}$")


@dataclass(frozen=True)
class Content:
    """`rest` is what else the page says, such as captions and comments, without its navigation."""

    heading: Block | None
    main: list[Block]
    rest: list[Block]


def content_of(root: Element) -> Content:
    return _Page(root).content()


def plain_text(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text for block in blocks)


def _prose(block: Block) -> float:
    if block.linked > 0.6 * block.weight:
        return 0
    return max(0, block.weight - block.linked - (10 if block.cells else _LEAST_PARAGRAPH))


class _Page:
    def __init__(self, root: Element) -> None:
        layout = lay_out(root)
        self._root, self._boxes, self._blocks = root, layout.boxes, layout.blocks
        self._prose = self._totals(_prose(block) for block in self._blocks)
        self._weight = self._totals(block.weight for block in self._blocks)
        self._linked = self._totals(block.linked for block in self._blocks)
        self._parts = [part_of(box) if self._weight[box.number] else Part.CONTENT for box in self._boxes]

    def _totals(self, values: Iterable[float]) -> list[float]:
        totals = [0.0] * len(self._boxes)
        for block, value in zip(self._blocks, values, strict=True):
            totals[block.box.number] += value
        for box in reversed(self._boxes):
            if box.parent:
                totals[box.parent.number] += totals[box.number]
        return totals

    def content(self) -> Content:
        richest = self._richest()
        thread, posts = self._thread(richest)
        body = thread if posts else self._with_its_kin(richest)
        heading = self._heading(body)
        said = self._in_posts(thread, posts) if posts else self._article(body)
        main = [block for block in said if block is not heading]
        page = self._within(self._boxes[0], Part.COMMENTS, around=body if main else None)
        if not self._is_article(main, page, heading):
            landmark = self._landmark()
            main = [block for block in page if landmark.holds(block.box) and not self._is_site_header(block, heading)]
            main = [block for block in main if not is_stock_phrase(block)] or page or self._blocks
        kept = set(main)
        return Content(heading, main, [block for block in page if block not in kept])

    def _richest(self) -> Box:
        scores, branches = [0.0] * len(self._boxes), [0] * len(self._boxes)
        for block in self._blocks:
            scores[block.box.number] += min(_prose(block), _LONGEST_PARAGRAPH) or -0.3 * block.linked
        inner = [0.0] * len(self._boxes)
        for box in reversed(self._boxes):
            number = box.number
            scores[number] += inner[number] * (_SPREAD if branches[number] else 1)
            if box.parent and self._weight[number]:
                part = self._parts[number]
                passed = scores[number] if part == Part.CONTENT else min(scores[number], 0) / 3
                if box.tag in _GROUPS or box.last == number:
                    scores[box.parent.number] += passed
                else:
                    inner[box.parent.number] += passed
                    branches[box.parent.number] += self._weight[number] < self._weight[box.parent.number]
        trust = self._trust()
        holders = [box for box in self._boxes if box.tag not in _GROUPS or box.tag == "td"]
        return max(reversed(holders), key=lambda box: scores[box.number] * trust[box.number])

    def _trust(self) -> list[float]:
        """A box with nearly all the text, or with the headline and prose, only lays out the page, whatever its name."""
        trust, headline = [1.0] * len(self._boxes), self._heading(self._boxes[0])
        for box in self._boxes:
            number, part = box.number, self._parts[box.number]
            above = trust[box.parent.number] if box.parent else 1
            has_headline = headline and box.holds(headline.box) and not headline.linked and part != Part.TRIMMING
            has_all = self._weight[number] > 0.8 * self._weight[0] and not (headline and is_hidden(box.element))
            if has_headline or has_all:
                trust[number] = above
            elif is_declared_body(box) and above >= _DOUBT[Part.FURNITURE]:
                trust[number] = _DECLARED
            else:
                trust[number] = min(above, _HIDDEN if is_hidden(box.element) else 1, _DOUBT[part])
        return trust

    def _thread(self, richest: Box) -> tuple[Box, list[Box]]:
        """A forum's list of numbered posts, and each one's text, which is boxed as the richest is."""
        post, text = richest, richest
        while parent := post.parent:
            text = text if text.element.get("class") else post
            if (series := _series(post)) and text.element.get("class") and self._parts[post.number] == Part.CONTENT:
                members = (one for one in self._children(parent) if _series(one) == series)
                if len(posts := [found for one in members if (found := self._first_like(text, one))]) > 1:
                    return parent, posts
            post = parent
        return richest, []

    def _children(self, parent: Box) -> list[Box]:
        return [one for one in self._boxes[parent.number + 1 : parent.last + 1] if one.parent is parent]

    def _first_like(self, model: Box, top: Box) -> Box | None:
        return next((box for box in self._boxes[top.number : top.last + 1] if _is_like(box, model)), None)

    def _in_posts(self, thread: Box, posts: list[Box]) -> list[Block]:
        inside = {box for post in posts for box in self._boxes[post.number : post.last + 1]}
        return [block for block in self._within(thread, Part.COMMENTS) if block.box in inside]

    def _with_its_kin(self, box: Box) -> Box:
        """An article cut into like boxes, or a manual's sections, belong together."""
        chosen = box
        while (parent := box.parent) and box.tag != "article":
            if self._prose[parent.number] > self._prose[box.number]:
                children = self._children(parent)
                kin = [one for one in children if one is not box and _is_like(one, box) and self._prose[one.number]]
                if not (kin or (_is_section(box) and _is_section(parent))):
                    break
                chosen = parent
            box = parent
        return chosen

    def _heading(self, body: Box) -> Block | None:
        """The headline: the heading that the title repeats, else the last `h1` before the text."""
        title = self._root.get("_title", "").casefold()
        headings = [one for one in self._blocks if one.box.tag in HEADINGS[:3] and one.box.number <= body.last]
        repeated = [one for one in headings if one.text.casefold() in title and 3 * len(one.text) > len(title)]
        first = [one for one in headings if one.box.tag == "h1"]
        inside = [one for one in first if body.holds(one.box)]
        return next(iter([*repeated, *inside, *reversed(first)]), None)

    def _within(self, top: Box, worst: Part, around: Box | None = None) -> list[Block]:
        """The blocks of a box, but for parts worse than `worst`. A part that holds most of the text is misnamed."""
        dropped: set[Box | None] = set()
        inside = self._boxes[top.number + 1 : top.last + 1]
        paragraphs: Counter[str | None] = Counter()
        for box in (box for box in inside if box.tag == "p"):
            paragraphs[box.element.get("class")] += int(self._weight[box.number])
        for box in inside:
            is_paragraph = box.tag == "p" and not is_hidden(box.element)
            weight = paragraphs[box.element.get("class")] if is_paragraph else self._weight[box.number]
            is_most = weight > 0.7 * self._weight[top.number] and box.tag not in ("nav", "aside")
            is_misnamed = (around and box.holds(around)) or (is_most and self._parts[box.number] != Part.COMMENTS)
            if box.parent in dropped or (self._parts[box.number] > worst and not is_misnamed):
                dropped.add(box)
        return [block for block in self._blocks if top.holds(block.box) and block.box not in dropped]

    def _article(self, body: Box) -> list[Block]:
        blocks = [one for one in self._within(body, Part.CONTENT) if not self._is_aside(one, body)]
        solid = [position for position, one in enumerate(blocks) if self._is_solid(one)]
        if not solid:
            return []
        first, last = solid[0], solid[-1]
        while first and self._is_of_a_piece(blocks[first - 1], blocks[first]):
            first -= 1
        while last + 1 < len(blocks) and self._is_of_a_piece(blocks[last + 1], blocks[last]):
            last += 1
        while blocks[last].box.tag in HEADINGS and last > first:
            last -= 1
        return blocks[first : last + 1]

    def _is_solid(self, block: Block) -> bool:
        return block.box.tag not in HEADINGS and (_prose(block) > 20 or block.is_code or bool(block.cells))

    def _is_of_a_piece(self, block: Block, neighbour: Block) -> bool:
        """Whether a short block at the edge of the text is written as its paragraphs are."""
        is_text = block.box.tag in _GROUPS or block.box.tag in HEADINGS or block.box is neighbour.box
        return is_text and (block.linked < 0.6 * block.weight or _is_attachment(block))

    def _is_aside(self, block: Block, body: Box) -> bool:
        """A line or a box of links amid the text, or a picture's caption."""
        if is_stock_phrase(block):
            return True
        if _is_attachment(block):
            return False
        is_named = block.box.tag == "dt" or (block.box.tag in HEADINGS and block.box.parent is body)
        if block.linked > 0.8 * block.weight and not (block.cells or is_named or "://" in block.text):
            return True
        box: Box | None = block.box
        for _ in range(6):
            if box is None or box is body:
                break
            is_links = self._linked[box.number] > 0.6 * self._weight[box.number] and box.tag in ("div", "ul")
            if (is_links and not block.cells) or (box.tag == "figure" and self._is_caption(block)):
                return True
            box = box.parent
        return False

    def _is_caption(self, block: Block) -> bool:
        is_quoted = block.box.parent is not None and "blockquote" in (block.box.tag, block.box.parent.tag)
        return not (block.cells or block.is_code or is_quoted)

    def _is_article(self, main: list[Block], page: list[Block], heading: Block | None) -> bool:
        prose = sum(map(_prose, main))
        if prose < _LEAST_ARTICLE:
            return False
        if self._root.xpath("head/meta[@property='og:type'][starts-with(@content, 'product')]"):
            return False
        near = page[page.index(heading) :][:12] if heading and heading in page else []
        if any(_PRICE.match(block.text) for block in near):
            return False
        # An index or a listing, with a paragraph of welcome.
        landmark = self._landmark()
        listed = sum(block.linked for block in page if landmark.holds(block.box))
        return prose > 1000 or listed < 8 * prose or sum(map(self._is_solid, main)) > 2

    def _landmark(self) -> Box:
        marked = [box for box in self._boxes if box.tag == "main" or box.element.get("role") == "main"]
        return max(marked, key=lambda box: self._weight[box.number], default=self._boxes[0])

    def _is_site_header(self, block: Block, heading: Block | None) -> bool:
        box: Box | None = block.box
        while box and box.tag not in ("article", "main", "section"):
            if box.tag == "header" or box.element.get("id") == "header":
                return not (heading and box.holds(heading.box) and not heading.linked)
            box = box.parent
        return False


def _is_attachment(block: Block) -> bool:
    return any(style.href and _DOCUMENT.search(style.href) for _, style in block.runs) or block.text.startswith("附件")


def _series(box: Box) -> str | None:
    """What `post_17` and `post_18` have in common."""
    numbered = _POST.fullmatch(box.element.get("id", ""))
    return f"{box.tag} {numbered[1]}" if numbered and box.tag != "p" and not _is_section(box) else None


def _is_section(box: Box) -> bool:
    return box.tag == "section" or bool(re.fullmatch(r"sect(ion|\d)|chapter", box.element.get("class", "")))


def _is_like(one: Box, other: Box) -> bool:
    classes = other.element.get("class")
    return one.tag == other.tag and one.element.get("class") == classes and (bool(classes) or one.tag == "section")
