"""The URL that a page names as its own, with rel=canonical."""

from crawler import tree, urls


def canonical_url(root: tree.Element) -> str | None:
    for link in root.iter("link"):
        if "canonical" in link.get("rel", "").lower().split() and tree.document_of(link) is root:
            url = urls.resolve(link.get("href", "").strip(), root.get("_base"), root.get("_charset", "utf-8"))
            return url if url and urls.is_web(url) else None
    return None
