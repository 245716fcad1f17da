"""Reads one field: finds its matches, takes a value from each, and converts the value to the field's type."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from crawler import tree
from crawler.config import Field
from crawler.config.values import regex
from crawler.model import Row
from crawler.plugins import FIELD_TYPES, load_plugin
from crawler.rules import numbers, table_values
from crawler.rules.json_values import at_path, parse_json
from crawler.rules.page import PageView
from crawler.text.dates import read_date
from crawler.tree import Element, selectors
from crawler.tree.markup import inner_html

# fmt: off
BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "1", "on", "checked", "selected", "disabled", "available", "in stock",
                     "instock", "是", "有", "有货", "现货", "支持", "✓", "✔", "√"), True),
    **dict.fromkeys(("false", "no", "n", "0", "off", "unavailable", "out of stock", "outofstock", "sold out",
                     "否", "无", "無", "没有", "无货", "缺货", "不支持", "✗", "✘", "×"), False),
}
# fmt: on


@dataclass
class FieldResult:
    """The result of reading a field.

    `missing_reason` says why there is no value, and is None if there is one. `problems` holds the warnings, such as a
    text that could not be converted.
    """

    value: Any = None
    currency: Any = None
    matches: list[Any] = field(default_factory=list)
    missing_reason: str | None = None
    problems: list[str] = field(default_factory=list)


class _NoValue(Exception):
    """This match gives no value. The message says why."""


def is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_empty, value.values()))
    if isinstance(value, list):
        return all(map(is_empty, value))
    return value is None or value == ""


def read_fields(fields: dict[str, Field], scope: Any, page: PageView, problems: list[str]) -> Row:
    """Read the fields inside `scope`, which is an element or a JSON value. Warnings are appended to `problems`."""
    row: Row = {}
    for name, spec in fields.items():
        found = read_field(spec, scope, page)
        row[name] = found.value
        if spec.type == "price":
            row[f"{name}_currency"] = found.currency
        problems += [f"{name}: {problem}" for problem in found.problems]
    return row


def read_field(spec: Field, scope: Any, page: PageView) -> FieldResult:
    """Read a field with the first of its selectors that gives a value."""
    best = FieldResult(missing_reason="no match")
    for matches in alternatives(spec, scope, page):
        found = _read_matches(spec, matches, page)
        if found.missing_reason is None:
            return found
        if not best.matches:
            best = found
    if spec.default is not None and not best.problems:
        best.value = _default(spec, page)
    elif spec.all:
        best.value = []
    if spec.required and spec.default is None and not best.problems:
        best.problems.append(f"required, but missing ({best.missing_reason})")
    return best


def _default(spec: Field, page: PageView) -> Any:
    def convert(value: Any) -> Any:
        try:
            return _convert(spec, value, None, page)[0] if isinstance(value, str) else value
        except ValueError:
            return value

    return [convert(item) for item in spec.default] if isinstance(spec.default, list) else convert(spec.default)


def alternatives(spec: Field, scope: Any, page: PageView) -> Iterator[list[Any]]:
    """Yield the matches of each of the field's selectors in turn. A match is an element, a text or a JSON value."""
    if spec.json_:
        documents = list(_json_documents(spec, scope, page))
        for path in spec.json_:
            yield _flatten(spec, [value for document in documents for value in at_path(document, path)])
    else:
        yield from _selected(spec, scope if isinstance(scope, Element) else page.root, page)
    for name in spec.meta:
        tags = (tag for tag in page.root.iter("meta") if name.lower() in _meta_names(tag))
        yield [tag.get("content", "") for tag in tags]
    for path in spec.jsonld:
        kind, _, rest = path.partition(".")
        objects = [linked_object for linked_object in page.linked_data if kind in _types(linked_object)]
        yield _flatten(spec, [value for linked_object in objects for value in at_path(linked_object, rest)])
    if not spec.has_source:
        yield [scope]


def _selected(spec: Field, scope: Element, page: PageView) -> Iterator[list[Any]]:
    for selector in spec.css:
        elements = selectors.select(scope, selector)
        if scope is not page.root:
            # Prefer matches inside the item, as querySelector does. Use the item itself only if there are none.
            elements = [element for element in elements if element is not scope] or elements
        if page.has_frames and not spec.all:
            # Prefer a match in the same document to one in a frame.
            elements.sort(key=lambda element: page.document_of(element) is not page.document_of(scope))
        yield elements
    for expression in spec.xpath:
        result = selectors.xpath(expression)(scope)
        if isinstance(result, list):
            yield result
        elif isinstance(result, float) and math.isnan(result):
            # XPath's number() gives NaN when nothing matches.
            yield []
        else:
            yield [result]
    for label in spec.label:
        yield list(table_values.beside_label(scope, label))


def _meta_names(tag: Element) -> list[str]:
    return [tag.get(name, "").lower() for name in ("name", "property", "itemprop")]


def _types(linked_object: Row) -> list[str]:
    kinds = linked_object["@type"] if isinstance(linked_object["@type"], list) else [linked_object["@type"]]
    return [str(kind).rpartition("/")[2] for kind in kinds]


