"""Finds the fields of a product or an article with no selectors, for a rule's `detect`."""

from crawler.config.rules import DetectKind
from crawler.rules.detect.article import detect_article
from crawler.rules.detect.detected import Detected
from crawler.rules.page import PageView

__all__ = ["Detected", "detect"]


def detect(kind: DetectKind, page: PageView) -> dict[str, Detected | None] | None:
    """Return each field of this kind, or None if the page is not of this kind."""
    key = ("detect", kind)
    if key not in page.cache:
        # Compiling the patterns for prices takes a third of a second, which a crawl without `detect` should not pay.
        from crawler.rules.detect.product import detect_product

        page.cache[key] = detect_product(page) if kind == "product" else detect_article(page)
    fields: dict[str, Detected | None] | None = page.cache[key]
    return fields
