"""The tree of a captured page, from which records, links and offline pages are made.

Its format is described in docs/archive.md.
"""

from crawler.tree.inner_text import text_of
from crawler.tree.nodes import (
    SHADOW,
    Element,
    document_of,
    hides_itself,
    is_document,
    media_source,
    parse,
    real_name,
    root_attributes,
    serialise,
    xml_name,
    xml_text,
)

__all__ = [
    "SHADOW",
    "Element",
    "document_of",
    "hides_itself",
    "is_document",
    "media_source",
    "parse",
    "real_name",
    "root_attributes",
    "serialise",
    "text_of",
    "xml_name",
    "xml_text",
]
