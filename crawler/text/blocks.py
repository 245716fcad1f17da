"""Turns a page into a flat list of paragraphs (blocks), each of which knows the elements (boxes) around it."""

import re
from dataclasses import dataclass, field, replace

from crawler import tree, urls
from crawler.text.code_blocks import code_in_table, is_code_decoration, is_code_table, is_line_number
from crawler.text.maths import formula_of
from crawler.text.tab_labels import tabs_of
from crawler.tree import Element
from crawler.tree.inner_text import BLOCK_TAGS, HEADING_TAGS, INVISIBLE_TAGS, STRUCK_TAGS, rendered_children

_BOX_TAGS = (BLOCK_TAGS - {"br"}) | {"center", "frame", "html", "iframe", "menu"}
_IGNORED_TAGS = INVISIBLE_TAGS | {
    "title",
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
_MARKUP = {
    **dict.fromkeys(("b", "strong"), "**"),
    **dict.fromkeys(("em", "i"), "*"),
    **dict.fromkeys(("code", "kbd", "tt"), "`"),
    **dict.fromkeys(STRUCK_TAGS, "~~"),
}
_HIDDEN_CLASS = re.compile(
    r"sr-only|visually-?hidden|screen-?reader|headerlink|hash-link|mw-editsection"
    r"|(?:tooltip|popover|rollover)[-_]?(?:text|content|block|box|body)",
    re.IGNORECASE,
)
_BUTTON_CLASS = re.compile(r"(?:^|[\s_-])(?:button|btn)(?:\s|$)")
# Joiners are not among these, because they change how Persian words and emoji are shown.
_ZERO_WIDTH = re.compile("[\u00ad\u200b\u2060\ufeff]")
_BACKLINKS = ("↑", "^", "↩", "↩\ufe0e")
# A picture that is narrower or lower than this is an icon, an avatar or a tracking pixel.
_MIN_PICTURE_SIZE = 50
_ICON_CLASS = re.compile(r"avatar|emoji|icon\b|smilie", re.IGNORECASE)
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
    inside any link. `image` is the description and the URL of a picture, whose run has no text.
    """

    href: str | None = None
    markup: str = ""
    in_link: bool = False
    image: tuple[str, str] | None = None


# A run is a piece of text that has one style.
Run = tuple[str, Style]


@dataclass(eq=False, slots=True)
class Block:
    """A paragraph, a line after `<br>`, or a table row.

    `weight` is the length of the text, as `weight_of` counts it, and `link_weight` is the part of that inside links.
    Only a table row has `cells`. A block that holds only pictures has no text. `position` counts the page's blocks.
    """

    box: Box
    runs: list[Run]
    text: str
    weight: int
    link_weight: int
    is_code: bool = False
    after_break: bool = False
    cells: list[list["Block"]] = field(default_factory=list)
    position: int = 0


@dataclass(frozen=True)
class Layout:
    """The boxes and the blocks of a page, in document order.

    The blocks without text are in `pictures`. `tab_panels` are the elements that begin with their tab's label.
    """

    boxes: list[Box]
    blocks: list[Block]
    pictures: list[Block]
    tab_panels: frozenset[Element]


def is_hidden(element: Element) -> bool:
    # `_shown` marks an element that a recorded control shows.
    return tree.hides_itself(element) and element.get("_shown") is None


def is_button(element: Element) -> bool:
    """Whether the element is a button, or a link that is made to look like one."""
    if element.tag == "button" or element.get("role") == "button":
        return True
    return element.tag == "a" and bool(_BUTTON_CLASS.search(element.get("class", "")))


def layout_of(root: Element) -> Layout:
    return _LayoutBuilder(root).layout


class _LayoutBuilder:
    """Walks a tree once and builds its `layout`. It uses no recursion, because a page may be nested very deeply."""

    def __init__(self, root: Element) -> None:
        self._tabs = tabs_of(root)
        self.layout = Layout([], [], [], frozenset(self._tabs.labels))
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
                self._runs.append((node if node.isascii() else _ZERO_WIDTH.sub("", node), style))
            elif isinstance(node, int):
                self._close(node)
            elif node.tag == "br":
                self._break_line(style)
            elif isinstance(node.tag, str):
                pending.extend(reversed(self._enter(node, style)))
        self._flush()
        self._box.last = len(self.layout.boxes) - 1
        blocks = self.layout.blocks
        for position, block in enumerate(blocks):
            block.position = position
        self.layout.pictures.extend(block for block in blocks if not block.text)
        blocks[:] = [block for block in blocks if block.text]

    def _enter(self, element: Element, style: Style) -> list[tuple[Element | str | int, Style]]:
        """Start an element, and return what has to be read inside it, in order."""
        tag, classes = element.tag, element.get("class", "")
        if formula := formula_of(element, classes):
            self._runs.append((formula.tex, replace(style, markup="$$" if formula.is_display else "$")))
            return []
        if tag in _IGNORED_TAGS or element in self._tabs.controls or _is_decoration(element, classes):
            return []
        end: list[tuple[Element | str | int, Style]] = []
        if tag in _BOX_TAGS or element in self._tabs.labels or self._is_own_line(element):
            end.append((self._open(element), style))
        elif is_hidden(element) or _HIDDEN_CLASS.search(classes):
            return []
        if tag == "table" and is_code_table(element):
            return [(code_in_table(element), style), *end]
        if label := self._tabs.labels.get(element):
            self._runs.append((label, Style(markup="**")))
            self._flush()
        if tag == "img" and not self._pre_depth and (picture := picture_of(element)):
            self._runs.append(("", replace(style, image=picture)))
        style = self._styled(element, style)
        return [*((child, style) for child in _superscript(element) or rendered_children(element)), *end]

    def _is_own_line(self, element: Element) -> bool:
        """A button is a block of its own, unless it is a word of a sentence or of a heading."""
        if not is_button(element) or (self._box.tag in HEADING_TAGS and element.tag != "button"):
            return False
        return all(style.in_link or not text.strip() for text, style in reversed(self._runs))

    def _styled(self, element: Element, style: Style) -> Style:
        if element.tag == "a" and (href := element.get("href")) is not None:
            # A heading that links to itself is not navigation, so its text does not count as link text.
            # Neither does a footnote's number that leads back to the text.
            if href.startswith("#") and (_is_in_heading(element) or element.get("role") == "doc-backlink"):
                return style
            return Style(web_url_at(element, href), style.markup, True)
        markup = _MARKUP.get(str(element.tag))
        return Style(style.href, markup, style.in_link) if markup and style.markup not in ("`", "~~") else style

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
        if element.tag == "pre" or (element.tag == "table" and is_code_table(element)):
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
        if not text.strip() and not any(style.image for _, style in runs):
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
        text = "\t".join(" ".join(block.text for block in cell).strip() for cell in cells).strip()
        is_all_in_cells = sum(map(len, cells)) == len(parts)
        if text and is_all_in_cells and max(block.weight for block in parts) < _MAX_CELL_WEIGHT:
            weight, link_weight = sum(block.weight for block in parts), sum(block.link_weight for block in parts)
            blocks[first_block:] = [Block(row, [], text, weight, link_weight, cells=cells)]


def web_url_at(element: Element, reference: str) -> str | None:
    """Resolve a reference in the document that holds the element. Return None unless it is an http or https URL."""
    document = tree.document_of(element)
    url = urls.resolve(reference.strip(), document.get("_base"), document.get("_charset", "utf-8"))
    return url if url and urls.is_web(url) else None


def picture_of(image: Element) -> tuple[str, str] | None:
    """Return the description and the URL of an image, unless it is only an icon."""
    sizes = (image.get(side, "") for side in ("width", "height"))
    if any(re.fullmatch("[0-9]{1,2}", size) and int(size) < _MIN_PICTURE_SIZE for size in sizes):
        return None
    if _ICON_CLASS.search(image.get("class", "")):
        return None
    # Until a lazy loader has run, `src` holds only a placeholder.
    for name in ("_src", "data-src", "data-original", "data-lazy-src", "src"):
        if (reference := image.get(name)) and (url := web_url_at(image, reference)):
            return " ".join(image.get("alt", "").split()), url
    return None


def _is_decoration(element: Element, classes: str) -> bool:
    """Whether the element is a heading's anchor or button, a footnote's way back, or a highlighter's addition."""
    if element.tag == "a" and "#" in element.get("href", "") and _is_in_heading(element):
        return not any(character.isalnum() for text in element.itertext() for character in text)
    if element.tag == "a" and element.get("href", "").startswith("#") and (element.text or "").strip() in _BACKLINKS:
        return True
    if element.tag == "button" and _is_in_heading(element):
        return element.get("aria-expanded") is None and bool(element.xpath("normalize-space(../text())"))
    return is_code_decoration(element, classes) or (bool(classes) and is_line_number(element, classes))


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
    return parent is not None and parent.tag in HEADING_TAGS
