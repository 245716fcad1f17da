"""Decides whether a page is an article, and collects its fields."""

from dataclasses import asdict

from crawler.rules.detect.detected import Detected
from crawler.rules.page import PageView
from crawler.text.blocks import layout_of
from crawler.text.metadata import metadata_of

_MIN_PARAGRAPH_WEIGHT = 80


def detect_article(view: PageView) -> dict[str, Detected | None] | None:
    """A page is an article if it has a headline, and either a byline or a paragraph of prose."""
    layout = layout_of(view.root)
    metadata = metadata_of(view.root, layout)
    has_prose = any(block.weight - block.link_weight >= _MIN_PARAGRAPH_WEIGHT for block in layout.blocks)
    if metadata.headline is None or not (metadata.author or metadata.published or has_prose):
        return None
    return {name: Detected(value, "page") if value else None for name, value in asdict(metadata).items()}
