"""Tells what part an element plays in its page: whether it is shown, is content, or is a control."""

import re
from collections.abc import Iterator
from itertools import islice

from crawler.rules.control_labels import may_change_site
from crawler.rules.destructive import is_destructive_label, is_destructive_url
from crawler.tree import Element, hides_itself, text_of
from crawler.tree.inner_text import INVISIBLE_TAGS

_BOILERPLATE_TAGS = ("nav", "header", "footer", "aside", "select", "head")
_BOILERPLATE_ROLES = ("navigation", "banner", "contentinfo", "menu", "menubar", "listbox", "tablist")
_BOILERPLATE_NAME = re.compile(r"(?i)nav|menu|footer|sidebar|breadcrumb|pagina|pager|cookie|consent|facet|filter")
_SCREEN_READER_CLASS = re.compile(r"(?i)sr-only|screen-?reader|visually-?hidden|offscreen")
_PANE_CLASS = re.compile(r"(?i)(?<![a-z])(tabs?|pane)(?![a-z])")
_MIN_PANE_SIZE = 8
_HINT_ATTRIBUTES = ("class", "id", "title", "aria-label", "alt", "href", "onclick", "data-icon", "data-action")
_ACTIVE_CLASS = re.compile(r"(?i)(?:^|[-_])(?:active|selected|current|cur|curr|on|checked|this|show)(?:$|__)")


def is_hidden(element: Element) -> bool:
    return hides_itself(element) or element.get("aria-hidden") == "true"


def is_shown(element: Element) -> bool:
    return not any(is_hidden(node) or _is_inactive_pane(node) for node in (element, *element.iterancestors()))


def is_pane(element: Element) -> bool:
    """Whether the element may be the content of a tab. A tab itself has a similar class, but holds little."""
    is_named = element.get("role") == "tabpanel" or _PANE_CLASS.search(element.get("class", ""))
    return bool(is_named) and len(list(islice(element.iter("*"), _MIN_PANE_SIZE))) == _MIN_PANE_SIZE


def _is_inactive_pane(element: Element) -> bool:
    if not is_pane(element) or active_class(element):
        return False
    return any(active_class(other) for other in parent_of(element).iterchildren(str(element.tag)) if is_pane(other))


def is_for_screen_readers(element: Element) -> bool:
    return bool(_SCREEN_READER_CLASS.search(element.get("class", "")))


def is_boilerplate(element: Element, scope: Element | None = None) -> bool:
    """Whether the element is in a menu, a footer or the like. Ancestors from `scope` upwards are not considered."""
    for node in (element, *element.iterancestors()):
        if node is scope or node.tag in ("body", "main") or node.get("role") == "main":
            return False
        # In a detail, a dialog is the content.
        is_dialog = node.tag == "dialog" or node.get("role") == "dialog"
        if (
            node.tag in _BOILERPLATE_TAGS
            or node.get("role") in _BOILERPLATE_ROLES
            or (is_dialog and not _is_opened(scope))
        ):
            return True
        # A wrapper of the whole page may have a class such as `has-sidebar`. It then holds the main heading too.
        if _BOILERPLATE_NAME.search(f"{node.get('class')} {node.get('id')}") and node.find(".//h1") is None:
            return True
    return False


def _is_opened(scope: Element | None) -> bool:
    return scope is not None and scope.get("_opened") is not None


def is_control(element: Element) -> bool:
    """Whether the element is a button, or a link that only a script can follow."""
    if element.tag == "a":
        return not is_real_link(element)
    return element.tag == "button" or element.get("role") in ("button", "link") or element.get("onclick") is not None


def is_real_link(element: Element) -> bool:
    """Whether the element's `href` names another page. `#/list` does, and `#top` does not."""
    href = element.get("href", "").strip().lower()
    if element.tag != "a" or not href or href.startswith(("javascript:", "mailto:", "tel:")):
        return False
    return not href.startswith("#") or href.startswith(("#/", "#!"))


def active_class(element: Element) -> str | None:
    """Return the class that marks the element as the chosen tab or page."""
    return next((name for name in element.get("class", "").split() if _ACTIVE_CLASS.search(name)), None)


def labels_of(control: Element) -> list[str]:
    """Return the texts that name a control, the visible one first."""
    labels = [text_of(control), control.get("aria-label"), control.get("title")]
    if control.tag == "input":
        labels.append(control.get("value"))
    for inner in control.iterdescendants("*"):
        labels += [inner.get("aria-label"), inner.get("alt")]
    return [label.strip() for label in labels if label and label.strip()]


def children(element: Element) -> list[Element]:
    """Leave out comments, with which frameworks mark the places of what they may render."""
    return element.findall("*")


def own_text(element: Element) -> str:
    """Return the text that is directly in the element, without that of its children."""
    return " ".join(" ".join(filter(None, (element.text, *(child.tail for child in element)))).split())


def content_elements(scope: Element) -> Iterator[Element]:
    """Yield the descendants in document order, without scripts, drawings and form controls."""
    pending = list(scope.iterchildren("*", reversed=True))
    while pending:
        element = pending.pop()
        if element.tag not in INVISIBLE_TAGS and element.tag not in ("svg", "select", "textarea"):
            yield element
            pending += element.iterchildren("*", reversed=True)


def is_inside(element: Element, ancestors: "set[Element] | list[Element]") -> bool:
    """Whether the element is one of these elements, or is in one of them."""
    return any(node in ancestors for node in (element, *element.iterancestors()))


def parent_of(element: Element) -> Element:
    """Return the element's parent. The root counts as its own."""
    parent = element.getparent()
    return element if parent is None else parent


def is_destructive(control: Element) -> bool:
    """Whether using this link or button would delete something or end the session."""
    return any(map(is_destructive_label, labels_of(control))) or is_destructive_url(control.get("href", ""))


def label_and_hints(control: Element) -> tuple[str, str]:
    """Return what `control_labels` judges a control by."""
    hints = " ".join(node.get(name, "") for node in islice(control.iter("*"), 6) for name in _HINT_ATTRIBUTES)
    return next(iter(labels_of(control)), ""), hints


def may_write(control: Element) -> bool:
    """Whether a click on the control, or on a link or a button around it, may change the site."""
    return any(may_change_site(*label_and_hints(node)) for node in (control, *control.iterancestors("a", "button")))
