"""The URL that a page names as its own, with rel=canonical."""

from crawler import tree
from crawler.text.blocks import web_url_at


def canonical_url(root: tree.Element) -> str | None:
    for link in root.iter("link"):
        if "canonical" in link.get("rel", "").lower().split() and tree.document_of(link) is root:
            return web_url_at(link, link.get("href", ""))
    return None
