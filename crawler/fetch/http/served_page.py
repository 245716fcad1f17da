"""The steps of a fetch without a browser that need the page's tree. They run in a worker process."""

from dataclasses import dataclass
from typing import NamedTuple

from crawler import tree
from crawler.fetch.http import served_html
from crawler.model import Capture, Response, capture_with_tree


class Frame(NamedTuple):
    source: str
    html: str


@dataclass(frozen=True)
class ServedPage:
    """A parsed document. `references` and `scripts` have each asset's address, as written, and its resource type."""

    capture: Capture
    url: str
    base: str | None
    charset: str
    refresh_url: str | None
    references: list[tuple[str, str]]
    scripts: list[tuple[str, str]]
    frames: list[Frame]


def read_page(response: Response, url: str, max_depth: int, *, chooses_images: bool = True) -> ServedPage:
    """Raises FetchError if the document is nested too deeply."""
    capture = served_html.parse_document(response, url, max_depth)
    root, xml = capture.root, capture.xml
    if chooses_images and served_html.choose_image_sources(root):
        xml = tree.serialise(root)
    return ServedPage(
        capture=capture_with_tree(xml, root),
        url=url,
        base=root.get("_base"),
        charset=root.get("_charset", "utf-8"),
        refresh_url=served_html.refresh_url(root, response),
        references=list(dict.fromkeys(served_html.asset_references(root))),
        scripts=list(dict.fromkeys(served_html.script_references(root))),
        frames=[Frame(frame.get("src", "").strip() or "#", frame.get("srcdoc", "")) for frame in _frames_in(root)],
    )


def with_frames(capture: Capture, documents: dict[int, Capture]) -> Capture:
    """Insert each document into the frame with its position."""
    # A capture's own tree may be shared, so only new trees are changed.
    root = tree.parse(capture.xml)
    frames = _frames_in(root)
    for position, document in documents.items():
        frames[position].insert(0, tree.parse(document.xml))
    return Capture(tree.serialise(root))


def _frames_in(root: tree.Element) -> list[tree.Element]:
    return list(root.iter("iframe", "frame"))
