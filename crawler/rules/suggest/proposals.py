"""Proposes the fields and links of a rule from what a page shows, and writes them as YAML."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

from crawler.config import Field
from crawler.rules import PageView
from crawler.rules.fields import read_field
from crawler.rules.suggest import stable_selectors
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

# A field or a link to follow, as a config writes it.
Spec = dict[str, Any]
_NEXT_PAGE_TEXT = re.compile(
    r"(?i)^\W*(next( page)?|older( posts)?|下一?页|下一頁|后一?页|次へ|weiter|suivant)\W*$|^[›»>→]$"
)
_BOILERPLATE_NAME = re.compile(r"(?i)nav|menu|footer|sidebar|breadcrumb|pagina|pager")
_NAMES_BY_TAG = {
    "h1": "title",
    "h2": "title",
    "h3": "title",
    "h4": "title",
    "a": "title",
    "img": "image",
    "time": "date",
}
_BOILERPLATE_TAGS = ("nav", "header", "footer", "aside", "select", "head")
_LABEL_TAGS = ("th", "dt", "td", "label", "b", "strong")
_TYPE_HINTS = {"price": r"[¥￥$€£元]", "date": r"\d{4}[-/年]\d|前$| ago$"}
# These JSON-LD types describe the site, and not the subject of the page.
_SITE_TYPES = ("BreadcrumbList", "ListItem", "WebSite", "Organization", "SearchAction")
_META_FIELDS = {"description": "description", "image": "og:image", "published": "article:published_time"}
_MAX_FIELDS = 10
_MIN_ITEMS = 3


def as_yaml(value: Any) -> str:
    """Return a value as one line of YAML, quoted wherever YAML would read the text as something else."""
    if isinstance(value, dict) and list(value) == ["css"]:
        value = value["css"]
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    return text.strip()[1:-1] if "\n" not in text.strip() else json.dumps(value)


def value_of(spec: Spec, scope: Element, page: PageView) -> Any:
    return read_field(Field.model_validate(spec), scope, page).value


def name_for(element: Element, spec: Spec) -> str:
    """Propose a name for the field that reads an element."""
    if spec.get("label"):
        name = spec["label"]
    elif spec.get("type") == "price":
        name = "price"
    else:
        name = _name_in_attributes(element) or _NAMES_BY_TAG.get(str(element.tag), "text")
    return re.sub(r"\W+", "_", name).strip("_") or "text"


def _name_in_attributes(element: Element) -> str | None:
    if element.tag == "img":
        return None
    classes = stable_selectors.meaningful_classes(element)
    names = [element.get("itemprop"), element.get("name"), *classes, element.get("id")]
    return next((name for name in names if name and stable_selectors.is_stable(name)), None)


def field_for(element: Element, selector: str, scope: Element, page: PageView, *, by_label: bool = True) -> Spec:
    """Propose a field that reads an element.

    With `by_label`, a selector that depends on position is replaced by the element's label, if it has one.
    """
    spec: Spec = {"css": selector}
    if element.tag == "img":
        return spec | {"attr": "src", "type": "url"}
    if by_label and ":nth" in selector and (label := _label_of(element, scope, page)):
        spec = {"label": label}
    text = text_of(element)
    for field_type, hint in _TYPE_HINTS.items():
        typed = spec | {"type": field_type}
        if len(text) < 30 and re.search(hint, text) and value_of(typed, scope, page) is not None:
            return typed
    return spec


def _label_of(element: Element, scope: Element, page: PageView) -> str | None:
    """Return the text of the previous element, if a `label` field with that text finds this element."""
    previous = element.getprevious()
    if previous is None or previous.tag not in _LABEL_TAGS:
        return None
    label = text_of(previous).rstrip(":： ")
    if not 0 < len(label) < 30:
        return None
    matches = read_field(Field.model_validate({"label": label}), scope, page).matches
    return label if matches[:1] == [element] else None


def _is_boilerplate(element: Element) -> bool:
    return any(
        node.tag in _BOILERPLATE_TAGS or _BOILERPLATE_NAME.search(f"{node.get('class')} {node.get('id')}")
        for node in (element, *element.iterancestors())
        if node.tag not in ("html", "body")
    )


def repeating_items(root: Element) -> list[Element]:
    """Return the items of the page's main list: the similar siblings that hold most of its content."""
    best: list[Element] = []
    best_score = 0.0
    for parent in root.iter("*"):
        for items in _similar_children(parent):
            score = _list_score(items)
            if score > best_score and not _is_boilerplate(parent):
                best, best_score = items, score
    return best


