"""Writes the literals and predicates of the XPath expressions that are proposed."""

from crawler.tree import Element


def literal(text: str) -> str:
    """Quote a text for XPath 1.0, which has no escapes."""
    if '"' not in text:
        return f'"{text}"'
    return "concat(" + ", '\"', ".join(f'"{part}"' for part in text.split('"')) + ")"


def text_predicate(element: Element) -> str:
    """Return an XPath predicate that is true for an element with the same text as this one."""
    return f"[normalize-space()={literal(str(element.xpath('normalize-space()')))}]"


def class_predicate(name: str) -> str:
    """Return an XPath predicate that is true for an element with this class."""
    return f'[contains(concat(" ", @class, " "), {literal(f" {name} ")})]'
