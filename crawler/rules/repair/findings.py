"""What is reported about a broken selector, and the pages that the evidence comes from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from crawler.config import Field, Rule
from crawler.config.rules import Follow
from crawler.config.yaml_file import KeyPath
from crawler.rules.page import PageView

# The keys that say where a value is. A repair changes no others.
_SOURCE_KEYS = ("css", "xpath", "label", "meta", "jsonld", "json", "response", "attr", "regex")


@dataclass(frozen=True)
class PagePair:
    """The captures of one URL before and after. `old_rule` is the rule as it was when the old ones were read."""

    old_rule: Rule
    old: list[PageView]
    new: list[PageView]


# The pages are read again for each pass, so that they need not all be in memory.
PagePairs = Callable[[], Iterator[PagePair]]


@dataclass(frozen=True)
class Finding:
    """A broken selector. `path` leads to it from its rule. `new` is None if no selector is good enough."""

    path: KeyPath
    old: dict[str, Any]
    new: dict[str, Any] | None
    evidence: str


def source_of(spec: Field | Follow) -> dict[str, Any]:
    """Return the keys that say where the value is, as a config would write them."""
    keys = spec.model_dump(by_alias=True, exclude_defaults=True)
    source = {key: keys[key] for key in _SOURCE_KEYS if key in keys}
    return {key: value[0] if isinstance(value, list) and len(value) == 1 else value for key, value in source.items()}


def changes(path: KeyPath, old: Field, new: Field, evidence: str) -> Iterator[Finding]:
    """Yield a finding for the field, and for each field nested in it, whose selector differs."""
    if source_of(old) != source_of(new):
        yield Finding(path, source_of(old), source_of(new), evidence)
    for name, inner in old.fields.items():
        yield from changes((*path, "fields", name), inner, new.fields[name], evidence)


def with_source(spec: Field, **source: Any) -> Field:
    """Return the field with these selectors in the place of its own."""
    empty: dict[str, Any] = {key: [] for key in ("css", "xpath", "label", "meta", "jsonld", "json_")}
    return spec.model_copy(update=empty | {"response": None} | source)


def is_positional(spec: Field | Follow) -> bool:
    """Whether the selector counts elements or names only tags. In a new layout it may read something else."""
    return bool(spec.xpath) or any(":nth-" in css or not set(css) & set(".#[") for css in spec.css)
