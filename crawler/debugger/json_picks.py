"""Lists the values in the JSON responses that a page loaded, so that the user can pick one."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote

from crawler import urls
from crawler.model import Fetched, Response
from crawler.rules.json_values import at_path, parse_json
from crawler.rules.suggest import naming
from crawler.rules.suggest.list_patterns import pattern_with_any_ids

_MAX_RESPONSES = 30
_MAX_VALUES = 200
_MAX_DEPTH = 12
# The keys of this many items stand for those of a whole list.
_SAMPLE_SIZE = 5


@dataclass(frozen=True)
class JsonValue:
    """`path` has `*` for the items of a list, as in `data.rows.*.title`."""

    path: str
    example: str
    count: int


@dataclass(frozen=True)
class JsonResponse:
    """The latest response of one kind. `pattern` matches the URLs of that kind."""

    method: str
    url: str
    pattern: str
    values: tuple[JsonValue, ...]


def json_responses(fetched: Fetched) -> list[JsonResponse]:
    """Return the responses that hold JSON, with the latest first."""
    latest: dict[tuple[str, str], JsonResponse] = {}
    for response in reversed(fetched.responses):
        if not response.body or response.status >= 300 or not _could_be_json(response):
            continue
        pattern = pattern_with_any_ids(response.url)
        if (response.method, pattern) in latest or len(latest) == _MAX_RESPONSES:
            continue
        if values := _values_in(response.body):
            url = urls.local_part(response.url)
            latest[response.method, pattern] = JsonResponse(response.method, url, pattern, values)
    return list(latest.values())


def detail_url_template(items: list[Any], row_text: str, url: str) -> str | None:
    """Return a template such as `/#/detail/{id}` for `url`, which a click on the row with this text has opened."""
    rows = [{path: str(at_path(item, path)[0]) for path in _paths(item, ()) if _is_one(item, path)} for item in items]
    clicked = max(rows, key=lambda row: sum(len(value) for value in row.values() if value in row_text), default={})
    local_part = urls.local_part(url)
    # A row number may equal a short id, so ids are tried first.
    for path in sorted(clicked, key=lambda path: (not naming.is_id(path), -len(clicked[path]))):
        is_unique = sum(row.get(path) == clicked[path] for row in rows) == 1
        token = re.compile(rf"(?<![A-Za-z\d%]){re.escape(quote(clicked[path], safe=''))}(?![A-Za-z\d%])")
        if is_unique and clicked[path] and (matches := list(token.finditer(local_part))):
            start, end = matches[-1].span()
            return f"{urls.origin(url)}{local_part[:start]}{{{path}}}{local_part[end:]}"
    return None


def _is_one(item: Any, path: str) -> bool:
    return "*" not in path and bool(at_path(item, path))


def _could_be_json(response: Response) -> bool:
    if "json" in response.media_type:
        return True
    # Many servers label JSON as text or HTML.
    return response.kind in ("XHR", "Fetch") and (response.body or b"").lstrip().startswith((b"{", b"["))


def _values_in(body: bytes) -> tuple[JsonValue, ...]:
    values = []
    for document in parse_json(body.decode("utf-8-sig", "replace")):
        for path in islice(dict.fromkeys(_paths(document, ())), _MAX_VALUES):
            # A key with a dot in it cannot be named by a path, so it finds nothing.
            if found := at_path(document, path):
                values.append(JsonValue(path, json.dumps(found[0], ensure_ascii=False)[:120], len(found)))
    return tuple(values)


def _paths(value: Any, steps: tuple[str, ...]) -> Iterator[str]:
    if len(steps) > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, inner in islice(value.items(), _MAX_VALUES):
            yield from _paths(inner, (*steps, key))
    elif isinstance(value, list):
        for inner in value[:_SAMPLE_SIZE]:
            yield from _paths(inner, (*steps, "*"))
    else:
        yield ".".join(steps)
