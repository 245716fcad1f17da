"""Describes each block of a page by numbers, for the model in `block_model.py`.

No feature is a word of the text, so the model does not depend on the page's language.
"""

import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from crawler.text.blocks import Block, Box, is_hidden
from crawler.text.boilerplate import PagePart, is_hidden_by_class, is_stock_phrase
from crawler.text.headline import words_of
from crawler.text.outline import Outline
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS

Numbers = NDArray[np.float64]
# Each pattern is searched in the tag, role, classes and id of the boxes around a block.
_NAMES = [
    re.compile(pattern)
    for pattern in (
        *(r"^main\b|role=main", r"^article\b", r"^nav\b|role=navigation", r"^aside\b", r"^footer\b", r"^header\b"),
        *(r"^form\b", r"^button\b", r"^li\b", r"^table\b", r"^blockquote\b", r"^fig|caption", r"^section\b"),
        *(r"footer", r"header|masthead", r"menu|nav", r"sidebar|widget", r"breadcrumb|pagina|pager", r"share|social"),
        r"comment|repl(?:y|ies)|answer",
        r"review|rating|testimonial",
        r"related|recommend|similar|upsell|cross-?sell|also|recent|popular",
        r"modal|popup|dialog|drawer|overlay|dropdown|tooltip",
        r"filter|facet|refine|sort",
        r"cart|shipping|delivery|checkout|payment",
        r"newsletter|subscri|signup|login|cta\b|promo|banner",
        r"descri|overview|detail|feature|spec",
        r"rich-?text|rte\b|prose|markdown|wysiwyg|cooked|bbwrapper"
        r"|(?:entry|post|article|message|comment)[-_]*(?:content|body|text)",
        r"author|user|profile|byline|meta|date|time",
        r"signature|\bsig\b|quote",
        r"faq|accordion|collaps|^details|tabpanel|tab-",
        r"carousel|slide|swiper|slick",
        *(
            r"card|tile|teaser|item",
            r"product",
            r"price",
            r"title|heading|name",
            r"hero|intro|excerpt|summary",
            r"toc\b|contents",
        ),
        r"post|message|thread|topic",
    )
]
_TAGS = {tag: number for number, tag in enumerate(("p", "li", "div", "td", "tr", "dt", "dd", "pre", *HEADING_TAGS))}
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？]")
_PRICE = re.compile(r"[¥￥$€£]\s?\d|\d\s?[元€]")
_MAX_LEVELS = 50
# The surroundings of a block are the smallest boxes around it that are this many times as heavy, or more.
_SURROUNDINGS = (1.5, 5, 20)


@lru_cache(maxsize=8192)
def _name_matches(description: str) -> tuple[bool, ...]:
    return tuple(bool(pattern.search(description)) for pattern in _NAMES)


def _description(box: Box) -> str:
    get = box.element.get
    return f"{box.tag} role={get('role', '')} {get('class', '')[:300]} {get('id', '')[:100]}".lower()


