"""Adds fields and steps to a rule in a config's text. The rule is found by its name, because the user may move it."""

import re
from dataclasses import dataclass
from typing import Any

from crawler.config import Config, yaml_edits
from crawler.config.values import first_match
from crawler.config.yaml_file import KeyPath, YamlFile
from crawler.errors import ConfigError
from crawler.rules.suggest.list_patterns import patterns_for
from crawler.rules.suggest.naming import free_name
from crawler.rules.suggest.proposals import Spec, shorthand

# The loops of a list, from the outermost to the innermost.
_STATES, _PAGES, _ROWS = range(3)


@dataclass(frozen=True)
class Destination:
    """The rule to add to. With `match`, the rule is new. With `each`, the rule gets that `each` too."""

    rule: str
    match: str | None = None
    each: Spec | None = None
    is_detail: bool = False

    @classmethod
    def new_rule(cls, config: Config, match: str, name: str) -> "Destination":
        return cls(free_name(name, [rule.name for rule in config.rules]), match)

    def field_names(self, config: Config) -> set[str]:
        """Return the names that the rule's records already have."""
        rules = [rule for rule in config.rules if rule.name == self.rule]
        from_actions = {action.as_ for rule in rules for action in rule.all_actions if action.as_}
        return from_actions | {name for rule in rules for name in rule.all_fields}

    def __str__(self) -> str:
        if self.is_detail:
            return f"In the detail of “{self.rule}”"
        rule = f"the new rule “{self.rule}”" if self.match else f"the rule “{self.rule}”"
        if self.each:
            return f"One record for each item, in {rule}"
        return f"In {rule}"


def add_field(text: str, destination: Destination, name: str, spec: Spec) -> str:
    if not re.fullmatch(r"[^\W_][\w-]*", name):
        raise ConfigError(f"{name!r} is no name for a field; use letters, digits and _")
    text, path = _with_rule(text, destination)
    if destination.each:
        if _value_at(text, (*path, "each")):
            raise ConfigError(f"the rule {destination.rule} has an `each` by now; pick again")
        text = _add(text, path, {"each": shorthand(destination.each)})
    path = (*path, "detail", "fields") if destination.is_detail else (*path, "fields")
    if name in (_value_at(text, path) or {}):
        raise ConfigError(f"the rule {destination.rule} already has a field {name!r}; choose another name")
    return _add(text, path, {name: shorthand(spec)})


def add_steps(text: str, destination: Destination, steps: list[Spec]) -> str:
    """Add steps in the order in which they were done. Rows go inside the pager, and the pager inside the tabs."""
    for step in steps:
        text, path = _with_rule(text, destination)
        if destination.is_detail:
            text = _add(text, (*path, "detail", "actions"), [step])
        else:
            text = _add_step(text, (*path, "actions"), step)
    return text


def add_next_page(text: str, destination: Destination, follow: Spec, first_url: str, url: str) -> str:
    """Make the rule apply to the list's next page at `url`, and follow the link there if it follows only some."""
    text, path = _with_rule(text, destination)
    patterns = _as_list(_value_at(text, (*path, "match")))
    if patterns and not first_match(patterns, url):
        text = _add(text, (*path, "match"), patterns_for(first_url, url)[-1:])
    if _value_at(text, (*path, "follow")) is not None:
        text = _add(text, (*path, "follow"), [follow])
    return text


def add_detail_link(text: str, rule: str, follow: Spec) -> str:
    text, path = _with_rule(text, Destination(rule))
    return _add(text, (*path, "detail"), {"follow": shorthand(follow)})


def opens_items(action: Spec) -> bool:
    return _loop_level(action) == _ROWS


def _add_step(text: str, path: KeyPath, step: Spec) -> str:
    actions = _as_list(_value_at(text, path))
    level = _loop_level(step)
    last_level = _loop_level(actions[-1]) if actions else None
    if last_level is None:
        return _add(text, path, [step])
    if level is not None and all(actions[-1].get(key) == step[key] for key in step if key != "as"):
        return text
    if last_level == _STATES or (last_level == _PAGES and level == _ROWS):
        return _add_step(text, (*path, len(actions) - 1, "do"), step)
    if level is not None and level < last_level:
        return yaml_edits.wrap_last(text, path, step)
    return _add(text, path, [step])


def _loop_level(action: Spec) -> int | None:
    if "click_until_gone" in action:
        return _PAGES
    if "values" in action:
        return _STATES
    if "click_each" not in action:
        return None
    # Only the last part of the selector counts, because rows are often inside the pane of a tab.
    is_tabs = re.search(r"(?i)(?<![a-z])tabs?(?![a-z])\S*$", str(action["click_each"]))
    return _STATES if is_tabs or action.get("as") or action.get("do") else _ROWS


def _with_rule(text: str, destination: Destination) -> tuple[str, KeyPath]:
    """Return the text with the rule in it, and the rule's path."""
    names = [rule.get("name") for rule in _as_list(_value_at(text, ("rules",)))]
    if destination.rule in names:
        return text, ("rules", names.index(destination.rule))
    if destination.match is None:
        raise ConfigError(f"the rule {destination.rule} is no longer in the file")
    return _add(text, ("rules",), [{"name": destination.rule, "match": destination.match}]), ("rules", len(names))


def _add(text: str, path: KeyPath, addition: Any) -> str:
    """Check that the old values at `path` stay. A new key would hide those that a `<<` has merged in."""
    old = _value_at(text, path)
    edited = yaml_edits.add(text, path, addition)
    new = _value_at(edited, path)
    is_kept = len(new) > len(_as_list(old)) if isinstance(new, list) else (old or {}).keys() <= new.keys()
    if not is_kept:
        raise ConfigError(f"{path[-1]} comes from another part of the file, through <<; add this by hand")
    return edited


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _value_at(text: str, path: KeyPath) -> Any:
    value = YamlFile(text, "the config").value
    for step in path:
        value = _as_list(value)[step] if isinstance(step, int) else (value or {}).get(step)
    return value
