"""Compiles CSS selectors and XPath expressions for the tree."""

import re
from functools import lru_cache
from typing import Any

import cssselect
from cssselect.parser import Attrib
from cssselect.parser import Element as TypeSelector
from cssselect.xpath import XPathExpr
from lxml import etree

from crawler.tree.nodes import SHADOW, Element, xml_name


class _Translator(cssselect.HTMLTranslator):
    """Translates CSS to XPath, with tag and attribute names escaped as the tree stores them."""

    def xpath_element(self, selector: TypeSelector) -> XPathExpr:
        return self.xpathexpr_cls(element=xml_name(selector.element) if selector.element else "*")

    def xpath_attrib(self, selector: Attrib) -> XPathExpr:
        selector.attrib = xml_name(selector.attrib)
        self.lower_case_attribute_names = False
        return super().xpath_attrib(selector)

    def xpath_class(self, class_selector: Any) -> XPathExpr:
        # The plain substring test rejects most elements before the costly exact one.
        xpath = self.xpath(class_selector.selector)
        name = class_selector.class_name
        return xpath.add_condition(
            f"contains(@class, {self.xpath_literal(name)}) and "
            f"contains(concat(' ', normalize-space(@class), ' '), {self.xpath_literal(f' {name} ')})"
        )


@lru_cache(maxsize=1024)
def css(selector: str) -> etree.XPath:
    """Compile a selector. Raise ValueError, with the cause, if it cannot be used."""
    try:
        expression = _Translator().css_to_xpath(selector)
        # In the tree, a shadow root is the last child of its host. In a browser it is not a child, so it must not count
        # as a sibling.
        expression = expression.replace("following-sibling::*", f"following-sibling::*[not(self::{SHADOW})]")
        return _compile_and_check(expression)
    except (cssselect.SelectorError, etree.XPathError) as error:
        raise ValueError(f"bad CSS selector {selector!r}: {error}{_css_advice(selector)}") from None


def _css_advice(selector: str) -> str:
    if selector.startswith(("/", "./", "(")):
        return ". For XPath, write {xpath: ...}"
    if re.search(r"::(text|attr)", selector):
        return ". Text is the default; for an attribute, write {css: ..., attr: name}"
    if re.search(r":(not|is|where|has)\(", selector):
        return ". Keep one simple selector in each bracket, as in :not(.a):not(.b), or use xpath"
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
    found: list[Element] = css(selector)(scope)
    return [element for element in found if element.tag != SHADOW]
