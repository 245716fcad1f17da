"""Edits values in YAML text. The parser's positions say where, so comments and layout stay exactly as they are."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from crawler.config.yaml_file import KeyPath, YamlFile, dotted
from crawler.errors import ConfigError

# The values of these keys are written on lines of their own. All other values are written on one line.
_BLOCK_KEYS = ("rules", "fields", "detail", "actions", "do")


class _OneLineDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Double quotes turn line breaks and control characters into escapes.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_OneLineDumper.add_representer(str, _OneLineDumper.represent_text)


class _AliasKeepingLoader(yaml.SafeLoader):
    """Reads an alias as plain text. PyYAML would return the anchor's node, whose position is elsewhere."""

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode("alias", alias.anchor, alias.start_mark, alias.end_mark)


def one_line(value: Any) -> str:
    """Return a value as YAML that is valid both inside and outside brackets."""
    text = yaml.dump(
        [value], Dumper=_OneLineDumper, default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**9
    )
    return text.strip()[1:-1]


def block_lines(value: dict[str, Any] | list[Any]) -> list[str]:
    """Return a mapping or a list as lines of YAML, laid out as in the manual."""
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = block_lines(item) if isinstance(item, dict) else [one_line(item)]
            lines += [f"- {first}", *_indented(rest, 2)]
        return lines
    for key, inner in value.items():
        if key in _BLOCK_KEYS and inner and _is_section(key, inner):
            inner_lines = _field_lines(inner) if key == "fields" else block_lines(inner)
            lines += [f"{key}:", *_indented(inner_lines, 2)]
        else:
            lines.append(f"{one_line(key)}: {one_line(inner)}")
    return lines


def _is_section(key: str, value: Any) -> bool:
    return isinstance(value, dict if key in ("fields", "detail") else list)


def _field_lines(fields: dict[str, Any]) -> list[str]:
    return [f"{one_line(name)}: {one_line(spec)}" for name, spec in fields.items()]


def _indented(lines: list[str], width: int) -> list[str]:
    return [" " * width + line for line in lines]


def add(text: str, path: KeyPath, addition: dict[str, Any] | list[Any]) -> str:
    """Add keys to the mapping at `path`, or items to the list there. What is missing of the path is created."""
    node, key = _root(text), None
    for position, step in enumerate(path):
        child = _child(text, node, step)
        if child is None:
            for missing in reversed(path[position:]):
                addition = {str(missing): addition}
            break
        key, node = child[0] or key, child[1]
    if isinstance(node, yaml.ScalarNode):
        if (
            isinstance(addition, list)
            and not node.tag.endswith(":null")
            and getattr(node, "style", "") not in ("|", ">")
        ):
            # A config may write a list of one text as that text alone.
            start, end = node.start_mark.index, node.end_mark.index
            return text[:start] + one_line([node.value, *addition]) + text[end:]
        if key is None or not node.tag.endswith(":null"):
            raise _cannot_edit(path)
        return _replace_empty(text, key, node, addition)
    if isinstance(addition, list) and isinstance(node, yaml.MappingNode):
        # A config may write a list of one item as that item alone.
        return add(_as_list(text, node), path, addition)
    if isinstance(addition, dict) != isinstance(node, yaml.MappingNode):
        raise _cannot_edit(path)
    if _is_flow(node):
        return _add_in_brackets(text, node, addition)
    return _insert_lines(text, _end(node), _indented(block_lines(addition), _column(text, node)))


def wrap_last(text: str, path: KeyPath, action: dict[str, Any]) -> str:
    """Put `action` in the place of the last action in the list at `path`, which moves into its `do`."""
    _, node = _find(text, path)
    if isinstance(node, yaml.MappingNode):
        return wrap_last(_as_list(text, node), path, action)
    last: yaml.Node = node.value[-1]
    start, end = last.start_mark.index, _end(last)
    if _is_flow(node):
        return f"{text[:start]}{one_line(action)[:-1]}, do: [{text[start:end]}]}}{text[end:]}"
    line_break = _line_break(text)
    head = (line_break + " " * last.start_mark.column).join([*block_lines(action), "do:", "  - "])
    return text[:start] + head + text[start:end].replace("\n", "\n    ") + text[end:]


def set_keys(text: str, path: KeyPath, values: dict[str, Any], removed: list[str]) -> str:
    """Set some keys of the mapping at `path`, and remove others. A text or a list there is short for `{css: ...}`."""
    key, node = _find(text, path)
    if not isinstance(node, yaml.MappingNode):
        if "css" not in values and "css" not in removed:
            values = {"css": yaml.safe_load(yaml.serialize(node))} | values
        new = one_line(values["css"] if list(values) == ["css"] else values)
        if key and isinstance(node, yaml.SequenceNode) and not _is_flow(node):
            return f"{text[: key.end_mark.index]}: {new}{text[_end(node) :]}"
        return text[: node.start_mark.index] + new + text[_end(node) :]
    present = [entry[0].value for entry in node.value]
    unused = [name for name in removed if name in present]
    for name, value in values.items():
        if name in present or unused:
            # A new key takes the place of one that goes, so that it keeps that line's comment.
            old_key, old_value = _find(text, (*path, name if name in present else unused.pop(0)))
            assert old_key
            text = f"{text[: old_key.start_mark.index]}{name}: {one_line(value)}{text[_end(old_value) :]}"
        else:
            text = add(text, path, {name: value})
    for name in unused:
        text = _remove(text, path, name)
    return text


