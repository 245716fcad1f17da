"""Finds the JSON array from which a page drew its list, and names the array's values as the page's headers do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from crawler import urls
from crawler.model import Response, Row
from crawler.rules.json_values import parse_json
from crawler.rules.suggest import naming
from crawler.rules.suggest.proposals import Spec
from crawler.urls.patterns import UrlPattern

_MAX_DEPTH = 5
_MAX_UNSHOWN_FIELDS = 30
_SAMPLE_SIZE = 200
_EMPTY = (None, "-", "--")
_KEY = re.compile(r"[^\W\d][\w-]*")
_AMOUNT = re.compile(r"[^\w-]{0,2}(-?\d[\d,]*(?:\.\d+)?) ?(\D{0,4})")
# A record is made to be shared, so values that the page keeps to itself for a reason are left out.
_PRIVATE_KEY = re.compile(r"(?i)token|secret|passw|salt|^_")


@dataclass(frozen=True)
class JsonRows:
    """`items` holds the values by path of the JSON item behind each shown row. `paths` has the path of each column."""

    each: Spec
    items: list[Row]
    paths: dict[str, str]
    # The shown column that best tells the rows apart.
    anchor: str
    # The unit that the page writes after a column's numbers, and that the JSON lacks.
    units: dict[str, str]
    response_count: int

    def fields(self, shown: dict[str, Spec], reserved: list[str]) -> dict[str, Spec]:
        """Return the shown columns under their names, followed by the values that only the JSON has."""
        names = {self._with_unit(name): self.paths[name] for name in shown if name in self.paths}
        unshown = dict.fromkeys(path for item in self.items for path in item if path not in names.values())
        for path in [path for path in unshown if not _PRIVATE_KEY.search(path)][:_MAX_UNSHOWN_FIELDS]:
            names[naming.free_name(naming.name_from_key(path), [*names, *shown, *reserved])] = path
        fields: dict[str, Spec] = {}
        for name, path in names.items():
            fields[name] = {"json": path}
            shown_type = shown.get(name, {}).get("type")
            if shown_type in ("url", "date") and all(isinstance(item.get(path, ""), str) for item in self.items):
                fields[name]["type"] = shown_type
        return fields

    def _with_unit(self, name: str) -> str:
        return f"{name}_{self.units[name]}" if name in self.units else name

    def url_template(self, targets: dict[int, str]) -> str | None:
        """Return a template such as `/#/detail/{id}` that gives these URLs, listed by their row's position."""
        if len(set(targets.values())) < 2 or len({urls.origin(url) for url in targets.values()}) > 1:
            return None
        templates = {position: unquote(urls.local_part(url)) for position, url in targets.items()}
        if any(re.search("[{}]", template) for template in templates.values()):
            return None
        first = self.items[next(iter(targets))]
        # A row number may equal an id in the rows that were tried, so ids come first, and then long values.
        for path in sorted(first, key=lambda path: (not naming.is_id(path), -len(str(first[path])))):
            values = {position: str(self.items[position].get(path, "")) for position in targets}
            tokens = {n: re.compile(rf"(?<![^\W_]|{{){re.escape(value)}(?![^\W_])") for n, value in values.items()}
            if len(set(values.values())) > 1 and all(
                values[n] and len(tokens[n].findall(templates[n])) == 1 for n in values
            ):
                if any("/" in value for value in values.values()):
                    return None
                templates = {n: tokens[n].sub(f"{{{path}}}", template) for n, template in templates.items()}
        if len(set(templates.values())) > 1:
            return None
        return quote(next(iter(templates.values())), safe="/?#&={}:;,!@+")


