"""Turns a picked element or JSON value into the fields that it could become, the likeliest first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from crawler import urls
from crawler.config import Field, Rule
from crawler.debugger import lists
from crawler.debugger.report import OpenDetail
from crawler.debugger.rule_edits import Destination
from crawler.debugger.visible_tree import visible_copy
from crawler.rules import PageView
from crawler.rules.fields import read_field
from crawler.rules.items import items_of
from crawler.rules.suggest import columns, naming, page_parts, proposals, stable_selectors
from crawler.rules.suggest.item_selectors import item_selector
from crawler.rules.suggest.labelled_values import labels_in
from crawler.rules.suggest.list_patterns import pattern_for_siblings, pattern_with_any_ids
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

_MAX_LABELS = 50


@dataclass(frozen=True)
class Choice:
    """A field, the place for it in the config, and what it reads on this page."""

    destination: Destination
    name: str
    spec: Spec
    value: Any
    matches: list[Any]


@dataclass(frozen=True)
class Picker:
    page: PageView
    detail: OpenDetail | None = None

    def element_choices(self, elements: list[Element], hidden: list[Element]) -> list[Choice]:
        """`elements` is one element, or the same part of two items."""
        first = elements[0]
        choices = []
        for rule in self.page.rules:
            items = lists.element_items(rule, self.page.root, self.page)
            if lists.item_around(first, items) is not None:
                choices.append(self._in_items(Destination(rule.name), first, items))
        detail = self.detail
        is_in_detail = detail is not None and lists.item_around(first, [detail.scope]) is not None
        # A table in a dialog may match the list's `each` too.
        if detail and is_in_detail and (detail.scope is not self.page.root or not choices):
            choices = [self._in_scope(Destination(detail.rule.name, is_detail=True), elements, detail.scope)]
        elif not choices and (each := self._new_each(elements, hidden)):
            items = select(self.page.root, each)
            choices.append(self._in_items(self._list_rule({"css": each}), first, items))
        return [*choices, self._in_scope(self._page_rule(), elements, self.page.root)]

    def _new_each(self, elements: list[Element], hidden: list[Element]) -> str | None:
        copies = visible_copy(self.page.root, hidden)
        shown = [copies[element] for element in elements]
        items = lists.items_holding(*shown) if len(shown) == 2 else lists.main_items_around(shown[0])
        if len(items) < 2:
            return None
        selector = item_selector([items], [])
        return selector if lists.item_around(elements[0], select(self.page.root, selector)) is not None else None

    def _in_items(self, destination: Destination, element: Element, items: list[Element]) -> Choice:
        item = lists.item_around(element, items)
        assert item is not None
        if column := self._column_of(element, item, items):
            return self._choice(destination, *column, items)
        if element is item:
            spec: Spec = {"xpath": "."}
        else:
            selector = stable_selectors.selectors_for_first(element, item)[0]
            spec = proposals.field_for(element, selector, item, self.page)
        return self._choice(destination, proposals.name_for(element, spec), spec, items)

    def _column_of(self, element: Element, row: Element, items: list[Element]) -> tuple[str, Spec] | None:
        """Return the name and the field of a table's column, if the element is all that its cell shows."""
        cell = lists.item_around(element, columns.cells_in(row))
        if cell is None or element.tag == "img" or text_of(cell) != text_of(element):
            return None
        rows = [row, *(item for item in items[:20] if item is not row and item.getparent() is row.getparent())]
        fields = columns.column_fields(rows, self.page).items()
        return next((found for found in fields if proposals.matches_of(found[1], row, self.page)[:1] == [cell]), None)

    def _in_scope(self, destination: Destination, elements: list[Element], scope: Element) -> Choice:
        first = elements[0]
        if len(elements) == 1:
            spec = proposals.field_for(first, stable_selectors.selector_for(first, scope), scope, self.page)
            if "label" not in spec and (label := self._label_of(first, scope)):
                spec = proposals.with_type("", label, [scope], self.page)
        else:
            selector = stable_selectors.selector_for_all(stable_selectors.similar_elements(first, elements[1]), scope)
            spec = proposals.field_for(first, selector, scope, self.page, by_label=False) | {"all": True}
        return self._choice(destination, proposals.name_for(first, spec), spec, [scope])

    def _label_of(self, element: Element, scope: Element) -> Spec | None:
        """Return a field that finds the element's value by its label, which stays when the page's layout differs."""
        text = text_of(element)
        around = next((node for node in islice(element.iterancestors(), 2, None)), scope)
        for label in islice(labels_in(around), _MAX_LABELS):
            value = proposals.value_of(label.spec, scope, self.page)
            if label.is_marked and value and text.removeprefix(label.text).lstrip(":： ") == value:
                matches = proposals.matches_of(label.spec, scope, self.page)
                if text != value or any(page_parts.is_inside(element, [match]) for match in matches):
                    return label.spec
        return None

    def json_choices(self, pattern: str, path: str) -> list[Choice]:
        """`path` has a `*` for the items of each list on its way."""
        steps = path.split(".")
        name = naming.name_from_key(next((step for step in reversed(steps) if step != "*"), "value"))
        whole = {"response": pattern, **_json_field(steps)}
        choices = []
        if self.detail:
            choices.append(
                self._choice(Destination(self.detail.rule.name, is_detail=True), name, whole, [self.page.root])
            )
        choices += self._in_json_items(name, pattern, steps)
        return [*choices, self._choice(self._page_rule(), name, whole, [self.page.root])]

    def _in_json_items(self, name: str, pattern: str, steps: list[str]) -> Iterator[Choice]:
        if "*" not in steps[:-1]:
            return
        position = steps.index("*")
        each = {"response": pattern, "json": ".".join(steps[:position]) or "*"}
        spec = _json_field(steps[position + 1 :])
        items = items_of(Rule.model_validate({"name": name, "each": each, "fields": {"value": spec}}), self.page)
        # A rule may name the same list in other words.
        rules = [
            rule for rule in self.page.rules if rule.each and rule.each.json_ and items_of(rule, self.page) == items
        ]
        yield self._choice(Destination(rules[0].name) if rules else self._list_rule(each), name, spec, items)

    def _list_rule(self, each: Spec) -> Destination:
        """`each` would change the meaning of a rule's fields, so only a rule that has none can be given one."""
        for rule in self.page.rules:
            if not rule.field_types:
                return Destination(rule.name, each=each)
        match = pattern_with_any_ids(self.page.fetched.final_url)
        return replace(Destination.new_rule(self.page.config, match, "items"), each=each)

    def _page_rule(self) -> Destination:
        for rule in self.page.rules:
            if rule.each is None and (rule.field_types or not rule.actions):
                return Destination(rule.name)
        url = self.page.fetched.final_url
        # The pages beside `/product/tea` are products, but those beside `/about` may be anything.
        is_in_folder = "/" in urls.local_part(url).partition("?")[0].strip("/#!")
        match = pattern_for_siblings(url) if is_in_folder else pattern_with_any_ids(url)
        return Destination.new_rule(self.page.config, match, "page")

    def _choice(self, destination: Destination, name: str, spec: Spec, scopes: list[Any]) -> Choice:
        field = Field.model_validate(spec)
        results = [read_field(field, scope, self.page) for scope in scopes]
        value = next((result.value for result in results if result.missing_reason is None), None)
        matches = [match for result in results for match in (result.matches if field.all else result.matches[:1])]
        name = naming.free_name(name, destination.field_names(self.page.config))
        return Choice(destination, name, spec, value, matches)


def _json_field(steps: list[str]) -> Spec:
    spec: Spec = {"json": ".".join(steps)}
    if "*" in steps:
        spec["all"] = True
    return spec
