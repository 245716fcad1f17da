"""Generates the JSON Schema and the config reference from the models, so that both always agree with the code."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from crawler.config.schema import Config


def json_schema() -> str:
    schema = Config.model_json_schema()
    _add_shorthands(schema)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema | {"title": "snapshot-crawler config"}, indent=1, ensure_ascii=False) + "\n"


def _add_shorthands(schema: dict[str, Any]) -> None:
    """Make the schema accept the short forms too, such as one value for a list or a selector for a field."""
    text = {"type": "string"}
    for section in (schema, *schema["$defs"].values()):
        for key in section["properties"].values():
            key.pop("title", None)
            for form in key.get("anyOf", [key]):
                if form.get("type") == "array":
                    form["anyOf"] = [{"type": form.pop("type"), "items": form["items"]}, form.pop("items")]
                elif form.get("type") == "string" and "enum" not in form:
                    form["type"] = ["string", "number"]
    for name in ("Seed", "Field", "Follow", "Check", "Viewport"):
        short = [text, {"type": "array", "items": text}] if name == "Field" else [text]
        schema["$defs"][name] = {"anyOf": [schema["$defs"][name], *short]}
    schema["$defs"]["Duplicates"] = {"anyOf": [schema["$defs"]["Duplicates"], {"type": "boolean"}]}


def markdown_tables() -> str:
    """Return one table of keys for each section."""
    schema = Config.model_json_schema()
    sections, lines = [("Top level", schema)], []
    seen = set()
    for title, section in sections:
        lines += [f"## {title}", ""]
        if description := section.get("description"):
            lines.append(description)
        lines += ["", "| Key | Default | Meaning |", "|---|---|---|"]
        for name, key in section["properties"].items():
            inner = "".join(re.findall(r"#/\$defs/(\w+)", json.dumps(key))[:1])
            if inner and inner not in seen:
                seen.add(inner)
                sections.append((inner, schema["$defs"][inner]))
            default = "required" if name in section.get("required", ()) else _format_default(key.get("default"))
            choices = next((form["enum"] for form in key.get("anyOf", [key]) if "enum" in form), ())
            meaning = []
            if description := key.get("description"):
                meaning.append(description)
            if choices:
                meaning.append(f"One of `{'`, `'.join(choices)}`.")
            if inner:
                meaning.append(f"See [{inner}](#{inner.lower()}).")
            lines.append(f"| `{name}` | {default} | {' '.join(meaning)} |")
        lines.append("")
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _format_default(default: Any) -> str:
    return "" if default in (None, [], {}) else f"`{json.dumps(default).strip(chr(34))}`"


def documents() -> dict[str, str]:
    """Return the content of each file that `make docs` writes in docs/, by its name."""
    heading = (
        "# Config reference\n\nThis page lists every key. [config.md](config.md) explains how to write the values. "
        "`make docs` generates this page.\n\n"
    )
    return {"config.schema.json": json_schema(), "config-reference.md": heading + markdown_tables()}


if __name__ == "__main__":
    for file, content in documents().items():
        Path(sys.argv[1], file).write_text(content, encoding="utf-8")
