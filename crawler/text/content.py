"""Finds the main content of a page.

Rules make a first guess (`outline.py`), a trained model scores each block (`block_model.py`), and a few rules that
always hold correct the result. `blocks.py` explains boxes, blocks and their weights.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from itertools import compress, pairwise

from crawler.text.blocks import Block, Box, Layout, is_button, is_hidden, layout_of
from crawler.text.boilerplate import PagePart, is_consent_notice, is_folded, is_hidden_by_class, is_stock_phrase
from crawler.text.outline import Outline, is_attachment, outline_of, prices_after
from crawler.text.site_boilerplate import key_of
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS

# The rules are seldom wrong about an article, so their choice gets a share of each score. The share is larger if the
# page calls itself an article too.
_SHARE_OF_RULES = 0.15
_SHARE_OF_RULES_IF_DECLARED = 0.4
# The model has seen few pages with less text than this, or with fewer blocks, so the rules decide alone.
_MIN_MODEL_WEIGHT = 600
_MIN_MODEL_BLOCKS = 25
_FOLD_LABEL = re.compile(r"(?i)\W*(?:expand|collapse|(?:show|hide)(?: all| more| less)?|more|展开|收起|折叠)\W*")
_NOTE_ROLES = ("doc-footnote", "doc-endnote", "doc-endnotes")
# These boxes only structure a text. The text itself is the nearest other box around them.
_STRUCTURE_TAGS = frozenset({
    "p", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "blockquote", "pre", "details",
    "summary", "figure", "figcaption", *HEADING_TAGS,
})  # fmt: skip


@dataclass(frozen=True)
class Content:
    """The text of a page.

    `main` includes the pictures in the text. `other_text` is what else is worth searching, such as comments.
    """

    heading: Block | None
    main: list[Block]
    other_text: list[Block]


def content_of(root: Element, layout: Layout | None = None, boilerplate: frozenset[int] = frozenset()) -> Content:
    """Return the content of a page. `boilerplate` holds the keys of blocks that the site repeats on its pages."""
    layout = layout or layout_of(root)
    readable = readable_blocks(layout)
    blocks = [block for block in readable if not (boilerplate and key_of(block) in boilerplate)] or readable
    if not blocks:
        return Content(None, [], [])
    outline = outline_of(root, layout.boxes, blocks)
    kept = _best_scored_blocks(root, layout, blocks, outline)
    kept -= _dialogs_and_menus(layout, kept)
    kept |= _prose_inside_text(blocks, kept)
    kept |= _formulas_and_notes(layout, outline)
    kept |= _rest_of_text(blocks, kept, outline)
    kept |= _introduced_lists(blocks, kept, outline)
    kept |= _rest_of_series(outline.page, kept)
    kept -= _button_labels_and_hidden_text(layout, kept)
    if outline.is_article and outline.heading and len(kept) > 1:
        kept.discard(outline.heading)
    main = [block for block in blocks if block in kept]
    searchable = {*outline.page, *filter(_is_searchable_prose, readable)} - kept
    main = sorted([*main, *_pictures_in(main, layout, outline)], key=lambda block: block.position)
    return Content(outline.heading, main, [block for block in readable if block in searchable])


def plain_text(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.text)


def readable_blocks(layout: Layout) -> list[Block]:
    """Return the blocks that a reader can see or unfold, without cookie notices."""
    weights = [0] * len(layout.boxes)
    for block in layout.blocks:
        weights[block.box.number] += block.weight
    for box in reversed(layout.boxes):
        if box.parent:
            weights[box.parent.number] += weights[box.number]
    dropped: set[Box | None] = set()
    hidden: set[Box | None] = set()
    for box in layout.boxes[1:]:
        if box.parent in hidden:
            hidden.add(box)
        if box.parent in dropped or is_consent_notice(box):
            dropped.add(box)
        elif is_hidden(box.element) and box.element not in layout.tab_panels and not is_folded(box.element):
            # Some pages hide all their content until a script has run.
            is_whole_page = weights[box.number] >= 0.5 * weights[0] or next(box.element.iter("h1"), None) is not None
            (hidden if is_whole_page else dropped).add(box)
    readable = [block for block in layout.blocks if block.box not in dropped]
    shown = [block for block in readable if block.box not in hidden]
    return shown if hidden and _is_copy([block for block in readable if block.box in hidden], shown) else readable


def _is_copy(hidden: list[Block], shown: list[Block]) -> bool:
    """Whether the hidden text repeats most of the longest shown paragraphs, as a copy for search engines does."""
    text = "".join(plain_text(hidden).split())
    longest = nlargest(5, filter(_is_sentence, shown), key=lambda block: block.weight)
    return sum("".join(block.text.split()) in text for block in longest) >= 3


def _best_scored_blocks(root: Element, layout: Layout, blocks: list[Block], outline: Outline) -> set[Block]:
    if len(blocks) < _MIN_MODEL_BLOCKS or sum(block.weight for block in outline.page) < _MIN_MODEL_WEIGHT:
        return set(outline.main)
    # Most commands read no text, and should not wait for numpy to load.
    from crawler.text.block_model import best_blocks, scores_of
    from crawler.text.features import PageFeatures

    features = PageFeatures(root, layout.boxes, blocks, outline)
    scores = scores_of(features.matrix())
    if outline.is_article:
        share = _SHARE_OF_RULES_IF_DECLARED if features.is_declared_article else _SHARE_OF_RULES
        scores += share * (features.among(outline.main) - scores)
    chosen = {block for block in compress(blocks, best_blocks(scores, features.weight)) if not is_stock_phrase(block)}
    chosen.update(prices_after(outline.heading, outline.page)[:1])
    # If the model is sure of almost nothing, the page is of a kind that it does not know.
    if sum(block.weight for block in chosen) < 0.1 * min(2000, sum(block.weight for block in outline.main)):
        return chosen.union(outline.main)
    return chosen


def _dialogs_and_menus(layout: Layout, kept: set[Block]) -> set[Block]:
    """Return the kept blocks of dialogs, drop-down menus and the page's footer, unless they are most of the text."""
    outside_text: set[Box | None] = set()
    in_menu: set[Box | None] = set()
    for box in layout.boxes:
        names = {box.tag, box.element.get("role"), *box.element.get("class", "").split()}
        is_dialog = bool(names & {"dialog", "modal"}) and box.tag not in ("html", "body")
        if box.parent in outside_text or is_dialog or _is_page_footer(box):
            outside_text.add(box)
        elif box.parent in in_menu or (names & {"dropdown", "dropdown-menu", "listbox"} and box.tag != "details"):
            in_menu.add(box)
    controls = {
        block
        for block in kept
        if block.box in outside_text or (block.box in in_menu and not block.is_code and not _is_sentence(block))
    }
    own = kept - controls
    is_most = sum(block.weight for block in controls) > max(500, sum(block.weight for block in own))
    return controls if own and not is_most else set()


