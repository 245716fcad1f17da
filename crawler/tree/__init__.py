"""The one tree that rules, links and offline pages are read from. docs/archive.md gives its format."""

from crawler.tree.inner_text import text_of
from crawler.tree.nodes import (
    SHADOW,
    Element,
    document_of,
    is_document,
    parse,
    real_name,
    serialise,
    xml_name,
    xml_text,
)

__all__ = [
    "SHADOW",
    "Element",
    "document_of",
    "is_document",
    "parse",
    "real_name",
    "serialise",
    "text_of",
    "xml_name",
    "xml_text",
]
