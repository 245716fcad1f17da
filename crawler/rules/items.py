"""The items of a list: each match of a rule's `each`, with its fields and with what it leads to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from crawler import tree
from crawler.config import Rule
from crawler.config.rules import PLACEHOLDER
from crawler.config.values import first_match
from crawler.model import Row
from crawler.rules.clicked_items import clicked_elements
from crawler.rules.detect import DetectedValues
from crawler.rules.fields import alternatives, read_fields
from crawler.rules.json_values import at_path
from crawler.rules.page import PageView
from crawler.rules.table_values import read_table
from crawler.tree.table_sections import is_row, sections_of

# The value of `_opens` starts with this if the click opened a dialog or a panel, and not a URL.
DIALOG_PREFIX = "capture:"


@dataclass(frozen=True)
class Item:
    """`node` is an element or a JSON value. Items with one `source` were shown, or were loaded, together.

    `element` is where the page shows the item. An item from JSON has none. `clicked` are the elements whose clicks
    opened something for it.
    """

    node: Any
    element: tree.Element | None
    clicked: list[tree.Element]
    fields: Row
    problems: list[str]
    source: int = 0


def items_of(rule: Rule, page: PageView) -> list[Any]:
    """Return the matches of the rule's `each`. A rule without `each` has one item, the whole page."""
    return [node for node, _ in _items_with_elements(rule, page)]


def _items_with_elements(rule: Rule, page: PageView) -> list[tuple[Any, tree.Element | None]]:
    if rule.each is None:
        return [(page.root, page.root)]
    all_items = rule.each.model_copy(update={"all": True})
    matches: list[Any] = next(filter(None, alternatives(all_items, page.root, page)), [])
    if rule.each.table:
        tables = [match for match in matches if isinstance(match, tree.Element)]
        return [pair for table in tables for pair in zip(read_table(table), _row_elements(table), strict=True)]
    return [(match, match if isinstance(match, tree.Element) else None) for match in matches]


def _row_elements(table: tree.Element) -> Iterator[tree.Element | None]:
    above: set[tree.Element | None] = set()
    for section in sections_of(table)[:1]:
        for line in section.body:
            # A cell that spans several rows belongs to the first of them.
            cell = next((cell for cell in line if cell is not None and cell not in above), None)
            yield None if cell is None else next(filter(is_row, cell.iterancestors()), None)
            above = set(line)


def read_items(rule: Rule, page: PageView) -> list[Item]:
    """Read the fields of each item. Both records and links need them, so the page keeps the result."""
    key = ("items", rule.name)
    if key not in page.cache:
        page.cache[key] = []
        for source, view in enumerate(_sources(rule, page)):
            found = _items_with_elements(rule, view)
            clicks = clicked_elements([element for _, element in found], page)
            for (node, element), clicked in zip(found, clicks, strict=True):
                problems: list[str] = []
                fields = read_fields(rule.fields, node, page, problems)
                if rule.detect and element is not None:
                    detected = DetectedValues(rule.detect)
                    detected.read(element, page)
                    fields = detected.joined_with(fields, rule.fields)
                page.cache[key].append(Item(node, element, clicked, fields, problems, source))
    items: list[Item] = page.cache[key]
    return items


def reads_items_from_responses(rule: Rule) -> bool:
    """Responses belong to all captures of a page, so such items are read for only one of them."""
    return rule.each is not None and rule.each.response is not None


def _sources(rule: Rule, page: PageView) -> Iterator[PageView]:
    """Responses are read one at a time, because a page may load the same items twice."""
    if rule.each is None or rule.each.response is None:
        yield page
        return
    matching = [response for response in page.fetched.responses if first_match([rule.each.response], response.url)]
    if len(matching) < 2:
        yield page
        return
    for response in matching:
        yield replace(page, fetched=replace(page.fetched, responses=(response,)))


def dialog_ids(item: Item) -> list[str]:
    """Return the ids of the dialogs and panels that clicks on the item opened."""
    opened = (element.get("_opens", "") for element in item.clicked)
    return [target.removeprefix(DIALOG_PREFIX) for target in opened if target.startswith(DIALOG_PREFIX)]


def fill_template(template: str, item: Item, page: PageView) -> str | None:
    """Return the template with the item's values in it, or None if the item lacks one of them."""
    pieces = PLACEHOLDER.split(template)
    for position in range(1, len(pieces), 2):
        value = _value(pieces[position], item, page)
        if value is None or value == "" or isinstance(value, dict | list):
            return None
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if pieces == ["", pieces[1], ""]:
            # The template is only this name, so the value is the whole URL.
            return text
        if text in (".", "..") and "?" not in "".join(pieces[:position]):
            # A browser reads these as steps between folders, also when they are percent-encoded.
            return None
        pieces[position] = quote(text, safe="")
    return "".join(pieces)


def _value(name: str, item: Item, page: PageView) -> Any:
    value = item.fields.get(name)
    if value is None:
        value = page.state.get(name)
    if value is None and not isinstance(item.node, tree.Element):
        value = next(iter(at_path(item.node, name)), None)
    return value