def _button_labels_and_hidden_text(layout: Layout, kept: set[Block]) -> set[Block]:
    """Return the kept labels of buttons, and the text that a class hides unless it is a large part of the text."""
    in_button: set[Box | None] = set()
    in_hidden: set[Box | None] = set()
    for box in layout.boxes[1:]:
        element = box.element
        # A list's item or a heading is content, even if it can be clicked.
        if is_button(element) and box.last == box.number and box.tag not in _STRUCTURE_TAGS:
            in_button.add(box)
        if box.parent in in_hidden or (element not in layout.tab_panels and is_hidden_by_class(element)):
            in_hidden.add(box)
    labels = {block for block in kept if block.box in in_button and _is_button_label(block)}
    hidden = {block for block in kept if block.box in in_hidden}
    if sum(block.weight for block in hidden) > max(1000, 0.2 * sum(block.weight for block in kept)):
        hidden = set()
    return labels | hidden if kept - labels - hidden else set()


def _is_button_label(block: Block) -> bool:
    if block.box.element.get("aria-expanded") is not None:
        # A button that unfolds a text is its question or its heading, unless it says only what it does.
        return bool(_FOLD_LABEL.fullmatch(block.text))
    return block.weight < 30 and not block.text.endswith(("?", "？")) and not is_attachment(block)


