"""Recognises what syntax highlighters put around code: its language, line numbers and buttons."""

import re
from itertools import islice

from crawler.tree import Element

_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:lang(?:uage)?-|(?:mw-)?highlight-(?:source-|lang-)?|brush:\s*|sourceCode |^hljs (?=\w+$))"
    r"([\w+#.-]+)"
)
_NO_LANGUAGE = frozenset({"none", "default", "plain", "plaintext", "nohighlight", "undefined", "auto"})
_LINE_NUMBER_CLASS = re.compile(r"(?i)lines?[-_]?n(?:um|o)|gutter|blob-num|\blnt?\b|ln-numbers|pre-numbering")


def code_language(pre: Element) -> str:
    """Return the language that is named on a block of code, on its `code` element or on a wrapper."""
    # A table that sets line numbers beside the code does not count as a wrapper.
    wrappers = (element for element in pre.iterancestors() if element.tag not in ("td", "tr", "tbody"))
    for element in (*pre.findall("code")[:1], pre, *islice(wrappers, 3)):
        if element.tag in ("html", "body"):
            break
        named = [
            element.get("data-language"),
            element.get("data-lang"),
            *_LANGUAGE_CLASS.findall(element.get("class", "")),
        ]
        if element.tag == "figure":
            named += re.findall(r"^highlight (\S+)$", element.get("class", ""))
        for name in named:
            if name and re.fullmatch(r"[\w+#.-]{1,30}", name):
                return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def is_line_number(element: Element, classes: str) -> bool:
    """Whether the element holds the number of a line of code, or a column of such numbers."""
    if element.tag in ("pre", "code") or not _LINE_NUMBER_CLASS.search(classes):
        return False
    if "gutter" in classes and element.tag != "td":
        return False
    return all(not text.strip() or "".join(text.split()).isdigit() for text in element.itertext())


def is_code_table(table: Element) -> bool:
    """Whether the table has a row for each line of code, with the line's number in the first cell."""
    row = next(table.iter("tr"), None)
    cells = [] if row is None else row.findall("td")
    if len(cells) < 2 or next(table.iter("pre"), None) is not None:
        return False
    return is_line_number(cells[0], cells[0].get("class", "")) and "code" in cells[-1].get("class", "")


def code_in_table(table: Element) -> str:
    """Return the code in such a table, without the white space that only indents the table's markup."""
    lines = []
    for cell in table.iter("td"):
        if "code" in cell.get("class", ""):
            code = next(cell.iter("code"), cell)
            lines.append("".join(code.itertext()).rstrip())
    return "\n".join(lines)


def is_code_decoration(element: Element, classes: str) -> bool:
    """Whether the element is a copy button or the name of the language, next to a block of code."""
    if element.tag != "button" and classes not in ("lang", "language", "code-lang", "copy"):
        return False
    parent = element.getparent()
    return parent is not None and len(parent) < 8 and (parent.tag == "pre" or parent.find("pre") is not None)
