"""Rewrites pydantic's validation errors in words that help someone who edits a YAML file."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from crawler.config.schema import Config
from crawler.config.yaml_file import KeyPath

_MESSAGES = {
    "missing": "this key is required",
    "too_short": "needs at least one entry",
    "model_type": "expected keys and values here; check the indentation, and the space after each colon",
    "dict_type": "expected keys and values here; check the indentation, and the space after each colon",
    "string_type": "expected text; put quotes around a value that starts with [ or {",
    "int_parsing": "expected a whole number",
    "bool_parsing": "expected true or false",
}
_PATTERN_MESSAGES = {
    "name": "use letters, digits, spaces, dots and dashes, as it names a folder",
    "locale": "write a language tag such as zh-CN",
    "max_failures": "write a number, or a share such as 5%",
}


def explain(error: ErrorDetails, data: Any) -> tuple[KeyPath, str]:
    """Return the path of the key that is wrong, and the message for it."""
    path, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        return _as_written(path, data), _unknown_key(path)
    if kind == "missing":
        return (*_as_written(path[:-1], data), path[-1]), _MESSAGES[kind]
    if kind == "value_error":
        message = str(error["ctx"]["error"])
    elif kind == "string_pattern_mismatch":
        message = _PATTERN_MESSAGES.get(str(path[-1]), "holds a character that a header may not")
    elif error["input"] is None:
        message = "has no value; give it one, or remove the key"
    else:
        message = _MESSAGES.get(kind) or error["msg"].replace("Input should", "should")
        if kind.endswith(("_parsing", "literal_error")):
            message += f", not {error['input']!r}"
    return _as_written(path, data), message


def _as_written(path: KeyPath, data: Any) -> KeyPath:
    """Return the path as the user wrote it, without the keys that shorthands add, such as a selector's `css`."""
    written = []
    for part in path:
        in_list = isinstance(data, list) and isinstance(part, int)
        if in_list or (isinstance(data, dict) and part in data):
            written.append(part)
            data = data[part]
    return tuple(written)


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the config sections that a type annotation mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def keys_of(section: type[BaseModel]) -> dict[str, Any]:
    section.model_rebuild()
    return {field.alias or name: field for name, field in section.model_fields.items()}


def _unknown_key(path: KeyPath) -> str:
    section: type[BaseModel] = Config
    names_come_next = False
    for part in path[:-1]:
        if not names_come_next and part in keys_of(section):
            section = next(sections_in(keys_of(section)[str(part)].annotation), section)
            names_come_next = part in ("fields", "carry")
        else:
            names_come_next = False
    key, known = str(path[-1]), list(keys_of(section))
    for name, field in keys_of(Config).items():
        inner = next(sections_in(field.annotation), None)
        if section is Config and inner and key in keys_of(inner) and not get_close_matches(key, known, 1, 0.8):
            return f"unknown key; it belongs under {name}"
    if nearest := get_close_matches(key, known, 1):
        return f"unknown key; did you mean {nearest[0]}?"
    return f"unknown key; the keys here are {', '.join(known)}"
