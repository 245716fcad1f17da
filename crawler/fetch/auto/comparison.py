"""What `render: auto` compares: the content of two fetches of one page, and the structure of two pages."""

import re
from dataclasses import replace

from lxml import etree

from crawler import rules, tree, urls
from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch.http import served_html
from crawler.model import Fetched
from crawler.text.canonical import canonical_url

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
# These `meta` elements describe the page. Others may differ in every response, as a token or a request's id does.
_DESCRIBING_META = re.compile(
    r"(?i)title|description|keywords|author|creator|publish|pubdate|^date|^(og|article|product|citation|dc|dcterms)[:._]"
)
# A string that is the value of a declared variable or of an object's key. It is a page's data, and not its code.
_STRING_VALUE = re.compile(
    r"""(\b(?:var|let|const)\s+[\w$]+\s*=|[{,]\s*["']?[\w$]+["']?\s*:)\s*(?:"(?:[^"\\\n]|\\.)+"|'(?:[^'\\\n]|\\.)+')"""
)


def has_same_content(config: Config, first: Fetched, second: Fetched) -> bool:
    """Whether two fetches of a page gave the same address, title, text, media, metadata, links and records."""
    return _shown(first) == _shown(second) and _extracted(config, first) == _extracted(config, second)


def _shown(fetched: Fetched) -> object:
    roots = (capture.root for capture in fetched.captures)
    captures = [(tree.text_of(root), _images(root), _players(root), _metadata(root)) for root in roots]
    return fetched.final_url, fetched.document.status, fetched.title, captures


def _images(root: tree.Element) -> list[str | None]:
    return [served_html.lazy_source(image) or image.get("src") for image in root.iter("img", "canvas")]


def _players(root: tree.Element) -> list[list[str]]:
    """Returns the sources of each video and sound. A `blob:` URL is new in every load, so only its scheme counts."""
    players = (
        [element.get("src", "") for element in player.iter("video", "audio", "source")]
        for player in root.iter("video", "audio")
    )
    return [["blob:" if url.startswith("blob:") else url for url in sources] for sources in players]


def _metadata(root: tree.Element) -> object:
    """Search, the `text` table and `detect` read this. A router may leave that of the tab's first page in place."""
    declared = set()
    for element in root.iter("meta", "script"):
        if element.tag == "meta":
            name = element.get("name") or element.get("property") or ""
            if _DESCRIBING_META.search(name):
                declared.add((name, element.get("content", "")))
        elif "ld+json" in element.get("type", "").lower():
            declared.add(("ld+json", (element.text or "").strip()))
    return canonical_url(root), root.get("lang"), declared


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
    return _DIGITS.sub("", _STRING_VALUE.sub(r"\1", script.text or ""))
