"""Compiles CSS selectors and XPath expressions for the tree."""

import re
from functools import lru_cache

from lxml import etree

from crawler.tree.css_to_xpath import count_of_type, translate
from crawler.tree.nodes import SHADOW, Element


@lru_cache(maxsize=1024)
def css(selector: str) -> etree.XPath:
    """Compile a selector. Raise ValueError, with the cause, if it cannot be used."""
    try:
        compiled = etree.XPath(translate(selector), extensions={(None, "count-of-type"): count_of_type}, regexp=False)
    except (ValueError, RecursionError, etree.XPathError) as error:
        raise ValueError(f"bad CSS selector {selector!r}: {error}{_css_advice(selector)}") from None
    return compiled


def _css_advice(selector: str) -> str:
    if selector.startswith(("/", "./", "(")):
        return ". For XPath, write {xpath: ...}"
    if re.search(r"::(text|attr)", selector):
        return ". Text is the default; for an attribute, write {css: ..., attr: name}"
    return ""


@lru_cache(maxsize=1024)
def xpath(expression: str) -> etree.XPath:
    try:
        return _compile_and_check(expression)
    except etree.XPathError as error:
        raise ValueError(f"bad XPath {expression!r}: {error}") from None


def _compile_and_check(expression: str) -> etree.XPath:
    """Compile the expression and run it once, because unknown functions and prefixes fail only when it runs."""
    compiled = etree.XPath(expression, smart_strings=False)
    compiled(etree.fromstring("<html><body><div><a/></div></body></html>"))
    return compiled


def select(scope: Element, selector: str) -> list[Element]:
    """Return the matches inside `scope`, and `scope` itself if it matches."""
    found: list[Element] = css(selector)(scope, scope=scope)
    return [element for element in found if element.tag != SHADOW]