def _similar_children(parent: Element) -> list[list[Element]]:
    """Group the children by tag and first meaningful class, and return the groups that could be lists."""
    if len(parent) < _MIN_ITEMS:
        return []
    groups = defaultdict(list)
    for child in parent.iterchildren("*"):
        if _could_be_item(child):
            groups[child.tag, tuple(stable_selectors.meaningful_classes(child)[:1])].append(child)
    return [items for items in groups.values() if len(items) >= _MIN_ITEMS]


def _could_be_item(element: Element) -> bool:
    if not len(element) or element.tag in ("p", "td", "th", "script", "svg"):
        return False
    # A row with a heading and at most one cell is a table's header, or a label with its value.
    return element.tag != "tr" or element.find("th") is None or len(element.findall("td")) > 1


def _list_score(items: list[Element]) -> float:
    """The score is higher for more items, a more uniform structure, more text and more parts in each item."""
    structures = [frozenset((node.tag, node.get("class")) for node in item.iter("*")) for item in items]
    typical = max(structures[:20], key=structures[:20].count)
    similarity = sum(len(structure & typical) / len(structure | typical) for structure in structures)
    text_length = min(sum(len(text_of(item)) for item in items[:10]) / len(items[:10]), 150)
    return min(similarity, 40) * (similarity / len(items)) ** 2 * math.sqrt(text_length) * min(len(typical), 8)


def _is_real_link(link: Element) -> bool:
    href = link.get("href", "#")
    return href != "#" and not href.startswith("javascript")


def item_link(item: Element) -> Element | None:
    """Return the link that most likely leads to the item's own page: the one with the longest text."""
    links = [link for link in item.iter("a") if _is_real_link(link) and not link.get("href", "").startswith("#")]
    return max(links, key=lambda link: len(text_of(link)), default=None)


def item_fields(items: list[Element], page: PageView) -> dict[str, Spec]:
    """Propose a field for each part that most items have, and whose value is not the same in all of them."""
    example = max(items[:5], key=lambda item: len(list(item.iter("*"))))
    fields: dict[str, Spec] = {}
    for element in example.iterdescendants("*"):
        if len(fields) >= _MAX_FIELDS:
            break
        if not _shows_value(element):
            continue
        spec = field_for(element, stable_selectors.selector_for(element, example), example, page)
        if spec.get("css", "").count(">") > 2:
            continue
        values = [value_of(spec, item, page) for item in items[:20]]
        is_common = sum(value is not None for value in values) >= 0.6 * len(values)
        if is_common and (len(set(values)) > 1 or spec.get("type")):
            _add_field(fields, name_for(element, spec), spec)
    if (link := item_link(example)) is not None:
        spec = {"attr": "href", "type": "url"}
        if link is not example:
            spec = {"css": stable_selectors.selector_for(link, example), **spec}
        _add_field(fields, "url", spec)
    return fields


def _shows_value(element: Element) -> bool:
    """Return whether an element is an image, or has visible text of its own."""
    if element.tag in ("script", "style"):
        return False
    own_texts = (element.text, *(child.tail for child in element))
    return element.tag == "img" or any((text or "").strip() for text in own_texts)


def _add_field(fields: dict[str, Spec], name: str, spec: Spec) -> None:
    """Add a field, with a number after its name if that is taken. A `price` field reserves `price_currency`."""
    candidates = (name, *(f"{name}_{number}" for number in range(2, 50)))
    free_name = next(candidate for candidate in candidates if candidate not in (*fields, "price_currency"))
    fields[free_name] = spec


