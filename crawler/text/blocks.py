"""A page as a flat list of paragraphs, each of which knows the elements around it."""

import re
from dataclasses import dataclass, field

from crawler import tree, urls
from crawler.tree import Element
from crawler.tree.inner_text import BLOCKS, UNREAD, shown_in

_BOXES = (BLOCKS - {"br"}) | {"center", "frame", "html", "iframe", "menu"}
_WORDLESS = UNREAD | {"audio", "canvas", "datalist", "object", "rp", "rt", "select", "svg", "textarea", "video"}
_MARKS = {"b": "**", "strong": "**", "em": "*", "i": "*", "code": "`", "kbd": "`", "tt": "`"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDDEN_CLASS = re.compile(
    r"sr-only|visually-?hidden|screen-?reader|headerlink|hash-link|mw-editsection"
    r"|(?:tooltip|popover|rollover|hovercard)[-_]?(?:text|content|block|box|body)",
    re.IGNORECASE,
)
_WIDE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_MOST_BLOCKS_IN_A_CELL = 4


def weight_of(text: str) -> int:
    """Length in letters. A Chinese character says about as much as three."""
    return len(text) if text.isascii() else 3 * len(text) - 2 * len(_WIDE.sub("", text))


@dataclass(eq=False, slots=True)
class Box:
    """A block-level element. Boxes are numbered in document order, so those inside it run up to `last`."""

    element: Element
    parent: "Box | None"
    number: int
    last: int = 0

    @property
    def tag(self) -> str:
        return str(self.element.tag)

    def holds(self, other: "Box") -> bool:
        return self.number <= other.number <= self.last


@dataclass(frozen=True, slots=True)
class Style:
    href: str | None = None
    marks: str = ""
    in_link: bool = False


Run = tuple[str, Style]


@dataclass(eq=False, slots=True)
class Block:
    """A paragraph, a line after `<br>`, or a table's row, which has `cells`."""

    box: Box
    runs: list[Run]
    text: str
    weight: int
    linked: int
    is_code: bool = False
    after_break: bool = False
    cells: list[list["Block"]] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]
    blocks: list[Block]


def is_hidden(element: Element) -> bool:
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _HIDDEN_STYLE.search(style))


def lay_out(root: Element) -> Layout:
    return _Walk(root).layout


class _Walk:
    def __init__(self, root: Element) -> None:
        self.layout = Layout([], [])
        self._box = Box(root, None, 0)
        self._runs: list[Run] = []
        self._open_pres = 0
        self._after_break = False
        self.layout.boxes.append(self._box)
        # A number stands for the end of the open box, and is the count of blocks before it.
        pending: list[tuple[Element | str | int, Style]] = [(node, Style()) for node in reversed(shown_in(root))]
        while pending:
            node, style = pending.pop()
            if isinstance(node, str):
                self._runs.append((node, style))
            elif isinstance(node, int):
                self._close(node)
            elif node.tag == "br":
                self._break_line(style)
            elif isinstance(node.tag, str) and node.tag not in _WORDLESS:
                if node.tag in _BOXES or (node.tag == "button" and not self._has_text()):
                    pending.append((self._open(node), style))
                elif is_hidden(node) or _HIDDEN_CLASS.search(node.get("class", "")):
                    continue
                style = self._styled(node, style)
                pending.extend([(child, style) for child in reversed(_raised(node) or shown_in(node))])
        self._flush()
        self._box.last = len(self.layout.boxes) - 1

    def _has_text(self) -> bool:
        return any(not text.isspace() for text, _ in reversed(self._runs))

    def _styled(self, element: Element, style: Style) -> Style:
        if element.tag == "a" and (href := element.get("href")) is not None:
            document = tree.document_of(element)
            # A heading that links to itself is no navigation.
            if href.startswith("#") and element.getparent() is not None and _is_in_heading(element):
                return style
            url = urls.resolve(href.strip(), document.get("_base"), document.get("_charset", "utf-8"))
            return Style(url if url and urls.is_web(url) else None, style.marks, True)
        mark = _MARKS.get(str(element.tag))
        return Style(style.href, mark, style.in_link) if mark and style.marks != "`" else style

    def _break_line(self, style: Style) -> None:
        if self._open_pres:
            self._runs.append(("\n", style))
        else:
            self._after_break = self._flush()

    def _open(self, element: Element) -> int:
        if self._open_pres:
            self._open_pres += 1
            return -1
        self._flush()
        self._after_break = False
        self._open_pres += element.tag == "pre"
        self._box = Box(element, self._box, len(self.layout.boxes))
        self.layout.boxes.append(self._box)
        return len(self.layout.blocks)

    def _close(self, first_block: int) -> None:
        if first_block < 0:
            self._open_pres -= 1
            self._runs += [("\n", Style())] if self._runs and not self._runs[-1][0].endswith("\n") else []
            return
        self._flush()
        self._after_break, self._open_pres = False, 0
        self._box.last = len(self.layout.boxes) - 1
        if self._box.tag == "tr":
            self._join_row(first_block)
        assert self._box.parent
        self._box = self._box.parent

    def _flush(self) -> bool:
        runs, self._runs = self._runs, []
        text = "".join([text for text, _ in runs])
        if not text or text.isspace():
            return False
        text = text.strip("\n").rstrip() if self._open_pres else " ".join(text.split())
        linked = sum(weight_of(" ".join(run.split())) for run, style in runs if style.in_link)
        block = Block(self._box, runs, text, weight_of(text), linked, bool(self._open_pres), self._after_break)
        self.layout.blocks.append(block)
        return True

    def _join_row(self, first_block: int) -> None:
        """A row of data becomes one block. A row that only lays out the page stays as it is."""
        row, blocks = self._box, self.layout.blocks
        if not 0 < len(blocks) - first_block <= 200:
            return
        inner = self.layout.boxes[row.number + 1 :]
        if any(box.tag in ("table", "pre", "h1", "h2") for box in inner):
            return
        cells = [[one for one in blocks[first_block:] if box.holds(one.box)] for box in inner if box.parent is row]
        if len(cells) > 1 and all(len(cell) <= _MOST_BLOCKS_IN_A_CELL for cell in cells):
            parts = blocks[first_block:]
            text = "\t".join(" ".join(one.text for one in cell) for cell in cells).strip()
            if text and sum(map(len, cells)) == len(parts) and max(one.weight for one in parts) < 1500:
                weight, linked = sum(one.weight for one in parts), sum(one.linked for one in parts)
                blocks[first_block:] = [Block(row, [], text, weight, linked, cells=cells)]


def _raised(element: Element) -> list[Element | str]:
    """A power or a footnote's number stays raised, or 10³ would read 103."""
    text = "".join(element.itertext()).strip() if element.tag == "sup" and len(element) < 2 else ""
    return [text.translate(_RAISED)] if re.fullmatch(r"[-+−]?[0-9]{1,4}", text) else []


def _is_in_heading(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and parent.tag in ("h1", "h2", "h3", "h4", "h5", "h6")
