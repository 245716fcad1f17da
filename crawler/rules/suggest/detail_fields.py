"""Proposes the fields of a detail, which is a page or a dialog about one subject, from a few examples of it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from crawler.model import Row
from crawler.rules import PageView
from crawler.rules.suggest import accordions, naming, page_parts, stable_selectors, structured_data, tabs
from crawler.rules.suggest.item_fields import name_by_meaning, shows_value
from crawler.rules.suggest.labelled_values import Label, has_header, has_labels_above, labels_in
from crawler.rules.suggest.proposals import Spec, matches_of, value_of
from crawler.tree import Element, text_of
from crawler.tree.inner_text import HEADING_TAGS

_MAX_FIELDS = 50
# A longer table of labels and values becomes only one field, which holds all of them.
_MAX_LABELS_IN_A_TABLE = 24
_MAX_TABLES = 4
_MAX_OTHER_VALUES = 6
_MIN_BODY_LENGTH = 20
_SPECIFICATIONS = re.compile(r"(?i)spec|param|attribute|propert|feature|规格|参数|属性")
_FILE_TYPES = ("pdf", "doc", "docx", "xls", "xlsx", "zip", "rar")
_INLINE_TAGS = ("p", "span", "b", "strong", "em", "font", "li", "tr", "td", "tbody")


@dataclass(frozen=True)
class Example:
    """One detail. `views` has each of its captures, with the element that holds it. `row` is its item's record."""

    views: list[tuple[Element, PageView]]
    row: Row = field(default_factory=dict)

    def value(self, spec: Spec) -> Any:
        values = (value_of(spec, scope, page) for scope, page in self.views)
        return next((value for value in values if value not in (None, [])), None)

    def text(self, spec: Spec) -> str:
        """Return the text that a field reads, before it is converted."""
        found = [match for scope, page in self.views for match in matches_of(spec, scope, page)[:1]]
        return " ".join(text_of(match) if isinstance(match, Element) else str(match) for match in found)


def detail_actions(example: Example) -> list[Spec]:
    """Return the clicks that show the tabs and the sections whose content the detail does not hold at first."""
    scope = example.views[0][0]
    groups = []
    for tab_set in tabs.named_tab_sets(scope):
        if sum(bool(text_of(panel)) for _, panel, _ in tabs.panels(tab_set, scope)) < len(tab_set):
            groups.append(tab_set)
    headers = accordions.section_headers(scope)
    if any(accordions.section_content(header) is None for header in headers):
        groups.append(headers)
    actions = []
    for controls in groups:
        selector = stable_selectors.exact_selector(controls, scope)
        if selector and not any(map(page_parts.may_write, controls)):
            actions.append({"click_each": selector, "optional": True})
    return actions


def detail_fields(examples: list[Example]) -> dict[str, Spec]:
    """What differs from one example to the next is taken to be data. A value that the row has is not read again."""
    return _Proposer(examples).propose()