def _is_page_footer(box: Box) -> bool:
    owners = ("article", "main", "section", "blockquote", "figure", "li")
    return box.tag == "footer" and next(box.element.iterancestors(*owners), None) is None


def _prose_inside_text(blocks: list[Block], kept: set[Block]) -> set[Block]:
    """Return the boxes of plain sentences that stand inside the text, and captions, whatever their classes say.

    A class such as `social-history` looks like boilerplate, but real boilerplate has links or controls.
    """
    spans: dict[Box | None, tuple[int, int]] = {}
    for block in blocks:
        if block in kept and _is_sentence(block):
            text = _text_box(block.box)
            spans[text] = (spans.get(text, (block.position,))[0], block.position)
    inner: dict[Box, list[Block]] = defaultdict(list)
    for block in blocks:
        box = block.box
        for _ in range(4):
            if box.parent in spans:
                inner[box].append(block)
                break
            box = box.parent or box
    found: set[Block] = set()
    for box, members in inner.items():
        first, last = spans[box.parent]
        if box.tag not in ("div", "section", "figure") or members[0].position < first:
            continue
        is_inside = members[0].position < last
        if is_inside:
            found.update(block for block in members if block.box.tag == "figcaption" and not is_stock_phrase(block))
        if (is_inside or members[0].box.tag in HEADING_TAGS) and any(map(_is_sentence, members)):
            has_controls = next(box.element.iter("a", "button", "input", "iframe", "img", "script"), None) is not None
            if not has_controls:
                found.update(block for block in members if not is_stock_phrase(block))
    return found


def _formulas_and_notes(layout: Layout, outline: Outline) -> set[Block]:
    """Return the formulas, footnotes and captions of code in the text. They are too short to look like prose."""
    in_note: set[Box | None] = set()
    for box in layout.boxes[outline.body.number + 1 : outline.body.last + 1]:
        if box.parent in in_note or box.element.get("role") in _NOTE_ROLES:
            in_note.add(box)
    inside = [block for block in outline.page if outline.body.contains(block.box)]
    return {
        *(block for block in inside if block.box in in_note),
        *(block for block in inside if any(style.markup in ("$", "$$") for _, style in block.runs)),
        *(block for block, after in pairwise(inside) if after.is_code and _is_named_caption(block.box)),
    }


def _is_named_caption(box: Box) -> bool:
    return box.tag == "figcaption" or bool(re.search("caption|title|filename", box.element.get("class", "")))


def _is_sentence(block: Block) -> bool:
    ends_sentence = block.text.rstrip('"”’)）').endswith((".", "!", "?", "。", "！", "？"))
    return (
        ends_sentence and block.weight >= 25 and block.link_weight < 0.5 * block.weight and not is_stock_phrase(block)
    )


def _is_searchable_prose(block: Block) -> bool:
    """Whether the block is a sentence outside the page's menus and footer."""
    if not _is_sentence(block):
        return False
    box: Box | None = block.box
    while box and box.tag not in ("main", "article", "body"):
        if box.tag in ("nav", "footer") or "footer" in (box.element.get("class"), box.element.get("id")):
            return False
        box = box.parent
    return True