class PageFeatures:
    """The features of a page's blocks, as a matrix with one row for each block."""

    def __init__(self, root: Element, boxes: list[Box], blocks: list[Block], outline: Outline) -> None:
        self._root, self._boxes, self._blocks, self._outline = root, boxes, blocks, outline
        self._box_of = np.array([block.box.number for block in blocks])
        self._parent = np.array([box.parent.number if box.parent else 0 for box in boxes])
        self._last = np.array([box.last for box in boxes])
        self.weight: Numbers = np.array([block.weight for block in blocks], dtype=float)
        self._box_weight = self._totals(self.weight)
        self._surroundings = [self._box_at_least(factor * (self.weight + 30)) for factor in _SURROUNDINGS]
        self._kinds = self._declared_kinds()
        self.is_declared_article = self._kinds["NewsArticle"] or self._kinds["og:article"]
        self._groups = [self._similar_blocks(levels) for levels in (1, 3)]

    def _totals(self, values: Numbers) -> Numbers:
        """Return for each box the sum of the values of all blocks inside it."""
        return self._sums_inside(np.bincount(self._box_of, values, len(self._boxes)).astype(float))

    def _sums_inside(self, of_boxes: Numbers) -> Numbers:
        running = np.concatenate([[0], np.cumsum(of_boxes)])
        totals: Numbers = running[self._last + 1] - running[:-1]
        return totals

    def _box_at_least(self, weights: Numbers) -> NDArray[np.int64]:
        found = self._box_of
        for _ in range(_MAX_LEVELS):
            found = np.where(self._box_weight[found] < weights, self._parent[found], found)
        return found

    def _similar_blocks(self, levels: int) -> NDArray[np.int64]:
        """Give the same number to blocks with the same markup, such as the titles of a list's cards."""
        numbers: dict[tuple[object, ...], int] = {}
        keys = [(box.tag, re.sub(r"\d+", "", box.element.get("class", ""))) for box in self._boxes]
        paths = [self._box_of]
        for _ in range(levels):
            paths.append(self._parent[paths[-1]])
        rows = np.column_stack(paths).tolist()
        return np.array([numbers.setdefault(tuple(keys[box] for box in row), len(numbers)) for row in rows])

    def _averages(self, values: Numbers) -> list[Numbers]:
        """Return the mean of a value, by weight, around each block, in similar blocks and in the whole page."""
        weighted = values * self.weight
        in_box = self._totals(weighted) / np.maximum(self._box_weight, 1)
        in_groups = [(np.bincount(group, weighted) / np.bincount(group, self.weight))[group] for group in self._groups]
        return [*(in_box[boxes] for boxes in self._surroundings), *in_groups, np.full(len(values), in_box[0])]

    def matrix(self) -> Numbers:
        blocks, outline, weight = self._blocks, self._outline, self.weight
        links = np.array([block.link_weight for block in blocks]) / weight
        sentences = np.array([len(_SENTENCE_END.findall(block.text)) for block in blocks], dtype=float)
        is_prose = ((weight > 80) & (links < 0.5)).astype(float)
        has_price = np.array([bool(_PRICE.search(block.text)) for block in blocks], dtype=float)
        chosen = [self.among(some) for some in (outline.main, outline.article, outline.page)]
        tags = np.array([_TAGS.get(block.box.tag, -1) for block in blocks], dtype=float)
        columns = [
            weight,
            links,
            sentences,
            has_price,
            tags,
            *chosen,
            *self._text_columns(),
            *self._place_columns(is_prose),
            *self._topic_columns(),
            *self._element_columns(),
            *self._card_columns(),
        ]
        for values in (links, is_prose, has_price, *chosen):
            columns += self._averages(values)
        for values in (weight, links, tags, chosen[0]):
            columns += [_shifted(values, step) for step in (-1, 1)]
        for boxes in self._surroundings:
            columns += [
                self._box_weight[boxes] / weight.sum(),
                self._box_weight[boxes] / self._totals(np.ones(len(blocks)))[boxes],
            ]
        for group in self._groups:
            counts, weights = np.bincount(group)[group], np.bincount(group, weight)[group]
            columns += [counts.astype(float), weights / counts, weights / weight.sum()]
        names = self._name_distances()
        page = [
            weight.sum(),
            outline.is_article,
            chosen[0] @ weight,
            chosen[1] @ weight,
            is_prose @ weight,
            has_price.sum(),
        ]
        page += self._kinds.values()
        return np.column_stack([*columns, names, np.tile(np.array(page, dtype=float), (len(blocks), 1))])

    def among(self, some: list[Block]) -> Numbers:
        members = set(some)
        return np.array([block in members for block in self._blocks], dtype=float)

    def _text_columns(self) -> Numbers:
        counts: Counter[str] = Counter(block.text for block in self._blocks)
        seen: Counter[str] = Counter()
        rows = []
        for block in self._blocks:
            text, start = block.text, block.text[:200]
            digits, capitals = sum(map(str.isdigit, start)), sum(map(str.isupper, start))
            is_bold = all(style.markup == "**" for run, style in block.runs if run.strip())
            rows.append((
                counts[text], seen[text], digits / len(start), capitals / len(start), text[-1] in ".。!！\"”",
                text[-1] in "?？", text[-1] in ":：", text.endswith(("…", "...")),
                is_bold, block.after_break, is_stock_phrase(block),
            ))  # fmt: skip
            seen[text] += 1
        return np.array(rows, dtype=float).T

    def _place_columns(self, is_prose: Numbers) -> list[Numbers]:
        """Say where each block is, compared with the headline and with the body of the text."""
        blocks, outline, weight = self._blocks, self._outline, self.weight
        index = np.arange(len(blocks), dtype=float)
        heading = blocks.index(outline.heading) if outline.heading else 0
        before, prose_before = np.cumsum(weight), np.cumsum(weight * is_prose)
        columns = [index / len(blocks), before / before[-1], prose_before / (prose_before[-1] + 1), index - heading]
        columns += [before - before[heading], prose_before - prose_before[heading]]
        headings = np.cumsum([block.box.tag in HEADING_TAGS[:2] for block in blocks], dtype=float)
        columns.append(headings - headings[heading])
        for target in (blocks[heading].box, outline.body):
            # For each box, this finds the smallest box that holds both it and the target.
            shared = [0] * len(self._boxes)
            for box in self._boxes:
                shared[box.number] = box.number if box.contains(target) or not box.parent else shared[box.parent.number]
            common = self._box_weight[np.array(shared)[self._box_of]]
            columns += [common / before[-1], common / (self._box_weight[target.number] + 1)]
        return columns

    def _topic_columns(self) -> list[Numbers]:
        """Say how many words each block shares with the page's title and with its summary. Rare words count more."""
        heading = self._outline.heading
        words = [words_of(block.text[:600]) for block in self._blocks]
        counts = Counter(word for of_block in words for word in of_block)
        rarity = {word: math.log(len(words) / count) for word, count in counts.items()}

        def value_of(some: frozenset[str]) -> float:
            return math.fsum(rarity.get(word, 0) for word in some)

        own = np.array([1 + value_of(of_block) for of_block in words])
        title = f"{self._root.get('_title', '')} {heading.text if heading else ''}"
        summaries = self._root.xpath("head/meta[@name='description' or @property='og:description']/@content")
        columns = []
        for topic in (words_of(title[:2000]), words_of(" ".join(summaries)[:2000])):
            shared = np.array([value_of(of_block & topic) for of_block in words])
            of_topic = shared / (1 + value_of(topic))
            columns += [of_topic, shared / own, *self._averages(of_topic)[:4]]
        return columns

    def _element_columns(self) -> list[Numbers]:
        """Say how dense pictures, controls and dates are around each block, and where its links lead."""
        numbers = {box.element: box.number for box in self._boxes}
        columns = []
        for tags in (("img",), ("button", "input", "select"), ("time",)):
            counts = np.zeros(len(self._boxes))
            for element in self._root.iter(*tags):
                holders = chain([element], element.iterancestors())
                counts[next((numbers[holder] for holder in holders if holder in numbers), 0)] += 1
            totals = self._sums_inside(counts)
            columns += [totals[boxes] / (self._box_weight[boxes] + 30) for boxes in self._surroundings]
        styles = [[style for _, style in block.runs if style.in_link] for block in self._blocks]
        runs_script = np.array([any(not style.href for style in links) for links in styles], dtype=float)
        has_anchor = np.array([any("#" in (style.href or "") for style in links) for links in styles], dtype=float)
        return [*columns, runs_script, self._averages(runs_script)[1], has_anchor, self._averages(has_anchor)[1]]

    def _card_columns(self) -> list[Numbers]:
        """Describe the card that each block is in: a box of several blocks that has two or more similar siblings."""
        boxes, size = self._boxes, len(self._blocks)
        block_counts = self._totals(np.ones(size))
        series: dict[object, list[Box]] = defaultdict(list)
        for box in boxes:
            if block_counts[box.number] > 1:
                classes = re.sub(r"\d+", "", box.element.get("class", "")).split()
                series[box.parent, box.tag, *classes[:1]].append(box)
        lengths, shares = [0] * len(boxes), np.zeros(len(boxes))
        for members in series.values():
            if len(members) > 2:
                numbers = [box.number for box in members]
                shares[numbers] = self._box_weight[numbers].sum() / self._box_weight[0]
                for number in numbers:
                    lengths[number] = len(members)
        # Of two nested cards the inner one counts, unless its series is much shorter. The page itself stands for none.
        card_of = [0] * len(boxes)
        for box in boxes[1:]:
            outer = card_of[self._parent[box.number]]
            card_of[box.number] = box.number if 2 * lengths[box.number] > lengths[outer] else outer
        cards = np.array(card_of)[self._box_of]
        length, share, in_card = np.array(lengths, dtype=float)[cards], shares[cards], cards > 0
        return [
            *(length, share, share / (share.max() or 1), np.full(size, share.max()), np.full(size, length.max())),
            *(self._box_weight[cards] * in_card, block_counts[cards] * in_card, self.weight / self._box_weight[cards]),
        ]

    def _name_distances(self) -> Numbers:
        """For each pattern of names, return how much of the page the nearest box with such a name holds, or else 2."""
        boxes, parts = self._boxes, self._outline.parts
        used = np.flatnonzero(self._box_weight).tolist()
        matches = np.zeros((len(boxes), len(_NAMES) + 4), dtype=bool)
        matches[used] = [
            (
                *_name_matches(_description(boxes[number])),
                is_hidden(boxes[number].element) or is_hidden_by_class(boxes[number].element),
                *(parts[number] == part for part in (PagePart.SECONDARY, PagePart.COMMENTS, PagePart.BOILERPLATE)),
            )
            for number in used
        ]
        shares = np.where(matches, (self._box_weight / self._box_weight[0])[:, None], 2.0)
        shares[[box.number for box in boxes if box.tag in ("html", "body")]] = 2
        parents = self._parent
        # Each round doubles the number of ancestors that were looked at.
        for _ in range(6):
            shares, parents = np.minimum(shares, shares[parents]), parents[parents]
        of_blocks: Numbers = shares[self._box_of]
        return of_blocks

    def _declared_kinds(self) -> dict[str, bool]:
        kind = self._root.xpath("string(head/meta[@property='og:type']/@content)").lower()
        scripts = (script.text or "" for script in self._root.iter("script") if "ld+json" in script.get("type", ""))
        types = " ".join(name for script in scripts for name in re.findall(r'"@type"\s*:\s*\[?\s*"(\w+)', script))
        patterns = ("Product", "Article|BlogPosting", "NewsArticle", "Discussion|QAPage", "ItemList|Collection")
        in_json_ld = {pattern: bool(re.search(pattern, types)) for pattern in patterns}
        return {"og:article": "article" in kind, "og:product": "product" in kind, **in_json_ld}


def _shifted(values: Numbers, step: int) -> Numbers:
    """Return for each block the value of the block that is `step` places after it. The page's ends repeat."""
    shifted: Numbers = values[np.clip(np.arange(len(values)) + step, 0, len(values) - 1)]
    return shifted