def _remove(text: str, path: KeyPath, name: str) -> str:
    key, value = _find(text, (*path, name))
    assert key
    before, after = text[: key.start_mark.index], text[_end(value) :]
    if _is_flow(_find(text, path)[1]):
        if comma := re.match(r"\s*, *", after):
            return before + after[comma.end() :]
        return re.sub(r", *\Z", "", before) + after
    if re.match(r" *(\r?\n|\Z)", after):
        return re.sub(r"\r?\n *\Z", "", before) + after
    return before + after.lstrip(" ")


def _find(text: str, path: KeyPath) -> tuple[yaml.Node | None, yaml.Node]:
    """Return the value at a path, with its key unless it is an item of a list."""
    key, node = None, _root(text)
    for step in path:
        child = _child(text, node, step)
        if child is None:
            raise _cannot_edit(path)
        key, node = child
    return key, node


def _root(text: str) -> yaml.Node:
    if not isinstance(YamlFile(text, "the config").value, dict):
        raise ConfigError("the config has no keys")
    root = yaml.compose(text, Loader=_AliasKeepingLoader)
    assert isinstance(root, yaml.Node)
    return root


def _child(text: str, node: yaml.Node, step: str | int) -> tuple[yaml.Node | None, yaml.Node] | None:
    """Return the key and the value at one step of a path, or None if the key is missing."""
    key = None
    if isinstance(step, int):
        value = node.value[step] if isinstance(node, yaml.SequenceNode) else node
    elif isinstance(node, yaml.MappingNode):
        entries = {entry[0].value: entry for entry in node.value}
        if step not in entries:
            return None
        key, value = entries[step]
    else:
        return None
    if text.startswith(("&", "*"), value.start_mark.index):
        raise ConfigError(f"{step} is shared through a YAML anchor, so a change would reach further; add this by hand")
    return key, value


def _cannot_edit(path: KeyPath) -> ConfigError:
    return ConfigError(f"{dotted(path)} is written in a form that nothing can be added to; add this by hand")


def _is_flow(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)


def _leaves(node: yaml.Node) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.ScalarNode) or _is_flow(node):
        yield node
    else:
        for child in _children(node):
            yield from _leaves(child)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for entry in node.value for part in entry]
    return list(node.value)


def _end(node: yaml.Node) -> int:
    """Return where a node's last value ends. The parser's own end of a block lies after the comments below it."""
    end = max(leaf.end_mark.index for leaf in _leaves(node))
    return len((node.end_mark.buffer or "")[:end].rstrip())


def _column(text: str, node: yaml.Node) -> int:
    """Return the column of a block's keys or dashes."""
    if isinstance(node, yaml.MappingNode):
        return int(node.value[0][0].start_mark.column)
    dash = text.rindex("-", 0, node.start_mark.index + 1)
    return dash - text.rfind("\n", 0, dash) - 1


def _line_break(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _insert_lines(text: str, position: int, lines: list[str]) -> str:
    """Insert lines below the line that holds `position`, so that its comment stays with it."""
    line_end = re.compile(r"\r?\n|\Z").search(text, position)
    assert line_end
    return text[: line_end.start()] + "".join(_line_break(text) + line for line in lines) + text[line_end.start() :]


def _add_in_brackets(text: str, node: yaml.Node, addition: Any) -> str:
    entries = one_line(addition)[1:-1]
    if not node.value:
        position = node.end_mark.index - 1
        return text[:position] + entries + text[position:]
    position = max(child.end_mark.index for child in _children(node))
    return f"{text[:position]}, {entries}{text[position:]}"


def _replace_empty(text: str, key: yaml.Node, node: yaml.Node, addition: Any) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    is_in_block = re.fullmatch(r"[ -]*", text[key.start_mark.index - key.start_mark.column : key.start_mark.index])
    if start == end and is_in_block:
        return _insert_lines(text, end, _indented(block_lines(addition), key.start_mark.column + 2))
    return f"{text[:start].rstrip(' ')} {one_line(addition)}{text[end:]}"


def _as_list(text: str, node: yaml.Node) -> str:
    start, end = node.start_mark.index, _end(node)
    if _is_flow(node):
        return f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return text[:start] + "- " + text[start:end].replace("\n", "\n  ") + text[end:]
