"""Blocks as Markdown. Whatever the page said stays text."""

import re
from functools import cache
from itertools import groupby, pairwise

from crawler.text.blocks import Block, Box, Run
from crawler.text.content import HEADINGS
from crawler.tree import Element
from crawler.tree.table_grid import cells_of, grid_of, rows_of

_SPECIAL = re.compile(r"[\\`*\[\]<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$")
_OPENS_A_BLOCK = re.compile(r"^(?=[#>+=-])|^\d{1,9}(?=[.)](?:\s|$))")
_DEEPEST = 12
_Columns = dict[Element, list[Element | None]]


def escaped(text: str) -> str:
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", _SPECIAL.sub(r"\\\g<0>", text))


def markdown_of(blocks: list[Block]) -> str:
    pieces: list[str] = []
    begun: dict[Box, str] = {}
    numbers: dict[Box | None, int] = {}
    before: Block | None = None
    columns = cache(_columns)
    for table, group in groupby(blocks, lambda block: _table_of(block.box) if block.cells else block):
        block, *more = group
        lines = _table([block, *more], columns(table)) if isinstance(table, Box) else _lines(block)
        first, later = _prefixes(block.box, begun, numbers)
        if before is not None:
            is_tight = first != later and before.box.tag == "li" and not before.cells
            pieces.append("  \n" if block.after_break and before.box is block.box else "\n" if is_tight else "\n\n")
        pieces.append(first + f"\n{later}".join(lines))
        before = block
    return "".join(pieces)


def _prefixes(box: Box | None, begun: dict[Box, str], numbers: dict[Box | None, int]) -> tuple[str, str]:
    """What starts a block's first line, and its others, within lists and quotations."""
    around = []
    while box:
        around += [box] if box.tag in ("li", "blockquote") else []
        box = box.parent
    first = later = ""
    for box in around[::-1][:_DEEPEST]:
        if box.tag == "blockquote":
            first, later = f"{first}> ", f"{later}> "
        elif box in begun:
            first, later = first + begun[box], later + begun[box]
        else:
            number = _number(box, "value", numbers.get(box.parent) or _number(box.parent or box, "start", 1))
            numbers[box.parent] = number + 1
            marker = f"{number}. " if box.parent and box.parent.tag == "ol" else "- "
            begun[box] = " " * len(marker)
            first, later = first + marker, later + begun[box]
    return first, later


def _number(box: Box, attribute: str, default: int) -> int:
    written = box.element.get(attribute, "")
    return int(written) if re.fullmatch("[0-9]{1,8}", written) else default


def _lines(block: Block) -> list[str]:
    if block.is_code:
        fence = _fence(block.text, 3)
        return [fence, *block.text.splitlines(), fence]
    if block.box.tag in HEADINGS:
        return [f"{'#' * int(block.box.tag[1])} {_inline(block.runs)}"]
    return [_OPENS_A_BLOCK.sub(r"\g<0>\\", _inline(block.runs))]


def _fence(code: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", code)), default=0))


def _table_of(row: Box) -> Box:
    parent = row.parent or row
    return (parent.tag in ("thead", "tbody", "tfoot") and parent.parent) or parent


def _columns(table: Box) -> _Columns:
    rows = rows_of(table.element)
    return dict(zip(rows, grid_of(rows), strict=True))


def _table(rows: list[Block], columns: _Columns) -> list[str]:
    """Markdown has no spans: a cell is repeated down the rows that it spans, and leaves further columns empty."""
    texts: dict[Element | None, str] = {}
    cells = []
    for row in rows:
        own = cells_of(row.box.element)
        said = [" ".join(_inline(one.runs, "\\|") for one in cell) for cell in row.cells]
        if len(own) == len(said) and (line := columns.get(row.box.element)):
            texts.update(zip(own, said, strict=True))
            said = ["" if cell is left else texts.get(cell, "") for left, cell in pairwise([None, *line])]
        cells.append(said)
    width = max(map(len, cells))
    has_head = all(cell.tag == "th" for cell in cells_of(rows[0].box.element))
    head = cells.pop(0) if has_head else []
    return [f"| {' | '.join(row)} |" for row in (head + [""] * (width - len(head)), ["---"] * width, *cells)]


def _inline(runs: list[Run], pipe_in_code: str = "|") -> str:
    pieces = []
    for href, linked in groupby(runs, lambda run: run[1].href):
        text = ""
        for marks, marked in groupby(linked, lambda run: run[1].marks):
            words = "".join(words for words, _ in marked)
            if marks == "`":
                fence, pad = _fence(words, 1), " " * ("`" in words)
                text += _wrapped(words.replace("|", pipe_in_code), fence + pad, pad + fence)
            else:
                text += _wrapped(_SPECIAL.sub(r"\\\g<0>", words), marks, marks)
        address = href and re.sub(r"[()<>\s\\|`]", lambda match: f"%{ord(match[0]):02X}", href)
        pieces.append(_wrapped(text, "[", f"]({address})") if href else text)
    return " ".join("".join(pieces).split())


def _wrapped(text: str, opening: str, closing: str) -> str:
    """Markdown wants the spaces outside."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text
