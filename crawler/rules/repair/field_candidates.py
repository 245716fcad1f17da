"""Finds where an old value stands on a new page, and proposes fields that read it there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from crawler import tree
from crawler.config import Field
from crawler.rules.fields import is_empty, read_field
from crawler.rules.page import PageView
from crawler.rules.repair.agreement import similarity
from crawler.rules.repair.findings import is_positional, with_source
from crawler.rules.suggest import stable_selectors
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS, INVISIBLE_TAGS, STRUCK_TAGS

_MAX_PLACES = 6
_MAX_NESTED_ROWS = 10
_MAX_LABEL_LENGTH = 30
# A number or a date is not looked for in a longer text, unless the field has a regex.
_MAX_TYPED_LENGTH = 80
_MIN_SIMILARITY = 0.5
_LABEL = re.compile(rf"([^:：]{{1,{_MAX_LABEL_LENGTH}}})[:：]")


@dataclass(frozen=True)
class OldValue:
    """`tag` is that of the element that held the value. `may_be_struck` is false if it was not crossed out."""

    value: Any = None
    tag: str | None = None
    may_be_struck: bool = True


def is_struck(element: Element) -> bool:
    return any(node.tag in STRUCK_TAGS for node in (element, *element.iterancestors()))


def candidates(spec: Field, old: OldValue, scope: Any, page: PageView) -> list[Field]:
    """Return fields that may read the old value inside `scope`, the most promising first."""
    if not isinstance(scope, Element):
        return [with_source(spec, json_=[path]) for path in _json_paths(scope, _reader(spec), old.value, page)]
    if spec.fields:
        return list(_nested(spec, old.value, scope, page))
    for variant in _variants(spec, old, scope):
        if places := _places(variant, old, scope, page):
            return list(_for_all(variant, places, scope) if spec.all else _for_first(variant, places, scope))
    return list(_for_labelled(spec, old, scope))


def _variants(spec: Field, old: OldValue, scope: Element) -> Iterator[Field]:
    """The value may have moved between the text and an attribute, or may no longer need its regex."""
    yield spec
    if spec.attr:
        yield spec.model_copy(update={"attr": None})
    if spec.regex:
        yield spec.model_copy(update={"regex": None})
    if not (spec.html or spec.table or spec.pairs):
        names = {tree.real_name(name) for node in scope.iter("*") for name in node.attrib if name[0] != "_"}
        for name in sorted(names):
            if name in ("title", "alt", "src", "href", "content", "datetime") or name.startswith("data-"):
                yield spec.model_copy(update={"attr": name})


def _reader(spec: Field) -> Field:
    """Return a field that reads one value from its scope itself."""
    return with_source(spec, all=False, default=None, required=False)


def _places(spec: Field, old: OldValue, scope: Element, page: PageView) -> list[Element]:
    """Return the elements from which the field reads the old value, or one of the old values."""
    reader, wanted = _reader(spec), old.value if spec.all and isinstance(old.value, list) else [old.value]
    places = []
    for element in scope.iter("table") if spec.table and old.tag == "table" else scope.iter("*"):
        if element.tag == tree.SHADOW or (element.tag in (*INVISIBLE_TAGS, "title", "meta") and element.tag != old.tag):
            continue
        if spec.pairs and element.tag in ("dd", "tr"):
            # This is one pair, and other pages may have more.
            continue
        is_typed_text = spec.type not in ("text", "url", "file") and not (spec.attr or spec.regex)
        if is_typed_text and len(tree.text_of(element)) > _MAX_TYPED_LENGTH:
            continue
        value = read_field(reader, element, page).value
        if is_empty(value) or not (
            value in wanted or (not spec.all and similarity(old.value, value) > _MIN_SIMILARITY)
        ):
            continue
        # After a price has fallen, the old one is often still there, crossed out.
        if old.may_be_struck or not is_struck(element):
            places.append(element)
    # An element that only wraps another has the same text, but is more likely to get other text too.
    similar_tags = HEADING_TAGS if old.tag in HEADING_TAGS else (old.tag,)
    wrappers = {place.getparent() for place in places}
    return sorted(places, key=lambda place: (place in wrappers, place.tag not in similar_tags))


def _for_first(spec: Field, places: list[Element], scope: Element) -> Iterator[Field]:
    for place in places[:_MAX_PLACES]:
        if place is scope:
            if not tree.is_document(scope):
                yield with_source(spec, css=[":scope"])
            continue
        selectors = stable_selectors.selectors_for_first(place, scope)
        if tree.is_document(scope):
            selectors = [stable_selectors.selector_for(place, scope), *selectors]
        yield from (with_source(spec, css=[selector]) for selector in selectors)
        if (label := _label_before(place)) and not (spec.attr or spec.html):
            yield with_source(spec, label=[label])


def _label_before(element: Element) -> str | None:
    before, parent = element.getprevious(), element.getparent()
    if before is None:
        text = "" if parent is None else parent.text or ""
    else:
        text = (before.tail or "").strip() or (tree.text_of(before) if isinstance(before.tag, str) else "")
    label = text.strip().rstrip(":：").strip()
    return label if 0 < len(label) <= _MAX_LABEL_LENGTH and not re.search(r"\d", label) else None


def _for_labelled(spec: Field, old: OldValue, scope: Element) -> Iterator[Field]:
    """The value may now share an element with its label, as in `SKU: A-1`."""
    if isinstance(old.value, str):
        for text in scope.itertext():
            if old.value in str(text) and (match := _LABEL.match(str(text).strip())):
                yield with_source(spec, label=[match[1].strip()], attr=None)


def by_tag_path(elements: list[Element]) -> list[list[Element]]:
    """Group the elements that stand at the same kind of place. The largest group is first."""
    groups: dict[tuple[object, ...], list[Element]] = defaultdict(list)
    for element in elements:
        groups[tuple(node.tag for node in (element, *element.iterancestors()))].append(element)
    return sorted(groups.values(), key=len, reverse=True)


def _for_all(spec: Field, places: list[Element], scope: Element) -> Iterator[Field]:
    for group in by_tag_path([place for place in places if place is not scope])[:_MAX_PLACES]:
        selectors = [*stable_selectors.local_selectors(group[0]), *stable_selectors.selectors_for_all(group, scope)[:4]]
        yield from (with_source(spec, css=[selector]) for selector in selectors)


def _nested(spec: Field, value: Any, scope: Element, page: PageView) -> Iterator[Field]:
    """Propose selectors for the element that holds the nested fields, each with selectors for those fields."""
    rows = [row for row in (value if isinstance(value, list) else [value]) if row][:_MAX_NESTED_ROWS]
    holders = [(row, holder) for row in rows if (holder := _holder(spec, row, scope, page)) is not None]
    if not holders:
        return
    elements = [holder for _, holder in holders]
    outer = [spec, *(_for_all if spec.all else _for_first)(spec, elements, scope)]
    if len(spec.fields) == 1:
        parents = [
            parent for element in elements if element is not scope and (parent := element.getparent()) is not None
        ]
        outer += (_for_all if spec.all else _for_first)(spec, parents, scope)
    fields = {name: _best_inner(name, inner, holders, page) for name, inner in spec.fields.items()}
    yield from (candidate.model_copy(update={"fields": fields}) for candidate in outer)


def _holder(spec: Field, row: dict[str, Any], scope: Element, page: PageView) -> Element | None:
    """Return the deepest element that holds the most of a row's values."""
    held: dict[Element, set[str]] = defaultdict(set)
    for name, inner in spec.fields.items():
        if not inner.fields and not is_empty(row.get(name)):
            for place in _places(inner, OldValue(row[name]), scope, page):
                for node in (place, *place.iterancestors()):
                    held[node].add(name)
    return max(held, key=lambda node: (len(held[node]), len(list(node.iterancestors()))), default=None)


def _best_inner(name: str, spec: Field, holders: list[tuple[dict[str, Any], Element]], page: PageView) -> Field:
    known = [(row[name], holder) for row, holder in holders if not is_empty(row.get(name))]
    proposed = [found for value, holder in known[:2] for found in candidates(spec, OldValue(value), holder, page)]

    def rank(candidate: Field) -> tuple[float, bool]:
        values = (similarity(value, read_field(candidate, holder, page).value) for value, holder in known)
        return sum(values), candidate is spec or not is_positional(candidate)

    return max([spec, *proposed], key=rank)


def _json_paths(document: Any, reader: Field, wanted: Any, page: PageView) -> Iterator[str]:
    def paths(value: Any, path: str) -> Iterator[str]:
        if path and read_field(reader, value, page).value == wanted:
            yield path
        elif isinstance(value, dict):
            for key, inner in value.items():
                yield from paths(inner, f"{path}.{key}" if path else key)

    return islice(paths(document, ""), _MAX_PLACES)
