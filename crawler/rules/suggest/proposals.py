"""Fields and rules proposed from what a page shows, as YAML."""

import json
import re
from collections import defaultdict
from typing import Any

import yaml

from crawler.config import Field
from crawler.rules import PageView
from crawler.rules.fields import read_field
from crawler.rules.suggest import stable_selectors
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

Spec = dict[str, Any]
_NEXT = re.compile(r"(?i)^\W*(next( page)?|older( posts)?|下一?页|下一頁|后一?页|次へ|weiter|suivant)\W*$|^[›»>→]$")
_CHROME = re.compile(r"(?i)nav|menu|footer|sidebar|breadcrumb|pagina|pager")
_NAMES = {"h1": "title", "h2": "title", "h3": "title", "h4": "title", "a": "title", "img": "image", "time": "date"}
_MOST_FIELDS = 10


def as_yaml(value: Any) -> str:
    """On one line, and quoted wherever YAML would take the text for something else."""
    if isinstance(value, dict) and list(value) == ["css"]:
        value = value["css"]
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    return text.strip()[1:-1] if "\n" not in text.strip() else json.dumps(value)


def value_of(spec: Spec, scope: Element, page: PageView) -> Any:
    return read_field(Field.model_validate(spec), scope, page).value


def name_for(element: Element, spec: Spec) -> str:
    names = [
        element.get("itemprop"),
        element.get("name"),
        *stable_selectors.meaningful_classes(element),
        element.get("id"),
    ]
    own = next((name for name in names if name and stable_selectors.is_stable(name)), None)
    name = spec.get("label") or (spec.get("type") == "price" and "price") or (element.tag != "img" and own)
    return re.sub(r"\W+", "_", name or _NAMES.get(str(element.tag), "text")).strip("_") or "text"


def field_for(element: Element, selector: str, scope: Element, page: PageView, *, by_label: bool = True) -> Spec:
    spec: Spec = {"css": selector}
    if element.tag == "img":
        return spec | {"attr": "src", "type": "url"}
    if (
        by_label
        and ":nth" in selector
        and (before := element.getprevious()) is not None
        and isinstance(before.tag, str)
    ):
        label = text_of(before).rstrip(":： ")
        if 0 < len(label) < 30 and before.tag in ("th", "dt", "td", "label", "b", "strong"):
            beside = read_field(Field.model_validate({"label": label}), scope, page)
            spec = {"label": label} if beside.matches[:1] == [element] else spec
    text = text_of(element)
    for kind, sign in (("price", r"[¥￥$€£元]"), ("date", r"\d{4}[-/年]\d|前$| ago$")):
        if len(text) < 30 and re.search(sign, text) and value_of(spec | {"type": kind}, scope, page) is not None:
            return spec | {"type": kind}
    return spec


def _is_chrome(element: Element) -> bool:
    around = (node for node in (element, *element.iterancestors()) if node.tag not in ("html", "body"))
    return any(
        node.tag in ("nav", "header", "footer", "aside", "select", "head")
        or _CHROME.search(f"{node.get('class')} {node.get('id')}")
        for node in around
    )


def repeating_items(root: Element) -> list[Element]:
    """The siblings of one kind that hold most of the page's content."""
    best: list[Element] = []
    best_score = 0.0
    for parent in root.iter("*"):
        kinds = defaultdict(list)
        for child in parent.iterchildren("*") if len(parent) > 2 else ():
            if (
                len(child)
                and child.tag not in ("p", "td", "th", "script", "svg")
                and (child.tag != "tr" or len(child.findall("td")) > 1 or child.find("th") is None)
            ):
                kinds[child.tag, tuple(stable_selectors.meaningful_classes(child)[:1])].append(child)
        for items in (items for items in kinds.values() if len(items) > 2):
            shapes = [frozenset((node.tag, node.get("class")) for node in item.iter("*")) for item in items]
            usual = max(shapes[:20], key=shapes[:20].count)
            alike = sum(len(shape & usual) / len(shape | usual) for shape in shapes)
            words = min(sum(len(text_of(item)) for item in items[:10]) / len(items[:10]), 150)
            score = min(alike, 40) * (alike / len(items)) ** 2 * words**0.5 * min(len(usual), 8)
            if score > best_score and not _is_chrome(parent):
                best, best_score = items, score
    return best


def item_link(item: Element) -> Element | None:
    links = [link for link in item.iter("a") if not link.get("href", "#").startswith(("#", "javascript"))]
    return max(links, key=lambda link: len(text_of(link)), default=None)


