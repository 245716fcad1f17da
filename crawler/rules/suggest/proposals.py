"""Proposes a field for one element, tries a field on a page, and writes it as YAML."""

from typing import Any

from crawler.config import Field
from crawler.config.yaml_edits import one_line
from crawler.rules import PageView
from crawler.rules.fields import read_field
from crawler.rules.suggest import naming
from crawler.tree import Element, text_of

# A field, an action or a link to follow, as a config writes it.
Spec = dict[str, Any]
_NAMES_BY_TAG = {**dict.fromkeys(("h1", "h2", "h3", "h4", "a"), "title"), "time": "date"}
_LABEL_TAGS = ("th", "dt", "td", "label", "b", "strong")


def as_yaml(value: Any) -> str:
    """Return a value as one line of YAML, quoted wherever YAML would read the text as something else."""
    return one_line(shorthand(value))


def shorthand(value: Any) -> Any:
    """A config may write `{css: h1}` as `h1`."""
    return value["css"] if isinstance(value, dict) and list(value) == ["css"] else value


def value_of(spec: Spec, scope: Element, page: PageView) -> Any:
    return read_field(Field.model_validate(spec), scope, page).value


def matches_of(spec: Spec, scope: Element, page: PageView) -> list[Any]:
    return read_field(Field.model_validate(spec), scope, page).matches


def with_type(name: str, spec: Spec, scopes: list[Element], page: PageView) -> Spec:
    """Give a field the type that its values in these scopes look like, if all of them can be converted to it."""
    if "type" in spec:
        return spec
    texts = {scope: text for scope in scopes if isinstance(text := value_of(spec, scope, page), str)}
    field_type = naming.likely_type(name, list(texts.values()))
    typed = spec | {"type": field_type}
    if field_type and all(value_of(typed, scope, page) is not None for scope in texts):
        return typed
    return spec


def name_for(element: Element, spec: Spec) -> str:
    """Propose a name for the field that reads an element."""
    if spec.get("label"):
        return naming.name_from_label(spec["label"])
    if spec.get("type") == "price":
        return "price"
    if element.tag == "img":
        return "image"
    default = "date" if spec.get("type") == "date" else "text"
    return naming.meaning_of(element) or _NAMES_BY_TAG.get(str(element.tag), default)


def field_for(element: Element, selector: str, scope: Element, page: PageView, *, by_label: bool = True) -> Spec:
    """Propose a field that reads an element.

    With `by_label`, a selector that depends on position is replaced by the element's label, if it has one.
    """
    spec: Spec = {"css": selector}
    if element.tag == "img":
        return spec | {"attr": "src", "type": "url"}
    if by_label and ":nth" in selector and (label := _label_of(element, scope, page)):
        spec = {"label": label}
    field_type = naming.likely_type("", [text_of(element)])
    typed = spec | {"type": field_type}
    if field_type in ("price", "date") and value_of(typed, scope, page) is not None:
        return typed
    return spec


def _label_of(element: Element, scope: Element, page: PageView) -> str | None:
    """Return the text of the previous element, if a `label` field with that text finds this element."""
    previous = element.getprevious()
    if previous is None or previous.tag not in _LABEL_TAGS:
        return None
    label = text_of(previous).rstrip(":： ")
    if not 0 < len(label) < 30:
        return None
    return label if matches_of({"label": label}, scope, page)[:1] == [element] else None
