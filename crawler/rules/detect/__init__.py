"""Finds the fields of a product or an article with no selectors, for a rule's `detect`."""

from crawler.config import Field
from crawler.config.rules import DETECTED_FIELDS, DetectKind
from crawler.model import Row
from crawler.rules.detect.article import detect_article
from crawler.rules.detect.detected import Detected
from crawler.rules.page import PageView
from crawler.tree import Element

__all__ = ["Detected", "DetectedValues", "detect"]


def detect(kind: DetectKind, page: PageView, scope: Element | None = None) -> dict[str, Detected | None] | None:
    """Return each field of this kind, or None if the page is not of this kind. `scope` is a card or a dialog."""
    # Compiling the patterns for prices takes a third of a second, which a crawl without `detect` should not pay.
    from crawler.rules.detect.cards import article_in, product_in
    from crawler.rules.detect.product import detect_product

    if scope is not None and scope is not page.root:
        return product_in(scope, page) if kind == "product" else article_in(scope)
    key = ("detect", kind)
    if key not in page.cache:
        page.cache[key] = detect_product(page) if kind == "product" else detect_article(page)
    fields: dict[str, Detected | None] | None = page.cache[key]
    return fields


class DetectedValues:
    """Detects the fields in several captures. Each value comes from the first that has it."""

    def __init__(self, kind: DetectKind | None) -> None:
        self._kind = kind
        self._row: Row = dict.fromkeys(DETECTED_FIELDS[kind]) if kind else {}
        # This is true once a capture was of the right kind, and always if there is nothing to detect.
        self.is_found = kind is None

    def read(self, scope: Element, page: PageView) -> None:
        if self._kind and (found := detect(self._kind, page, scope)):
            self.is_found = True
            self._row |= {name: field.value for name, field in found.items() if field and self._row[name] is None}

    def joined_with(self, own: Row, fields: dict[str, Field]) -> Row:
        """The user's `fields` win, even if they are empty. A price that names no currency keeps the detected one."""
        return self._row | {
            name: value for name, value in own.items() if value is not None or name in fields or name not in self._row
        }
