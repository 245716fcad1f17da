"""Which of a page's images changed between two crawls. Images are compared by their bytes, whatever their URLs."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawler import tree, urls


@dataclass(frozen=True)
class PageImages:
    """`digests` has each image that was saved with the page, by URL.

    `shown` are the URLs of the `img` elements that are compared, and `ignored` those of the other `img` elements.
    """

    digests: dict[str, str]
    shown: list[str]
    ignored: set[str]


def image_urls(root: tree.Element) -> Iterator[str]:
    """Yield the URL of each `img` element, except `data:` URLs, which are mostly placeholders."""
    for image in root.iter("img"):
        reference = image.get("_src") or image.get("src")
        if reference and not reference.startswith("data:"):
            url = urls.resolve(reference, tree.document_of(image).get("_base"))
            yield urls.without_fragment(url or reference)


def image_changes(old: PageImages, new: PageImages) -> list[str]:
    """Return one line for each change, in the style of a unified diff."""
    changed = [
        url
        for url, digest in new.digests.items()
        if old.digests.get(url, digest) != digest and url not in new.ignored and url not in old.ignored
    ]
    return [
        *(f"-image: {url}" for url in _only_in(old, new)),
        *(f"+image: {url}" for url in _only_in(new, old)),
        *(f"image changed: {url}" for url in changed),
    ]


def _only_in(images: PageImages, other: PageImages) -> list[str]:
    """If an image's bytes were not saved, a new query is taken for a cache buster or a signature."""
    other_urls, other_digests = set(other.shown), set(other.digests.values())
    other_paths = {_without_query(url) for url in other.shown}
    unsaved_paths = {_without_query(url) for url in other.shown if url not in other.digests}

    def is_in_other(url: str) -> bool:
        if url not in images.digests:
            return url.startswith("blob:") or _without_query(url) in other_paths
        return url in other_urls or images.digests[url] in other_digests or _without_query(url) in unsaved_paths

    return [url for url in images.shown if not is_in_other(url)]


def _without_query(url: str) -> str:
    return url.partition("?")[0]
