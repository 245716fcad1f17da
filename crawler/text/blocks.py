"""Turns a page into a flat list of paragraphs (blocks), each of which knows the elements (boxes) around it."""

import re
from dataclasses import dataclass, field

from crawler import tree, urls
from crawler.tree import Element
from crawler.tree.inner_text import BLOCK_TAGS, INVISIBLE_TAGS, rendered_children

_BOX_TAGS = (BLOCK_TAGS - {"br"}) | {"center", "frame", "html", "iframe", "menu"}
_IGNORED_TAGS = INVISIBLE_TAGS | {
    "audio",
    "canvas",
    "datalist",
    "object",
    "rp",
    "rt",
    "select",
    "svg",
    "textarea",
    "video",
}
_MARKUP = {"b": "**", "strong": "**", "em": "*", "i": "*", "code": "`", "kbd": "`", "tt": "`"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDDEN_CLASS = re.compile(
    r"sr-only|visually-?hidden|screen-?reader|headerlink|hash-link|mw-editsection"
    r"|(?:tooltip|popover|rollover|hovercard)[-_]?(?:text|content|block|box|body)",
    re.IGNORECASE,
)
_CJK = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
# A table row that exceeds one of these limits lays out the page and holds no data.
_MAX_BLOCKS_PER_CELL = 4
_MAX_BLOCKS_PER_ROW = 200
_MAX_CELL_WEIGHT = 1500
# The start position that is recorded for an element inside `<pre>`, which gets no box of its own.
_INSIDE_PRE = -1


def weight_of(text: str) -> int:
    """Return the length of a text in letters. A Chinese, Japanese or Korean character counts as three letters."""
    return len(text) if text.isascii() else 3 * len(text) - 2 * len(_CJK.sub("", text))


@dataclass(eq=False, slots=True)
class Box:
    """A block-level element.

    Boxes are numbered in document order, so the boxes inside this one have the numbers from `number + 1` to `last`.
    """

    element: Element
    parent: "Box | None"
    number: int
    last: int = 0

    @property
    def tag(self) -> str:
        return str(self.element.tag)

    def contains(self, other: "Box") -> bool:
        return self.number <= other.number <= self.last


@dataclass(frozen=True, slots=True)
class Style:
    """The inline formatting of some text.

    `markup` is its Markdown delimiter, such as `**`. `href` is set only for links to web URLs, while `in_link` is true
    inside any link.
    """

    href: str | None = None
    markup: str = ""
    in_link: bool = False


# A run is a piece of text that has one style.
Run = tuple[str, Style]


@dataclass(eq=False, slots=True)
class Block:
    """A paragraph, a line after `<br>`, or a table row.

    `weight` is the length of the text, as `weight_of` counts it, and `link_weight` is the part of that inside links.
    Only a table row has `cells`.
    """

    box: Box
    runs: list[Run]
    text: str
    weight: int
    link_weight: int
    is_code: bool = False
    after_break: bool = False
    cells: list[list["Block"]] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """The boxes and the blocks of a page, both in document order."""

    boxes: list[Box]
    blocks: list[Block]


def is_hidden(element: Element) -> bool:
    # `_shown` marks an element that a recorded control shows.
    if element.get("_shown") is not None:
        return False
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _HIDDEN_STYLE.search(style))


def layout_of(root: Element) -> Layout:
    return _LayoutBuilder(root).layout


