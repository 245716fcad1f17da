"""Decides when a proposed rule uses `detect`, and which fields it still needs then."""

from crawler.config import Field
from crawler.config.rules import DetectKind
from crawler.rules.detect import detect
from crawler.rules.fields import read_field
from crawler.rules.page import PageView
from crawler.rules.suggest.proposals import Spec


def detect_kind(page: PageView) -> DetectKind | None:
    if detect("product", page):
        return "product"
    article = detect("article", page)
    return "article" if article and article["author"] and article["published"] else None


def is_about_one_product(page: PageView) -> bool:
    """Whether the page's lists only hold reviews or other products. A mistake loses a list, so a code is needed."""
    product = detect("product", page)
    return bool(product and product["price"] and (product["sku"] or product["gtin"]))


def fields_beside_detected(fields: dict[str, Spec], kind: DetectKind, page: PageView) -> dict[str, Spec]:
    """Leave out the fields that would override a detected value, or repeat it under another name."""
    detected = {name: found.value for name, found in (detect(kind, page) or {}).items() if found}
    return {
        name: spec
        for name, spec in fields.items()
        if name not in detected
        and read_field(Field.model_validate(spec), page.root, page).value not in detected.values()
    }