def _json_documents(spec: Field, scope: Any, page: PageView) -> Iterator[Any]:
    if spec.response:
        yield from page.json_responses(spec.response)
    elif spec.css or spec.xpath or isinstance(scope, Element):
        within = scope if isinstance(scope, Element) else page.root
        sources = [scope]
        if spec.css or spec.xpath:
            sources = [match for matches in _selected(spec, within, page) for match in matches]
        for holder in sources:
            if isinstance(holder, Element):
                holder = holder.get(tree.xml_name(spec.attr), "") if spec.attr else "".join(holder.itertext())
            yield from parse_json(str(holder))
    else:
        yield scope


def _flatten(spec: Field, values: list[Any]) -> list[Any]:
    """Replace each JSON list by its items, unless the field is a single text, which keeps the list as its value."""
    if not spec.all and spec.type == "text" and not spec.fields:
        return values
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _read_matches(spec: Field, matches: list[Any], page: PageView) -> FieldResult:
    found = FieldResult(matches=matches, missing_reason="no match")
    values = []
    for match in matches:
        try:
            raw = _raw_value(spec, match, page, found.problems)
            values.append(_convert(spec, raw, match, page))
        except _NoValue as reason:
            found.missing_reason = str(reason)
            continue
        except ValueError as error:
            found.missing_reason = f"{str(raw)[:60]!r} is no {spec.type}: {error}"
            found.problems.append(found.missing_reason)
            values.append((None, None))
        if not spec.all:
            break
    if any(value is not None for value, _ in values):
        found.missing_reason = None
        found.value = [value for value, _ in values] if spec.all else values[0][0]
        found.currency = [currency for _, currency in values] if spec.all else values[0][1]
    return found


def _raw_value(spec: Field, match: Any, page: PageView, problems: list[str]) -> Any:
    """Return the value of a match, before it is converted to the field's type."""
    if spec.fields:
        return read_fields(spec.fields, match, page, problems)
    value = _from_element(spec, match) if isinstance(match, Element) else match
    if isinstance(value, str) and not spec.html:
        value = value.strip()
    if spec.regex:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not (regex_match := regex(spec.regex).search(text)):
            raise _NoValue(f"the regex does not match {text[:60]!r}")
        value = next((group for group in regex_match.groups() if group is not None), regex_match[0])
    if value == "" and spec.type == "bool" and spec.attr:
        return True
    if value in ("", [], {}):
        raise _NoValue("the match is empty")
    return value


def _from_element(spec: Field, element: Element) -> Any:
    if not isinstance(element.tag, str):
        return element.text or ""
    if spec.attr:
        if (value := element.get(tree.xml_name(spec.attr))) is None:
            names = [tree.real_name(name) for name in element.keys() if name[0] != "_"]  # noqa: SIM118
            raise _NoValue(f"no attribute {spec.attr}; the match has {', '.join(names) or 'none'}")
        return value
    if spec.html:
        return inner_html(element).strip()
    if spec.table or spec.pairs:
        return table_values.read_table(element) if spec.table else table_values.read_pairs(element)
    if spec.type in ("url", "file"):
        for holder in (element, *element.iter("a", "img")):
            if address := holder.get("href") or holder.get("src"):
                return address
    if spec.type == "date" and element.get("datetime") and not spec.regex:
        return element.get("datetime")
    if element.tag in ("input", "meta"):
        return element.get("value" if element.tag == "input" else "content", "")
    return tree.text_of(element)


def _convert_by_plugin(type_name: str, text: str) -> Any:
    convert = load_plugin(FIELD_TYPES, type_name)
    try:
        return json.loads(to_json(convert(text), inf_nan_mode="null"))
    except ValueError:
        raise
    except Exception as error:
        raise ValueError(f"its plugin raised {error!r}") from None


def _convert(spec: Field, value: Any, match: Any, page: PageView) -> tuple[Any, str | None]:
    """Convert a value to the field's type. Return it with its currency, which only a price has."""
    if spec.type == "text" or spec.fields or spec.table or spec.pairs:
        return value, None
    if isinstance(value, dict | list):
        raise ValueError("not a single value")
    # A number from JSON or XPath always has a decimal point, whatever the page's language is.
    decimal = spec.decimal if isinstance(value, str) else "."
    text, language = str(value), page.root.get("lang", "")
    if spec.type == "price":
        return numbers.price(text, decimal, language)
    if spec.type == "date":
        return read_date(text, page.now, spec.date_order), None
    if spec.type in ("url", "file"):
        if (url := page.resolve(text, match if isinstance(match, Element) else None)) is None:
            raise ValueError("a browser could not open it")
        return page.saved_file(url) if spec.type == "file" else url, None
    if spec.type == "bool":
        if (boolean := BOOLEANS.get(text.lower().rpartition("schema.org/")[2].rstrip(".!。"))) is None:
            raise ValueError("neither a yes nor a no")
        return boolean, None
    if spec.type not in ("int", "float", "number"):
        return _convert_by_plugin(spec.type, text), None
    number = numbers.number(text, decimal, language)
    if spec.type == "int" and not isinstance(number, int):
        raise ValueError("not a whole number")
    return float(number) if spec.type == "float" else number, None
