"""Compares the total that a list states, such as "1-10 of 47" or 共 35 条, with the number of rows that were read."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from crawler import tree
from crawler.model import Row
from crawler.rules.page import PageView
from crawler.rules.pagers import has_link_pager
from crawler.tree.inner_text import INVISIBLE_TAGS, lines_of
from crawler.tree.table_sections import is_row

_NUMBER = r"(\d{1,3}(?:[,.\u202f']\d{3})+|\d{1,9})(?![\d%]|[,.]\d)"
_ROWS = r"(?:results|items|rows|records|entries|products|matches)\b"
_TOTAL = re.compile(
    rf"(?:共|总计|總計|合计|总共)(?:有|计|找到|搜索到|查询到)?\s*{_NUMBER}\s*(?:条|條|项|項|笔|筆|个结果|个记录|件商品|篇)"
    r"(?!评论|回复|留言|消息)"
    rf"|全\s*{_NUMBER}\s*件"
    rf"|(?:总记录数|总条数|记录总数|总数)\s*[:：]?\s*{_NUMBER}"
    rf"|\d\s*(?:[-–—~]|to)\s*\d[\d,]*\s+(?:of|von|sur|de)\s+{_NUMBER}(?!\s*pages)"
    rf"|showing\s+\d[\d,]*\s+(?:out\s+)?of\s+{_NUMBER}(?!\s*pages)"
    rf"|\b(?:of|total|found)\s*:?\s+{_NUMBER}\s+{_ROWS}"
    rf"|^{_NUMBER}\s+(?:total\s+)?{_ROWS}(?:\s+(?:found|in total))?$"
    rf"|^total(?:\s+(?:rows|records|items)\s*:?)?\s+{_NUMBER}$",
    re.IGNORECASE,
)
_MAX_LINE_LENGTH = 120
_MAX_SHORTFALLS = 10


class StatedTotals:
    """The totals of one rule on one page. Each tab or filter has its own."""

    def __init__(self) -> None:
        self._positions: dict[str, set[int]] = defaultdict(set)
        self._stated: dict[str, set[int]] = defaultdict(set)
        # The total of a list whose other pages have URLs of their own. Only the whole crawl can reach it.
        self.across_pages = 0

    def add(self, page: PageView, state: Row, items: Sequence[tree.Element | None], positions: list[int]) -> None:
        """Note one capture. `positions` are those of the records of its `items`."""
        name = json.dumps(state, ensure_ascii=False)
        self._positions[name].update(positions)
        total = stated_total(page.root, items) if items else None
        if total is None:
            return
        if has_link_pager(page):
            self.across_pages = max(self.across_pages, total)
        else:
            self._stated[name].add(total)

    def shortfalls(self) -> list[str]:
        found = []
        for name, totals in self._stated.items():
            total, count, where = max(totals), len(self._positions[name]), f" for {name}"
            if name == "{}":
                count, where = len(set().union(*self._positions.values())), ""
            if count < total:
                found.append(
                    f"each: the page states a total of {total:,}{where}, but {count:,} rows were read; "
                    "for the rest, add a click_until_gone or scroll action, or raise its max"
                )
        return found[:_MAX_SHORTFALLS]


def stated_total(root: tree.Element, items: Sequence[tree.Element | None]) -> int | None:
    """Return the total that stands nearest to the items. Text inside the items does not count."""
    elements = [item for item in items if item is not None]
    if not elements:
        return _total_in(lines_of(root))
    is_in_list = set(elements)
    for element in elements:
        for ancestor in element.iterancestors():
            if ancestor in is_in_list:
                break
            is_in_list.add(ancestor)
    for ancestor in elements[0].iterancestors():
        if (rows := ancestor.get("aria-rowcount", "")).isdecimal() and len(rows) < 10:
            return int(rows) - _header_rows(ancestor)
        lines = [" ".join((ancestor.text or "").split())]
        for child in ancestor.iterchildren("*"):
            lines.append(" ".join((child.tail or "").split()))
            if child not in is_in_list and not _is_left_out(child):
                # The text of a line may run into the numbers of the pager's buttons, so its spans are tried first.
                blocks = lines_of(child)
                lines += [*map(tree.text_of, child.iter("span")), *blocks, " ".join(blocks)]
        if (total := _total_in(lines)) is not None:
            return total
    return None


def _is_left_out(element: tree.Element) -> bool:
    """Whether the element is hidden, or is another list's place, such as a second tab."""
    is_hidden = element.get("hidden") is not None or re.search(r"display:\s*none", element.get("style", ""))
    return bool(is_hidden) or element.tag in (*INVISIBLE_TAGS, "aside") or element.get("role") == "tabpanel"


def _header_rows(grid: tree.Element) -> int:
    """`aria-rowcount` includes the rows of the header. A grid may draw each of them in several pieces."""
    cells = [cell for cell in grid.iter("*") if cell.get("role") == "columnheader"]
    rows = [next(filter(is_row, cell.iterancestors()), cell.getparent()) for cell in cells]
    rows += grid.findall(".//thead/tr")
    return len({row.get("aria-rowindex") or row for row in rows if row is not None})


def _total_in(lines: list[str]) -> int | None:
    for line in lines:
        if len(line) <= _MAX_LINE_LENGTH and (match := _TOTAL.search(line)):
            return int(re.sub(r"\D", "", next(filter(None, match.groups()))))
    return None
