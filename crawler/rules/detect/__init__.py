"""Finds the fields of a product or an article with no selectors, for a rule's `detect`."""

from crawler.config.rules import DetectKind
from crawler.rules.detect.article import detect_article
from crawler.rules.detect.detected import Detected
from crawler.rules.detect.product import detect_product
from crawler.rules.page import PageView

__all__ = ["Detected", "detect"]

_DETECTORS = {"product": detect_product, "article": detect_article}


def detect(kind: DetectKind, page: PageView) -> dict[str, Detected | None] | None:
    """Return each field of this kind, or None if the page is not of this kind."""
    key = ("detect", kind)
    if key not in page.cache:
        page.cache[key] = _DETECTORS[kind](page)
    fields: dict[str, Detected | None] | None = page.cache[key]
    return fields