def next_link(root: Element) -> Element | None:
    """Return the link to the next page of a list."""
    links = [link for link in root.iter("a") if _is_real_link(link)]
    # The most reliable test comes first.
    tests = (
        lambda link: "next" in link.get("rel", "").split(),
        lambda link: _NEXT_PAGE_TEXT.search(text_of(link) or link.get("aria-label", "")),
        lambda link: any("next" in node.get("class", "").lower() for node in (link, link.getparent())),
    )
    return next((link for test in tests for link in links if test(link)), None)


def next_spec(link: Element, root: Element) -> Spec:
    """Propose how to follow the link to the next page.

    A link with no name of its own is found by its text, because its position changes from page to page.
    """
    selector, text = stable_selectors.selector_for(link, root), text_of(link)
    if "next" not in selector.lower() and text and '"' not in text:
        return {"xpath": f'//a[normalize-space()="{text}"]', "pagination": True}
    return {"css": selector, "pagination": True}


def page_fields(page: PageView) -> dict[str, Spec]:
    """Propose fields for a page about one subject, from its JSON-LD, heading, price, table and meta tags."""
    root = page.root
    fields: dict[str, Spec] = {}
    for name, spec in islice(_json_ld_fields(page), _MAX_FIELDS):
        _add_field(fields, name, spec)
    prices_and_dates = [node for node in select(root, "[class*=price], [itemprop=price], time") if not len(node)]
    for element in [*select(root, "h1")[:1], *prices_and_dates][:3]:
        spec = field_for(element, stable_selectors.selector_for(element, root), root, page)
        fields.setdefault(name_for(element, spec), spec)
    for table in select(root, "table, dl")[:5]:
        holds_pairs = table.tag == "dl" or all(len(row.findall("*")) == 2 for row in table.iter("tr"))
        if holds_pairs and "details" not in fields and not _is_boilerplate(table):
            fields["details"] = {"css": stable_selectors.selector_for(table, root), "pairs": True}
    for name, meta in _META_FIELDS.items():
        fields.setdefault(name, {"meta": meta})
    return {name: spec for name, spec in fields.items() if value_of(spec, root, page) is not None}


def _json_ld_fields(page: PageView) -> Iterator[tuple[str, Spec]]:
    """Yield a name and a field for each simple value of the page's main JSON-LD object, and of those inside it."""
    subject = next((entity for entity in page.linked_data if entity["@type"] not in _SITE_TYPES), None)
    if subject is None or not isinstance(subject["@type"], str) or not subject["@type"].isalnum():
        return
    properties = list(subject.items())
    for key, value in subject.items():
        if isinstance(value, dict):
            properties += [(f"{key}.{inner_key}", inner_value) for inner_key, inner_value in value.items()]
    for path, value in properties:
        if isinstance(value, str | int | float) and re.fullmatch(r"[A-Za-z.]+", path):
            spec = {"jsonld": f"{subject['@type']}.{path}"}
            if path.endswith("price"):
                spec["type"] = "number"
            elif "date" in path:
                spec["type"] = "date"
            yield path.replace("offers.", "").replace(".", "_"), spec


def picked_field(elements: list[Element], page: PageView) -> tuple[str, list[Element]]:
    """Propose a field for one clicked element, or for the list that two belong to. Returns its YAML and its matches."""
    root, first = page.root, elements[0]
    if len(elements) == 1:
        spec = field_for(first, stable_selectors.selector_for(first, root), root, page)
        return f"{name_for(first, spec)}: {as_yaml(spec)}", [first]
    similar = stable_selectors.similar_elements(first, elements[1])
    selector = stable_selectors.selector_for_all(similar, root)
    spec = field_for(first, selector, root, page, by_label=False) | {"all": True}
    return f"{name_for(first, spec)}: {as_yaml(spec)}", select(root, selector)
