"""Finds the images that a page would show on another screen, in dark mode, or in content that is hidden now."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

from cachetools import LRUCache

from crawler import tree, urls
from crawler.model import Response
from crawler.tree import Element, css_rules, srcset
from crawler.tree.css_references import Reference, split_at_urls
from crawler.tree.srcset import Screen

# Common phones, and a laptop with a high-density screen.
_SCREENS = (Screen(360, 3), Screen(375, 2), Screen(390, 3), Screen(412, 2.625), Screen(430, 3), Screen(1280, 2))
_MAX_PARSED_STYLESHEETS = 500
# This is a quick test, which saves reading the many rules that have no image or only an embedded one.
_MAY_NAME_FILE = re.compile(r"""\((?:(?<=url\()\s*+["']?+(?!data:|#)|(?<=image-set\())""", re.IGNORECASE)
# Each selector of a rule as the names that it needs, and the addresses of the rule's images.
_ImageRule = tuple[tuple[frozenset[str], ...], tuple[str, ...]]


class OtherScreenImages:
    """A style sheet may name hundreds of icons, so only rules for the page's own classes and ids count."""

    def __init__(self) -> None:
        self._rules_by_digest: LRUCache[str | None, tuple[_ImageRule, ...]] = LRUCache(_MAX_PARSED_STYLESHEETS)

    def urls_in(self, root: Element, stylesheets: Iterable[Response], loaded: set[str]) -> Iterator[str]:
        """Yield absolute URLs. Those that the page has `loaded` may be left out."""
        base = root.get("_base", "")
        for element, address in _element_images(root):
            document = tree.document_of(element)
            if url := urls.resolve(address, document.get("_base", base), document.get("_charset", "utf-8")):
                yield url
        rules = [(sheet.url if urls.is_web(sheet.url) else base, self._rules_of(sheet)) for sheet in stylesheets]
        for style in root.iter("style"):
            css = style.get("_css") or style.text or ""
            if "url(" in css or "image-set(" in css:
                rules.append((tree.document_of(style).get("_base", base), _inline_image_rules(css)))
        # Reading the page's names takes a while. Without a browser, all images of its sheets are loaded anyway.
        names = cache(partial(css_rules.names_in, root))
        for sheet_url, sheet_rules in rules:
            for selectors, addresses in sheet_rules:
                new = [url for url in _resolved(addresses, sheet_url) if urls.without_fragment(url) not in loaded]
                if new and any(needed <= names() for needed in selectors):
                    yield from new

    def _rules_of(self, sheet: Response) -> tuple[_ImageRule, ...]:
        if sheet.digest not in self._rules_by_digest:
            self._rules_by_digest[sheet.digest] = _image_rules(sheet.css)
        return self._rules_by_digest[sheet.digest]


@lru_cache(maxsize=8192)
def _resolved(addresses: tuple[str, ...], base: str) -> tuple[str, ...]:
    return tuple(filter(None, (urls.resolve(address, base) for address in addresses)))


def _element_images(root: Element) -> Iterator[tuple[Element, str]]:
    for element in root.iter("img", "source"):
        if candidates := srcset.candidates_of(element.get("srcset", "")):
            for screen in _SCREENS:
                for choice in srcset.choices_on(screen, candidates, element.get("sizes", "")):
                    yield element, choice.address
            if element.tag == "source":
                continue
        # A browser does not load a lazy image while it is hidden.
        if element.tag == "img" and element.get("loading") and not element.get("_src") and element.get("src"):
            yield element, element.get("src", "")
    for element in root.xpath("descendant::*/@style/.."):
        for address in _addresses(element.get("style", "")):
            yield element, address


def _addresses(css: str) -> tuple[str, ...]:
    references = (piece for piece in split_at_urls(css) if isinstance(piece, Reference))
    return tuple(
        found.address for found in references if found.address and not found.address.startswith(("#", "data:"))
    )


def _image_rules(css: str) -> tuple[_ImageRule, ...]:
    if not _MAY_NAME_FILE.search(css):
        return ()
    rules = []
    for rule in css_rules.style_rules(css):
        block = css[rule.brace : rule.end]
        # `behavior` names a script for Internet Explorer.
        if _MAY_NAME_FILE.search(block) and "behavior" not in block and (addresses := _addresses(block)):
            selectors = css_rules.split_selectors(css[rule.start : rule.brace])
            rules.append((tuple(map(css_rules.subject_names, selectors)), addresses))
    return tuple(rules)


_inline_image_rules = lru_cache(maxsize=32)(_image_rules)
