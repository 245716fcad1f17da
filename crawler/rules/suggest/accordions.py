"""Finds the sections of a detail that fold away under a header, as those of an accordion do."""

import re
from itertools import islice

from crawler.rules.suggest import page_parts, xpath_parts
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of

_HEADER_CLASS = re.compile(r"(?i)(colla|accordion|expansion)\S*(header|title|button|trigger|toggle)(\s|$)")
_MAX_HEADER_LENGTH = 40
_MAX_LEVELS_TO_CONTENT = 3


def section_headers(scope: Element) -> list[Element]:
    headers: list[Element] = []
    for element in page_parts.content_elements(scope):
        if _is_header(element) and not page_parts.is_inside(element, headers):
            has_label = 0 < len(text_of(element)) <= _MAX_HEADER_LENGTH
            if has_label and not page_parts.is_boilerplate(element, scope):
                headers.append(element)
    return headers


def _is_header(element: Element) -> bool:
    if element.tag == "summary" or _HEADER_CLASS.search(element.get("class", "")):
        return True
    opens_menu = element.get("aria-haspopup") or element.get("role") == "combobox"
    return bool(element.get("aria-expanded") and element.get("aria-controls")) and not opens_menu


def section_content(header: Element) -> tuple[Element, Spec] | None:
    """Return what the header unfolds, if this capture holds it, and a field that finds it in any capture."""
    path = f".//{header.tag!s}{xpath_parts.text_predicate(header)}"
    for node in (header, *islice(header.iterancestors(), _MAX_LEVELS_TO_CONTENT)):
        if text_of(node) != text_of(header):
            break
        content = next((sibling for sibling in node.itersiblings("*") if text_of(sibling)), None)
        if content is not None:
            # Until its content is loaded, a header is followed by the next header.
            if any(map(_is_header, islice(content.iter("*"), _MAX_LEVELS_TO_CONTENT))):
                return None
            test = "".join(map(xpath_parts.class_predicate, content.get("class", "").split()[:1]))
            return content, {"xpath": f"{path}/following-sibling::{content.tag!s}{test}[1]"}
        path += "/.."
    return None