def item_fields(items: list[Element], page: PageView) -> dict[str, Spec]:
    """The parts that most items have, and that are not the same in all."""
    item = max(items[:5], key=lambda one: len(list(one.iter("*"))))
    fields: dict[str, Spec] = {}
    link = item_link(item)
    for element in item.iterdescendants("*"):
        has_text = any((text or "").strip() for text in (element.text, *(child.tail for child in element)))
        if (has_text or element.tag == "img") and element.tag not in ("script", "style") and len(fields) < _MOST_FIELDS:
            spec = field_for(element, stable_selectors.selector_for(element, item), item, page)
            if spec.get("css", "").count(">") > 2:
                continue
            values = [value_of(spec, one, page) for one in items[:20]]
            if sum(value is not None for value in values) >= 0.6 * len(values) and (
                len(set(values)) > 1 or spec.get("type")
            ):
                _add(fields, name_for(element, spec), spec)
    if link is not None:
        _add(
            fields,
            "url",
            ({} if link is item else {"css": stable_selectors.selector_for(link, item)})
            | {"attr": "href", "type": "url"},
        )
    return fields


def _add(fields: dict[str, Spec], name: str, spec: Spec) -> None:
    names = (name, *(f"{name}_{number}" for number in range(2, 50)))
    fields[next(one for one in names if one not in fields and one != "price_currency")] = spec


def next_link(root: Element) -> Element | None:
    links = [
        link
        for link in root.iter("a")
        if not link.get("href", "#").startswith("javascript") and link.get("href", "#") != "#"
    ]
    tests = (
        lambda link: "next" in link.get("rel", "").split(),
        lambda link: _NEXT.search(text_of(link) or link.get("aria-label", "")),
        lambda link: any("next" in node.get("class", "").lower() for node in (link, link.getparent())),
    )
    return next((link for test in tests for link in links if test(link)), None)


def next_spec(link: Element, root: Element) -> Spec:
    """By its words, if it has no name: its place among the page numbers changes from page to page."""
    selector, text = stable_selectors.selector_for(link, root), text_of(link)
    if "next" not in selector.lower() and text and '"' not in text:
        return {"xpath": f'//a[normalize-space()="{text}"]', "pagination": True}
    return {"css": selector, "pagination": True}


def page_fields(page: PageView) -> dict[str, Spec]:
    """What a page says of its one subject: in structured data, and in its heading, price and table."""
    root = page.root
    fields: dict[str, Spec] = {}
    things = [
        thing
        for thing in page.linked_data
        if thing["@type"] not in ("BreadcrumbList", "ListItem", "WebSite", "Organization", "SearchAction")
    ]
    for thing in (thing for thing in things[:1] if isinstance(thing["@type"], str) and thing["@type"].isalnum()):
        inner = [
            (f"{key}.{name}", one)
            for key, value in thing.items()
            if isinstance(value, dict)
            for name, one in value.items()
        ]
        for path, value in (*thing.items(), *inner):
            if (
                isinstance(value, str | int | float)
                and re.fullmatch(r"[A-Za-z.]+", path)
                and len(fields) < _MOST_FIELDS
            ):
                kind = {"type": "number"} if path.endswith("price") else {"type": "date"} if "date" in path else {}
                _add(
                    fields,
                    path.replace("offers.", "").replace(".", "_"),
                    {"jsonld": f"{thing['@type']}.{path}", **kind},
                )
    shown = [
        *select(root, "h1")[:1],
        *(one for one in select(root, "[class*=price], [itemprop=price], time") if not len(one)),
    ][:3]
    for element in shown:
        spec = field_for(element, stable_selectors.selector_for(element, root), root, page)
        if name_for(element, spec) not in fields:
            fields[name_for(element, spec)] = spec
    for table in select(root, "table, dl")[:5]:
        is_pairs = table.tag == "dl" or all(len(row.findall("*")) == 2 for row in table.iter("tr"))
        if is_pairs and "details" not in fields and not _is_chrome(table):
            fields["details"] = {"css": stable_selectors.selector_for(table, root), "pairs": True}
    for name, meta in (("description", "description"), ("image", "og:image"), ("published", "article:published_time")):
        fields.setdefault(name, {"meta": meta})
    return {name: spec for name, spec in fields.items() if value_of(spec, root, page) is not None}


def picked(elements: list[Element], page: PageView) -> tuple[str, list[Element]]:
    """YAML for one clicked element, or for the list that two belong to; and all that it matches."""
    root, first = page.root, elements[0]
    if len(elements) == 1:
        spec = field_for(first, stable_selectors.selector_for(first, root), root, page)
        return f"{name_for(first, spec)}: {as_yaml(spec)}", [first]
    alike = stable_selectors.like_both(first, elements[1])
    selector = stable_selectors.selector_for_all(alike, root)
    spec = field_for(first, selector, root, page, by_label=False) | {"all": True}
    return f"{name_for(first, spec)}: {as_yaml(spec)}", select(root, selector)
