"""Parses YAML into plain values, and remembers the line of each for error messages.

Scalars stay text until the schema gives them a type, so `no`, `1.10` and `08` keep the meaning that the user intended.
"""

import re
from typing import Any

import yaml

from crawler.errors import ConfigError

MAX_CONFIG_BYTES = 2_000_000
MAX_VALUES = 200_000
MAX_NESTING = 40

KeyPath = tuple[str | int, ...]
# fmt: off
_SELECTOR_KEYS = {
    "css", "follow", "each", "when", "wait_for", "click", "click_until_gone", "fill", "select", "scroll",
    "remove", "within", "present", "absent", "check",
}
# fmt: on
_ID_AFTER = re.compile(r"[ \t]*(#[A-Za-z_][^\r\n]*)")
_ID_IN_BRACKETS = re.compile(r"[\[{].*\s(#[A-Za-z_][\w-]*)[^\n]*[\]}]")


class YamlFile:
    """Parsed YAML. `value` is its content, and `lines` maps the path of each key to its line number."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.lines: dict[KeyPath, int] = {}
        self._text = text
        self._count = 0
        try:
            node = yaml.compose(text, Loader=yaml.SafeLoader)
        except yaml.YAMLError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise ConfigError(f"{source}: nested more than {MAX_NESTING} levels deep") from None
        self.value = None if node is None else self._read(node, ())

    def locate(self, path: KeyPath) -> str:
        """Return `file:line: key`. If the file lacks the key, the line is that of the nearest key around it."""
        known = next((path[:n] for n in range(len(path), 0, -1) if path[:n] in self.lines), None)
        place = f"{self.source}:{self.lines[known] if known else 1}"
        return f"{place}: {dotted(path)}" if path else place

    def _read(self, node: yaml.Node, path: KeyPath) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise ConfigError(
                f"{self.source}: more than {MAX_VALUES:,} values once aliases are expanded; "
                "put long lists of seeds in a file"
            )
        if len(path) > MAX_NESTING:
            raise ConfigError(f"{self.locate(path[:3])}: nested more than {MAX_NESTING} levels deep")
        if isinstance(node, yaml.MappingNode):
            return self._read_mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.lines[(*path, index)] = item.start_mark.line + 1
            return [self._read(item, (*path, index)) for index, item in enumerate(node.value)]
        self._reject_unquoted_id(node, path)
        return None if node.tag.endswith(":null") else node.value

    def _read_mapping(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"{self.source}:{line}: a key must be plain text; put quotes around it")
            if key.tag.endswith(":merge"):
                sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
                for source in sources:
                    if not isinstance(source, yaml.MappingNode) or source is node:
                        raise ConfigError(f"{self.source}:{line}: << takes the alias of another mapping")
                    merged = self._read(source, (*path, "<<")) | merged
                continue
            key_path = (*path, key.value)
            if key.value in own:
                raise ConfigError(
                    f"{self.source}:{line}: {dotted(key_path)}: duplicate key, first given on line "
                    f"{self.lines[key_path]}; remove one of them"
                )
            self.lines[key_path] = line
            own[key.value] = self._read(value, key_path)
        return merged | own

    def _reject_unquoted_id(self, node: yaml.Node, path: KeyPath) -> None:
        """Reject an id selector that YAML took for a comment.

        YAML reads `price: #total` as no value, and `price: div #total` as `div`.
        """
        keys = [part for part in path if isinstance(part, str)]
        takes_selector = keys and (keys[-1] in _SELECTOR_KEYS or keys[-2:-1] in (["fields"], ["carry"]))
        if not takes_selector or getattr(node, "style", None) or node.value in ("true", "false"):
            return
        if comment := _ID_AFTER.match(self._text, node.end_mark.index):
            selector = f"{node.value} {comment[1].split(' # ')[0]}".strip()
            raise ConfigError(f"{self.locate(path)}: {_unquoted_id_message(selector)}")

    def _syntax_error(self, error: yaml.YAMLError) -> ConfigError:
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            return ConfigError(f"{self.source}: not valid YAML: {error}")
        lines = [*self._text.split("\n"), ""]
        last = error.problem_mark.line
        first = error.context_mark.line if error.context_mark else last
        for number in range(first, last + 1):
            if comment := _ID_IN_BRACKETS.search(lines[number]):
                return ConfigError(f"{self.source}:{number + 1}: {_unquoted_id_message(comment[1])}")
        number = last if lines[last].strip() and "simple key" not in (error.context or "") else first
        advice = _advice(lines[number], f"{error.context} {error.problem}")
        return ConfigError(f"{self.source}:{number + 1}: not valid YAML: {error.problem}; {advice}")


def _unquoted_id_message(selector: str) -> str:
    return (
        f'YAML took the # for the start of a comment; put the selector in quotes: "{selector}" '
        "(or, if it is a comment, put a space after the #)"
    )


def _advice(line: str, problem: str) -> str:
    if "\t" in line:
        return "indent with spaces, not tabs"
    if "：" in line:
        return "follow a key with a plain colon and a space, not ："
    if "escape" in problem:
        return "put text with backslashes in single quotes"
    if "alias" in problem:
        return "put a value that starts with * in quotes"
    return "check the indentation, and put quotes around values that hold ? [ ] { } or a colon"


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