def _rest_of_text(blocks: list[Block], kept: set[Block], outline: Outline) -> set[Block]:
    """Return the blocks without which the kept text would have holes, whatever their scores and names."""
    rest: set[Block] = set()
    in_main, in_page = set(outline.main), set(outline.page)
    by_text: dict[Box, list[Block]] = defaultdict(list)
    by_list: dict[Box, list[Block]] = defaultdict(list)
    for block in blocks:
        by_text[_text_box(block.box)].append(block)
        if block.box.parent and (block.cells or block.box.tag in ("li", "dt", "dd")):
            by_list[block.box.parent].append(block)
    for members in by_text.values():
        positions = [position for position, block in enumerate(members) if block in kept]
        if positions:
            rest.update(block for block in members[positions[0] : positions[-1]] if _reads_as_text(block))
            rest.update(block for block in members[positions[-1] :] if block.box.tag == "summary" and block in in_page)
    for members in by_list.values():
        if 2 * sum(block.weight for block in members if block in kept) > sum(block.weight for block in members):
            rest.update(block for block in members if not is_stock_phrase(block))
    rest.update(block for block in outline.main if block.is_code)
    for before, block in pairwise(blocks):
        is_question = before in in_main or (before.box.tag == "summary" and block in in_page)
        if (before in kept or before in rest) and is_question and _is_answer(block, before):
            rest.add(block)
    for block, after in reversed(list(pairwise(blocks))):
        is_label = block.box.tag in (*HEADING_TAGS, "summary", "dt") or (after.is_code and block in in_main)
        if is_label and block in in_page and (after in kept or after in rest) and not is_stock_phrase(block):
            rest.add(block)
    return rest


def _rest_of_series(blocks: list[Block], kept: set[Block]) -> set[Block]:
    """If nearly all blocks with the same markup are kept, such as the titles of a list's items, return the others."""
    series: dict[object, list[Block]] = defaultdict(list)
    for block in blocks:
        box, parent = block.box, block.box.parent or block.box
        if (classes := box.element.get("class")) and not is_stock_phrase(block):
            series[box.tag, classes, parent.tag, parent.element.get("class")].append(block)
    return {
        block
        for members in series.values()
        if sum(block in kept for block in members) >= 0.8 * len(members)
        for block in members
    }


def _introduced_lists(blocks: list[Block], kept: set[Block], outline: Outline) -> set[Block]:
    """Return the list that follows a kept heading, or a kept line that ends with a colon, such as a gallery."""
    found: set[Block] = set()
    in_page, announced = set(outline.page), None
    for before, block in pairwise(blocks):
        if before in kept and (before.box.tag in HEADING_TAGS[1:] or before.text.endswith((":", "："))):
            around = _list_around(block.box)
            if around and not around.contains(before.box) and _text_box(around).contains(before.box):
                announced = around
        if announced and announced.contains(block.box) and block in in_page and not is_stock_phrase(block):
            found.add(block)
    return found


def _list_around(box: Box | None) -> Box | None:
    for _ in range(5):
        if box is None or box.tag in ("ul", "ol"):
            return box
        box = box.parent
    return None


def _text_box(box: Box) -> Box:
    """Return the box whose text a block is part of. A box with no boxes inside it is only a paragraph."""
    if box.parent and box.last == box.number:
        box = box.parent
    while box.parent and box.tag in _STRUCTURE_TAGS:
        box = box.parent
    return box


def _reads_as_text(block: Block) -> bool:
    if block.box.tag not in _STRUCTURE_TAGS and block.weight < 80:
        return False
    return block.link_weight < 0.8 * block.weight and not is_stock_phrase(block)


def _is_answer(block: Block, question: Block) -> bool:
    if block.box.tag == "dd" or question.box.tag == "summary":
        return True
    return question.text.endswith(("?", "？")) and block.link_weight < 0.5 * block.weight


def _pictures_in(main: list[Block], layout: Layout, outline: Outline) -> list[Block]:
    """Return the pictures that stand in the main text or directly next to it."""
    kept = {block.position for block in (*main, outline.heading) if block}
    text_boxes = {_text_box(block.box) for block in main}
    found = []
    for pictures in (layout.pictures, layout.pictures[::-1]):
        for picture in pictures:
            if {picture.position - 1, picture.position + 1} & kept and _is_inside(picture.box, text_boxes, outline):
                kept.add(picture.position)
                found.append(picture)
    return list(dict.fromkeys(found))


def _is_inside(box: Box | None, text_boxes: set[Box], outline: Outline) -> bool:
    for _ in range(6):
        if box is None or box in text_boxes:
            break
        if outline.parts[box.number] == PagePart.BOILERPLATE or is_hidden(box.element):
            return False
        box = box.parent
    return box in text_boxes
