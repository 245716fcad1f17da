"""Writes a proposed config as YAML, with a comment that explains each step and an example beside each field."""

import json

from crawler.model import Row
from crawler.rules.suggest.proposals import Spec, as_yaml

_MAX_COMMENT_LENGTH = 50
_MAX_COMMENT_COLUMN = 64
_COMMENTS = {
    "as": "this field gets the label of the tab",
    "click_until_gone": "the next page",
    "scroll": "the list draws only what is in view",
    "interactive": "tabs and menus work in the offline copy; it takes longer",
    "detect": "finds the usual fields with no selectors",
    "each": "one record for each",
    "detail": "these fields join those of the item",
    "key": "what identifies a record",
    "max_pages": "for a first try; remove it, and the same command goes on",
    "max_depth": "the list and its details; a next page adds no depth",
    "min_records": "with fewer, the crawl exits with status 1",
}


def config_text(config: Spec, file_name: str, records: list[Row]) -> str:
    examples = {name: value for row in reversed(records) for name, value in row.items() if value not in (None, [])}
    lines = [
        f"# Try the rules:   crawler debug {one_line(file_name)}",
        f"# Crawl:           crawler run {one_line(file_name)}",
        f"# Get the records: crawler export snapshots/{config['name']} records -o records.xlsx",
        *_mapping_lines(config, examples),
    ]
    if "rules" not in config:
        lines.append("# Nothing looked like data: pick fields in `crawler debug`.")
    return "\n".join([*lines, ""])


def one_line(value: object, limit: int | None = None) -> str:
    """Return a value as one line, so that text from a page cannot break out of a YAML comment."""
    whole = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    text = "".join(character if character.isprintable() else " " for character in whole)
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1]}…"


def _mapping_lines(mapping: Spec, examples: Row) -> list[str]:
    lines = []
    for key, value in mapping.items():
        comment = f"    # {_COMMENTS[key]}" if key in _COMMENTS else ""
        if key == "fields":
            inner = _field_lines(value, examples)
        elif key in ("snapshot", "scope", "detail", "expect"):
            inner = _mapping_lines(value, examples)
        elif key in ("rules", "actions", "do"):
            inner = [line for entry in value for line in _entry_lines(entry, examples)]
        else:
            lines.append(f"{key}: {as_yaml(value)}{comment}")
            continue
        lines += [f"{key}:{comment}", *(f"  {line}" for line in inner)]
    return lines


def _entry_lines(entry: Spec, examples: Row) -> list[str]:
    first, *rest = _mapping_lines(entry, examples)
    return [f"- {first}", *(f"  {line}" for line in rest)]


def _field_lines(fields: dict[str, Spec], examples: Row) -> list[str]:
    definitions = {name: f"{as_yaml(name)}: {as_yaml(spec)}" for name, spec in fields.items()}
    width = max((len(line) for line in definitions.values() if len(line) <= _MAX_COMMENT_COLUMN), default=0)
    return [
        f"{line:{width}}  # {one_line(examples[name], _MAX_COMMENT_LENGTH)}" if name in examples else line
        for name, line in definitions.items()
    ]