def find_json_rows(rows: list[Row], responses: list[Response]) -> JsonRows | None:
    """Return the array that has an item for every row, if there is one. `rows` holds the texts that the page shows."""
    if not rows:
        return None
    arrays: dict[tuple[str, str], list[list[Row]]] = {}
    for response in responses:
        if response.kind in ("XHR", "Fetch") and response.body and response.status < 300:
            for document in parse_json(response.text):
                for path, items in _arrays(document, ()):
                    arrays.setdefault((_pattern(response.url), path), []).append(
                        [dict(_values(item, ())) for item in items]
                    )
    found = [_match(rows, loads, {"response": pattern, "json": path}) for (pattern, path), loads in arrays.items()]
    return max(filter(None, found), key=lambda match: len(match.paths), default=None)


def _pattern(url: str) -> str:
    path = urls.local_part(url).partition("?")[0]
    # The number of the page may be in the path, and then it follows a slash.
    if re.search(r"[/_-]\d+(?:/|\.json|$)", path):
        path = UrlPattern.of(url).without_query().local_part
    return f"{path.rstrip('*')}*" if "?" in url else path


def _arrays(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[Row]]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield ".".join(path) or "*", value
    elif isinstance(value, dict) and len(path) < _MAX_DEPTH:
        for key in filter(_KEY.fullmatch, value):
            yield from _arrays(value[key], (*path, key))


def _values(item: Row, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    for key in filter(_KEY.fullmatch, item):
        if isinstance(item[key], dict) and len(path) < 2:
            yield from _values(item[key], (*path, key))
        elif isinstance(item[key], str | int | float):
            yield ".".join((*path, key)), item[key]


def _match(rows: list[Row], loads: list[list[Row]], each: Spec) -> JsonRows | None:
    """`loads` holds the items of each response."""
    items = [item for load in loads for item in load]
    paths = list(dict.fromkeys(path for item in items[:_SAMPLE_SIZE] for path in item))
    names = list(dict.fromkeys(name for row in rows for name in row))
    by_text = {path: {_text(item[path]): item for item in items if path in item} for path in paths}
    anchors = [(name, path) for name in names for path in paths if all(row.get(name) in by_text[path] for row in rows)]
    if not anchors:
        return None
    anchor, anchor_path = max(anchors, key=lambda pair: len({row[pair[0]] for row in rows}))
    shown = {row[anchor] for row in rows}
    # A response none of whose items was shown feeds another list, such as the most read items beside this one.
    if len(shown) < 0.8 * len(rows) or not all(
        any(_text(item.get(anchor_path)) in shown for item in load) for load in loads
    ):
        return None
    matched = [by_text[anchor_path][row[anchor]] for row in rows]
    columns: dict[str, str] = {}
    units = {}
    for name in names:
        pairs = [(row[name], item) for row, item in zip(rows, matched, strict=True) if row.get(name) not in _EMPTY]
        if not pairs:
            continue
        fitting = [path for path in paths if all(_shows(text, item.get(path)) for text, item in pairs)]
        exact = [path for path in fitting if all(text == _text(item[path]) for text, item in pairs)]
        if fitting:
            columns[name] = min(exact or fitting, key=lambda path: path in columns.values())
        amount = _AMOUNT.fullmatch(pairs[0][0])
        if fitting and not exact and amount and amount[2].isalpha():
            if not all(text.endswith(amount[2]) for text, _ in pairs):
                del columns[name]
            units[name] = amount[2]
    return JsonRows(each, matched, columns, anchor, units, len(loads))


def _text(value: Any) -> str:
    return " ".join(str(value).split())


def _shows(shown: str, value: Any) -> bool:
    """Whether the page's text is this value, perhaps shortened, with a unit, or as an absolute URL."""
    if value is None or value == "":
        return False
    text = _text(value)
    if shown == text or (shown.startswith("http") and text.startswith("/") and shown.endswith(text)):
        return True
    if (amount := _AMOUNT.fullmatch(shown)) and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(amount[1].replace(",", "")) == float(text)
    is_shortened = shown.endswith(("…", "...")) or naming.DATE.fullmatch(shown)
    return bool(is_shortened) and text.startswith(shown.rstrip(".…"))