class _Proposer:
    def __init__(self, examples: list[Example]) -> None:
        self._examples = examples
        self._fields: dict[str, Spec] = {}
        self._values = {name: [example.row.get(name) for example in examples] for name in examples[0].row}
        # For each example: the text that the fields so far read, and all of its text.
        self._read = [" ".join(map(str, example.row.values())) for example in examples]
        self._texts = [" ".join(text_of(scope) for scope, _ in example.views) for example in examples]

    def propose(self) -> dict[str, Spec]:
        scope, page = self._examples[0].views[0]
        if scope is page.root:
            for name, spec in structured_data.json_ld_fields(page):
                # The type `price` fills a field with the currency already.
                if name != "price_currency" or name not in self._values:
                    self._add(name, spec)
        self._add_heading(scope)
        panels = list(self._panels())
        self._add_labelled({label for label, _, _ in panels})
        for label, panel, spec in panels:
            self._add(naming.name_from_label(label), spec | _how_to_read(panel), is_named=True)
        self._add_tables()
        self._add_body()
        self._add_other_values()
        self._add_attachments()
        if scope is page.root:
            for name, spec in structured_data.meta_fields():
                if name not in self._values and self._varies(spec):
                    self._add(name, spec)
        return self._fields

    def _add(self, name: str, spec: Spec, *, is_named: bool = False) -> bool:
        """With `is_named`, the page gave the name. Such a field is kept even if it equals another in these examples."""
        if spec in self._fields.values() or len(self._fields) >= _MAX_FIELDS:
            return False
        typed = self._with_type(name, spec)
        values = [example.value(typed) for example in self._examples]
        # A tab's table may be empty in the examples, or may need a request that the trial has blocked.
        is_empty = all(value is None for value in values) and not (is_named and "table" in spec)
        if is_empty or typed in self._fields.values():
            return False
        label = spec.get("label", "")
        self._read = [
            f"{read} {label}{example.text(spec)}" for read, example in zip(self._read, self._examples, strict=True)
        ]
        if self._values.get(name) == values or (values in self._values.values() and not is_named):
            return False
        if name in self._examples[0].row:
            name = f"detail_{name}"
        name = naming.free_name(name, self._values)
        if typed.get("type") == "price" and f"{name}_currency" in self._values:
            name = naming.free_name(f"shown_{name}", self._values)
        self._fields[name], self._values[name] = typed, values
        return True

    def _with_type(self, name: str, spec: Spec) -> Spec:
        if "type" in spec:
            return spec
        filled = [(example, text) for example in self._examples if isinstance(text := example.value(spec), str)]
        typed = spec | {"type": naming.likely_type(name, [text for _, text in filled])}
        return typed if typed["type"] and all(example.value(typed) is not None for example, _ in filled) else spec

    def _varies(self, spec: Spec) -> bool:
        return len(self._examples) == 1 or len({repr(example.value(spec)) for example in self._examples}) > 1

    def _is_everywhere(self, spec: Spec) -> bool:
        return all(example.value(spec) is not None for example in self._examples)

    def _is_new(self, text: str, position: int) -> bool:
        """Whether no field reads this text of an example yet, and it is not part of the site's template."""
        is_template = len(self._texts) > 1 and all(text in other for other in self._texts)
        return _letters(text) not in _letters(self._read[position]) and not is_template

    def _add_heading(self, scope: Element) -> None:
        elements = [node for node in page_parts.content_elements(scope) if node.tag in HEADING_TAGS[:3]]
        elements.sort(key=lambda node: str(node.tag))
        elements += islice(filter(_is_called_title, page_parts.content_elements(scope)), 5)
        for element in elements[:12]:
            spec = {"css": stable_selectors.selector_for(element, scope)}
            if self._is_everywhere(spec) and self._varies(spec):
                self._add("title", spec)
                return

    def _panels(self) -> Iterator[tuple[str, Element, Spec]]:
        """Yield the label, an example and the field of each tab's panel and of each section, once."""
        found: dict[str, tuple[Element, Spec]] = {}
        for scope, _ in (view for example in self._examples for view in example.views):
            shown = [panel for tab_set in tabs.named_tab_sets(scope) for panel in tabs.panels(tab_set, scope)]
            for header in accordions.section_headers(scope):
                if content := accordions.section_content(header):
                    shown.append((header, *content))
            for control, panel, spec in shown:
                if text_of(panel):
                    found.setdefault(text_of(control), (panel, spec))
        return ((label, panel, spec) for label, (panel, spec) in found.items())

    def _add_labelled(self, panel_labels: set[str]) -> None:
        by_example = [
            {label.text: (label, scope) for scope, _ in reversed(example.views) for label in labels_in(scope)}
            for example in self._examples
        ]
        labels = {text: entry for found in by_example for text, entry in found.items() if text not in panel_labels}
        sizes = Counter(label.holder for label, _ in labels.values())
        tables: list[Spec] = []
        for text, (label, scope) in labels.items():
            is_shared = all(text in found for found in by_example)
            fits = label.holder is None or sizes[label.holder] <= _MAX_LABELS_IN_A_TABLE
            if is_shared and fits and self._is_label(label):
                self._add(naming.name_from_label(text), label.spec, is_named=True)
            if (
                label.holder is not None
                and label.is_marked
                and not (is_shared and fits and not _is_specs(label.holder))
            ):
                # Other subjects may have other labels, so the whole table is kept too.
                tables.append({"css": stable_selectors.selector_for(label.holder, scope), "pairs": True})
            elif label.is_marked and not is_shared and len(text) <= 12:
                self._add(naming.name_from_label(text), label.spec, is_named=True)
        for spec in tables:
            self._add("details", spec)

    def _is_label(self, label: Label) -> bool:
        if label.is_marked:
            return True
        # In a table, some value may be the same in all examples by chance.
        in_table = label.holder is not None and len(self._examples) > 1
        is_short = all(len(str(example.value(label.spec))) < 200 for example in self._examples)
        in_dialog = self._examples[0].views[0][0] is not self._examples[0].views[0][1].root
        return in_table or (is_short and (in_dialog or (len(self._examples) > 1 and self._varies(label.spec))))

    def _add_tables(self) -> None:
        for position, example in enumerate(self._examples):
            scope = example.views[0][0]
            tables = [table for table in scope.iter("table") if has_header(table) and not has_labels_above(table)]
            for table in tables[:_MAX_TABLES]:
                holder = _with_rows(table)
                if self._is_new(text_of(holder), position) and not page_parts.is_boilerplate(table, scope):
                    self._add("table", {"css": stable_selectors.selector_for(holder, scope), "table": True})

    def _new_values(self, position: int) -> list[Element]:
        scope = self._examples[position].views[0][0]
        return [
            element
            for element in page_parts.content_elements(scope)
            if shows_value(element)
            and self._is_new(page_parts.own_text(element) or text_of(element), position)
            and not any(node.tag in ("a", "button") for node in (element, *element.iterancestors()))
            and not page_parts.is_boilerplate(element, scope)
        ]

    def _add_body(self) -> None:
        """The body is the innermost block that holds most of the prose that no field reads yet."""
        for position, example in enumerate(self._examples):
            scope = example.views[0][0]
            lengths: Counter[Element] = Counter()
            for element in self._new_values(position):
                if (length := len(page_parts.own_text(element))) >= _MIN_BODY_LENGTH:
                    lengths.update(dict.fromkeys((element, *element.iterancestors()), length))
            blocks = [node for node in scope.iterdescendants("*") if lengths[node] > 0.6 * lengths[scope]]
            for block in reversed(blocks):
                spec = {"css": stable_selectors.selector_for(block, scope)}
                # Another example may have several paragraphs where this has one.
                is_part = block.tag in _INLINE_TAGS and len(text_of(page_parts.parent_of(block))) < 3 * lengths[block]
                if (not is_part or block is blocks[0]) and self._is_everywhere(spec):
                    self._add("body", spec)
                    return

    def _add_other_values(self) -> None:
        """Add what has a meaning, such as a price or a date. A dialog holds little else, so all of it is added."""
        added = 0
        for position, example in enumerate(self._examples):
            scope, page = example.views[0]
            for element in self._new_values(position)[:60]:
                name = name_by_meaning(element, scope)
                if scope is page.root and (name in ("text", "title") or name in self._values):
                    continue
                spec = {"css": stable_selectors.selector_for(element, scope)}
                is_reliable = ":nth" not in spec["css"] or (scope is not page.root and self._is_everywhere(spec))
                if is_reliable and added < _MAX_OTHER_VALUES and self._is_new(text_of(element), position):
                    added += self._add(name, spec)

    def _add_attachments(self) -> None:
        selector = ", ".join(f'a[href$=".{ending}"]' for ending in _FILE_TYPES)
        spec = {"css": selector, "attr": "href", "type": "url", "all": True}
        if self._varies(spec):
            self._add("attachments", spec)


@lru_cache(maxsize=8)
def _letters(text: str) -> str:
    return re.sub(r"[\s:：]", "", text)


def _is_called_title(element: Element) -> bool:
    return naming.meaning_of(element) == "title" and 0 < len(text_of(element)) < 200


def _with_rows(table: Element) -> Element:
    """A component table may keep its rows in a second table. Then this returns the element that holds both."""
    if table.find(".//td") is not None:
        return table
    return next((node for node in table.iterancestors() if len(node.findall(".//table")) > 1), table)


def _is_specs(table: Element) -> bool:
    """Whether the table lists properties, outside a tab. A tab's panel becomes a field in any case."""
    around = (table, *islice(table.iterancestors(), 2))
    return any(_SPECIFICATIONS.search(f"{node.get('class')} {node.get('id')}") for node in around)


def _how_to_read(panel: Element) -> Spec:
    """A panel that holds little but a table is read as one, and any other as text."""
    tables = list(panel.iter("table", "dl"))
    if not tables or len(text_of(panel)) - sum(len(text_of(table)) for table in tables) > _MIN_BODY_LENGTH:
        return {}
    return {"table": True} if has_header(tables[0]) else {"pairs": True}