class _LayoutBuilder:
    """Walks a tree once and builds its `layout`. It uses no recursion, because a page may be nested very deeply."""

    def __init__(self, root: Element) -> None:
        self.layout = Layout([], [])
        self._box = Box(root, None, 0)
        self._runs: list[Run] = []
        self._pre_depth = 0
        self._after_break = False
        self.layout.boxes.append(self._box)
        # A number on this stack means that the current box ends. It is the count of the blocks before that box.
        pending: list[tuple[Element | str | int, Style]] = [
            (node, Style()) for node in reversed(rendered_children(root))
        ]
        while pending:
            node, style = pending.pop()
            if isinstance(node, str):
                self._runs.append((node, style))
            elif isinstance(node, int):
                self._close(node)
            elif node.tag == "br":
                self._break_line(style)
            elif isinstance(node.tag, str) and node.tag not in _IGNORED_TAGS:
                if node.tag in _BOX_TAGS or (node.tag == "button" and not self._has_text()):
                    pending.append((self._open(node), style))
                elif is_hidden(node) or _HIDDEN_CLASS.search(node.get("class", "")):
                    continue
                style = self._styled(node, style)
                pending.extend([(child, style) for child in reversed(_superscript(node) or rendered_children(node))])
        self._flush()
        self._box.last = len(self.layout.boxes) - 1

    def _has_text(self) -> bool:
        return any(not text.isspace() for text, _ in reversed(self._runs))

    def _styled(self, element: Element, style: Style) -> Style:
        if element.tag == "a" and (href := element.get("href")) is not None:
            document = tree.document_of(element)
            # A heading that links to itself is not navigation, so its text does not count as link text.
            if href.startswith("#") and element.getparent() is not None and _is_in_heading(element):
                return style
            url = urls.resolve(href.strip(), document.get("_base"), document.get("_charset", "utf-8"))
            return Style(url if url and urls.is_web(url) else None, style.markup, True)
        markup = _MARKUP.get(str(element.tag))
        return Style(style.href, markup, style.in_link) if markup and style.markup != "`" else style

    def _break_line(self, style: Style) -> None:
        if self._pre_depth:
            self._runs.append(("\n", style))
        else:
            self._after_break = self._flush()

    def _open(self, element: Element) -> int:
        """Start a box, and return the position that its first block will have."""
        if self._pre_depth:
            self._pre_depth += 1
            return _INSIDE_PRE
        self._flush()
        self._after_break = False
        if element.tag == "pre":
            self._pre_depth += 1
        self._box = Box(element, self._box, len(self.layout.boxes))
        self.layout.boxes.append(self._box)
        return len(self.layout.blocks)

    def _close(self, first_block: int) -> None:
        if first_block == _INSIDE_PRE:
            self._pre_depth -= 1
            if self._runs and not self._runs[-1][0].endswith("\n"):
                self._runs.append(("\n", Style()))
            return
        self._flush()
        self._after_break, self._pre_depth = False, 0
        self._box.last = len(self.layout.boxes) - 1
        if self._box.tag == "tr":
            self._join_row(first_block)
        assert self._box.parent
        self._box = self._box.parent

    def _flush(self) -> bool:
        """Make a block of the text that was collected so far. Return whether there was any text."""
        runs, self._runs = self._runs, []
        text = "".join([text for text, _ in runs])
        if not text or text.isspace():
            return False
        text = text.strip("\n").rstrip() if self._pre_depth else " ".join(text.split())
        link_weight = sum(weight_of(" ".join(run.split())) for run, style in runs if style.in_link)
        block = Block(self._box, runs, text, weight_of(text), link_weight, bool(self._pre_depth), self._after_break)
        self.layout.blocks.append(block)
        return True

    def _join_row(self, first_block: int) -> None:
        """Replace the blocks of a row of data by one block. A row that only lays out the page stays as it is."""
        row, blocks = self._box, self.layout.blocks
        if not 0 < len(blocks) - first_block <= _MAX_BLOCKS_PER_ROW:
            return
        inner = self.layout.boxes[row.number + 1 :]
        if any(box.tag in ("table", "pre", "h1", "h2") for box in inner):
            return
        parts = blocks[first_block:]
        cells = [[block for block in parts if box.contains(block.box)] for box in inner if box.parent is row]
        if len(cells) < 2 or any(len(cell) > _MAX_BLOCKS_PER_CELL for cell in cells):
            return
        text = "\t".join(" ".join(block.text for block in cell) for cell in cells).strip()
        is_all_in_cells = sum(map(len, cells)) == len(parts)
        if text and is_all_in_cells and max(block.weight for block in parts) < _MAX_CELL_WEIGHT:
            weight, link_weight = sum(block.weight for block in parts), sum(block.link_weight for block in parts)
            blocks[first_block:] = [Block(row, [], text, weight, link_weight, cells=cells)]


def _superscript(element: Element) -> list[Element | str]:
    """Return a number in `<sup>` as superscript digits, so that 10³ does not become 103. Else return nothing."""
    if element.tag != "sup" or len(element) > 1:
        return []
    text = "".join(element.itertext()).strip()
    if not re.fullmatch(r"[-+−]?[0-9]{1,4}", text):
        return []
    return [text.translate(_SUPERSCRIPT_DIGITS)]


def _is_in_heading(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and parent.tag in ("h1", "h2", "h3", "h4", "h5", "h6")
