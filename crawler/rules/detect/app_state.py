"""Finds the main product in the data that a page's scripts hold, or that the page loaded as JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from crawler.rules.detect.structured import SchemaItem, clean_text
from crawler.rules.json_values import parse_json
from crawler.rules.page import PageView

# Each of our property names, with the keys that applications use for it, in lower case and without `_`.
_KEYS = {
    "name": ("name", "title", "productname", "producttitle", "goodsname", "itemname", "displayname"),
    "price": ("saleprice", "specialprice", "finalprice", "currentprice", "sellingprice", "sellprice", "price"),
    "regularprice": ("regularprice", "originalprice", "listprice", "compareatprice", "marketprice", "oldprice"),
    "pricecurrency": ("pricecurrency", "currency", "currencycode"),
    "sku": ("sku", "productsku", "skucode", "productcode", "itemcode", "articlenumber", "goodssn", "skuid"),
    "gtin": ("gtin", "gtin13", "ean", "upc", "barcode", "isbn"),
    "brand": ("brand", "brandname", "vendor", "manufacturer"),
    "instock": ("instock", "isinstock", "available", "isavailable", "availableforsale"),
    "description": ("description", "desc"),
}
_OBJECT_START = re.compile(r'\{\s*"[^"\\\n]{1,80}"\s*:')
_STRING_OF_JSON = re.compile(r'(?:JSON\.parse\(|\.push\(\[\d+,)\s*("(?:[^"\\]|\\.)*+")')
_MAX_OBJECTS_PER_SCRIPT = 200


def state_item(page: PageView, name: str) -> SchemaItem:
    """Return the properties of the objects that have the product's name. It has none if there is no such object."""
    properties: dict[str, list[Any]] = {}
    pending = list(_documents(page))
    wanted = name.casefold()
    for value in pending:
        if isinstance(value, list):
            pending.extend(value)
        elif isinstance(value, dict):
            pending.extend(inner for inner in value.values() if isinstance(inner, dict | list))
            entries = _by_plain_key(value)
            if any(clean_text(entries[key]).casefold() == wanted for key in _KEYS["name"] if key in entries):
                properties = _properties(entries) | properties
    return SchemaItem(properties, "application state")


def _by_plain_key(value: dict[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("_", ""): inner for key, inner in value.items()}


def _properties(entries: dict[str, Any]) -> dict[str, list[Any]]:
    variants = entries.get("variants")
    if isinstance(variants, list) and len(variants) == 1 and isinstance(variants[0], dict):
        entries = _by_plain_key(variants[0]) | entries
    properties = {}
    for name, keys in _KEYS.items():
        for key in keys:
            value = entries.get(key)
            if isinstance(value, dict):
                inner = _by_plain_key(value)
                value = next((inner[key] for key in ("name", "current", "value", "amount") if key in inner), None)
            if isinstance(value, bool) or (value and isinstance(value, str | int | float)):
                properties[name] = [value]
                break
    return properties


def _documents(page: PageView) -> Iterator[Any]:
    for script in page.root.iter("script"):
        text = script.text or ""
        if "ld+json" not in script.get("type", "") and re.search("(?i)price|sku", text):
            yield from _objects_in(text)
            # Frameworks also write their state as a string that holds JSON, which may be split over several scripts.
            for literal in _STRING_OF_JSON.findall(text):
                for (inner,) in parse_json(f"[{literal}]"):
                    yield from _objects_in(inner)
    for response in page.fetched.responses:
        if response.body and response.status < 300 and "json" in response.headers.get("content-type", ""):
            yield from parse_json(response.text)


def _objects_in(script: str) -> Iterator[Any]:
    end, decoder = 0, json.JSONDecoder(strict=False)
    starts = (match.start() for match in _OBJECT_START.finditer(script) if match.start() >= end)
    for start in islice(starts, _MAX_OBJECTS_PER_SCRIPT):
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(script, start)
            yield value
