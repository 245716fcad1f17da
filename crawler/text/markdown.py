"""Writes blocks as Markdown. The page's own text is escaped, so that it never becomes markup."""

import re
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise

from crawler.text.blocks import Block, Box, Run
from crawler.text.code_blocks import code_language
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS
from crawler.tree.table_grid import cells_of, grid_of, rows_of

_SPECIAL = re.compile(r"[\\`*\[\]<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|!$")
_BLOCK_MARKER = re.compile(r"^(?=[#>+=-])|^\d{1,9}(?=[.)](?:\s|$))")
_MAX_NESTING = 12
_Columns = dict[Element, list[Element | None]]


def escaped(text: str) -> str:
    return _BLOCK_MARKER.sub(r"\g<0>\\", _escaped_inline(text))


def _escaped_inline(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def markdown_of(blocks: list[Block]) -> str:
    pieces: list[str] = []
    indents: dict[Box, str] = {}
    numbers: dict[Box | None, int] = {}
    previous: Block | None = None
    columns = cache(_columns)
    for table, group in groupby(blocks, lambda block: _table_of(block.box) if block.cells else block):
        block, *more = group
        lines = _table([block, *more], columns(table)) if isinstance(table, Box) else _lines(block)
        first, later = _prefixes(block.box, indents, numbers)
        if previous is not None:
            is_tight = first != later and previous.box.tag == "li" and not previous.cells
            if block.after_break and previous.box is block.box:
                pieces.append("  \n")
            elif is_tight:
                pieces.append("\n")
            else:
                pieces.append("\n\n")
        pieces.append(first + f"\n{later}".join(lines))
        previous = block
    return "".join(pieces)


def _prefixes(box: Box | None, indents: dict[Box, str], numbers: dict[Box | None, int]) -> tuple[str, str]:
    """Return the prefix of a block's first line and that of its other lines, inside lists and quotations.

    This updates `indents`, the indentation of each list item that has begun, and `numbers`, each list's next number.
    """
    containers = []
    while box:
        if box.tag in ("li", "blockquote"):
            containers.append(box)
        box = box.parent
    first = later = ""
    for box in containers[::-1][:_MAX_NESTING]:
        if box.tag == "blockquote":
            first, later = f"{first}> ", f"{later}> "
        elif box in indents:
            first, later = first + indents[box], later + indents[box]
        else:
            number = _number(box, "value", numbers.get(box.parent) or _number(box.parent or box, "start", 1))
            numbers[box.parent] = number + 1
            marker = f"{number}. " if box.parent and box.parent.tag == "ol" else "- "
            indents[box] = " " * len(marker)
            first, later = first + marker + _task_mark(box.element), later + indents[box]
    return first, later


def _task_mark(item: Element) -> str:
    """Return the mark of an item in a list of tasks. Its checkbox is disabled, unlike one in a form."""
    boxes = item.xpath("(. | p[1] | label[1] | p[1]/label[1])/input[@type='checkbox'][@disabled]")
    if not boxes:
        return ""
    return "[ ] " if boxes[0].get("checked") is None else "[x] "


def _number(box: Box, attribute: str, default: int) -> int:
    written = box.element.get(attribute, "")
    return int(written) if re.fullmatch("[0-9]{1,8}", written) else default


def _lines(block: Block) -> list[str]:
    if block.is_code:
        fence = _fence(block.text, 3)
        return [fence + code_language(block.box.element), *block.text.splitlines(), fence]
    if block.box.tag in HEADING_TAGS:
        return [f"{'#' * int(block.box.tag[1])} {_inline(block.runs)}"]
    return [_BLOCK_MARKER.sub(r"\g<0>\\", _inline(block.runs))]


def _fence(code: str, min_length: int) -> str:
    """Return a row of backticks that is longer than any row of them in the code."""
    return "`" * max(min_length, 1 + max(map(len, re.findall("`+", code)), default=0))


def _table_of(row: Box) -> Box:
    parent = row.parent or row
    if parent.tag in ("thead", "tbody", "tfoot") and parent.parent:
        return parent.parent
    return parent


def _columns(table: Box) -> _Columns:
    rows = rows_of(table.element)
    return dict(zip(rows, grid_of(rows), strict=True))


def _table(rows: list[Block], columns: _Columns) -> list[str]:
    """Return the lines of a table.

    Markdown has no spans, so a cell is repeated in each row that it spans, and the further columns that it spans stay
    empty.
    """
    texts: dict[Element | None, str] = {}
    cells = []
    for row in rows:
        own_cells = cells_of(row.box.element)
        row_texts = [" ".join(_inline(block.runs, "\\|") for block in cell) for cell in row.cells]
        if len(own_cells) == len(row_texts) and (line := columns.get(row.box.element)):
            texts.update(zip(own_cells, row_texts, strict=True))
            row_texts = ["" if cell is left else texts.get(cell, "") for left, cell in pairwise([None, *line])]
        cells.append(row_texts)
    width = max(map(len, cells))
    has_head = all(cell.tag == "th" for cell in cells_of(rows[0].box.element))
    head = cells.pop(0) if has_head else []
    return [f"| {' | '.join(row)} |" for row in (head + [""] * (width - len(head)), ["---"] * width, *cells)]


def _inline(runs: list[Run], pipe_in_code: str = "|") -> str:
    pieces = []
    for href, same_link in groupby(_with_valid_emphasis(runs), lambda run: run[1].href):
        text = ""
        for (markup, image), same_markup in groupby(same_link, lambda run: (run[1].markup, run[1].image)):
            words = "".join(words for words, _ in same_markup)
            if image:
                text += f"![{_escaped_inline(image[0])}]({_address(image[1])})"
            elif markup in ("$", "$$"):
                text += _wrapped(_inert_tex(words).replace("|", pipe_in_code), markup, markup)
            elif markup == "`":
                fence = _fence(words, 1)
                pad = " " if "`" in words else ""
                text += _wrapped(words.replace("|", pipe_in_code), fence + pad, pad + fence)
            else:
                text += _wrapped(_escaped_inline(words), markup, markup)
        if href:
            text = _wrapped(text, "[", f"]({_address(href)})")
        pieces.append(text)
    return " ".join("".join(pieces).split())


def _with_valid_emphasis(runs: list[Run]) -> list[Run]:
    """Move punctuation out of emphasis where a letter touches it. Markdown does not read `**注意：**水温` as bold."""
    joined = [("".join(text for text, _ in same), style) for style, same in groupby(runs, lambda run: run[1])]
    texts = ["", *(text for text, _ in joined), ""]
    result: list[Run] = []
    for position, (text, style) in enumerate(joined):
        if style.markup not in ("*", "**", "~~") or style.href or style.image:
            result.append((text, style))
            continue
        letters = [place for place, character in enumerate(text) if character.isalnum()]
        start, end = 0, len(text)
        if texts[position][-1:].isalnum():
            start = min(letters, default=end)
        if texts[position + 2][:1].isalnum():
            end = max(letters, default=start - 1) + 1
        plain = replace(style, markup="")
        result += [run for run in ((text[:start], plain), (text[start:end], style), (text[end:], plain)) if run[0]]
    return result


def _address(url: str) -> str:
    return re.sub(r"[()<>\s\\|`]", lambda match: f"%{ord(match[0]):02X}", url)


def _inert_tex(tex: str) -> str:
    """Add spaces, which TeX ignores, so that a reader without maths finds no HTML tag or link in the formula."""
    return re.sub(r"<(?=[A-Za-z/!?])|\](?=[(\[:])", r"\g<0> ", re.sub(r"(?<!\\)\$", r"\\$", tex)).replace("`", "'")


def _wrapped(text: str, opening: str, closing: str) -> str:
    """Put delimiters around the text. Spaces at its ends stay outside them, as Markdown requires."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text
