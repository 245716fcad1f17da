"""What `render: auto` compares: the content of two fetches of one page, and the structure of two pages."""

import re
from dataclasses import replace

from lxml import etree

from crawler import rules, tree, urls
from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch.http import served_html
from crawler.model import Fetched

_CLASSES = etree.XPath("//@class", smart_strings=False)
_LOAD_HANDLERS = etree.XPath("//@onload | //@onerror | //@ontoggle | //@onpageshow", smart_strings=False)
_CONTAINER_TAGS = frozenset(("div", "section", "main", "ul", "ol", "p", "tbody", "span", "h1"))
# A browser shows more in these than their markup holds.
_EMBEDDING_TAGS = frozenset(("iframe", "frame", "object", "embed", "canvas", "template"))
_MAX_CLASSES = 400
# Two pages have the same structure if at most this share of their classes is on only one of them.
_MAX_DIFFERENT_SHARE = 0.3
_ALWAYS_ALLOWED_DIFFERENCES = 2
_DIGITS = re.compile(r"\d+")


def has_same_content(config: Config, first: Fetched, second: Fetched) -> bool:
    """Whether two fetches of a page gave the same address, title, text, images, links and records."""
    return _shown(first) == _shown(second) and _extracted(config, first) == _extracted(config, second)


def _shown(fetched: Fetched) -> object:
    captures = [
        (tree.text_of(capture.root), list(map(_image_source, capture.root.iter("img", "canvas"))))
        for capture in fetched.captures
    ]
    return fetched.final_url, fetched.document.status, fetched.title, captures


def _image_source(image: tree.Element) -> str | None:
    return served_html.lazy_source(image) or image.get("src")


def _extracted(config: Config, fetched: Fetched) -> object:
    extraction = rules.read(config, fetched)
    return {link.target for link in extraction.links}, extraction.records


def as_served(config: Config, full: Fetched) -> Fetched | None:
    """Returns what `http` would make of the document that the browser got, or None if it could not read it."""
    document = full.document
    # Only a browser can tell whether a 404 is a route or a missing page.
    if document.body is None or document.status == 404:
        return None
    if document.transcoded:
        document = replace(document, headers={"content-type": f"{document.media_type}; charset=utf-8"})
    try:
        capture = served_html.parse_document(document, full.final_url, config.limits.dom_depth)
    except FetchError:
        return None
    return replace(full, captures=(capture,), responses=(), routes=())


def has_same_document(config: Config, first: Fetched, second: Fetched) -> bool:
    """A site may give the HTTP client another document than the browser, such as a challenge. Its title shows that."""
    if first.document.digest == second.document.digest:
        return True
    titles = {served and served.title for served in (as_served(config, first), as_served(config, second))}
    return len(titles) == 1


def structure_of(fetched: Fetched) -> frozenset[str]:
    """Returns the first class of each element. It names a component, while later ones often name its data or state."""
    values = set(_CLASSES(fetched.captures[0].root))
    names = {_DIGITS.sub("", name) for value in values for name in value.split()[:1]}
    return frozenset(sorted(names)[:_MAX_CLASSES])


def is_similar(first: frozenset[str], second: frozenset[str]) -> bool:
    return len(first ^ second) <= max(_ALWAYS_ALLOWED_DIFFERENCES, _MAX_DIFFERENT_SHARE * len(first | second))


def dynamic_parts(fetched: Fetched) -> set[int]:
    """Returns a key for each script of a served page, and for each element that a script or the browser might fill.

    A page with a key that has not been seen before may behave differently, so it needs a full load.
    """
    parts = set()
    for capture in fetched.captures:
        root = capture.root
        parts |= {_DIGITS.sub("", code) for code in _LOAD_HANDLERS(root)}
        for element in root.iter(etree.Element):
            tag = str(element.tag)
            if tag == "script":
                parts.add(_script_key(element, root.get("_base")))
            elif tag in _EMBEDDING_TAGS or "-" in tag:
                parts.add(tag)
            elif tag in _CONTAINER_TAGS and not len(element) and not (element.text or "").strip():
                element_id = None if tag == "span" else element.get("id")
                parts.add(_DIGITS.sub("", f"{tag} {element.get('class')} {element_id}"))
    return set(map(hash, parts))


def _script_key(script: tree.Element, base: str | None) -> str:
    if source := script.get("src"):
        return urls.resolve(source, base) or source
    if "json" in script.get("type", ""):
        return "data"
    return _DIGITS.sub("", script.text or "")
