"""The text that a page shows, as one string in which every position leads back to its element."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from enum import Flag, auto
from functools import lru_cache

from crawler import tree
from crawler.tree import Element
from crawler.tree.inner_text import BLOCK_TAGS, INVISIBLE_TAGS, rendered_children

_SKIPPED_TAGS = INVISIBLE_TAGS | {"svg", "iframe", "frame", "select", "textarea"}
_SPACES = re.compile(r"[\s\u200b-\u200f]+")
# Labels are padded to one width, as in `货 号`.
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff](?::|\Z))")
CENTS_NAME = re.compile(r"\bcents?\b|fraction|decimal")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_HIDDEN_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "none", "invisible"}
_OTHER_PRODUCTS = re.compile(
    r"related|recommend|recomm?end|upsell|up sell|cross ?sell|similar|\balso\b|recently|suggest|sponsored|accessor"
    r"|bought together|you may|best ?sellers?\b|mini ?(?:cart|basket|bag)|(?:cart|basket) (?:drawer|total|summary)"
    r"|comparison|product (?:card|tile)\b|\breviews\b|tuijian"
)
_SITE_PARTS = re.compile(
    r"^(?:site |page |main |global )?(?:header|footer|nav|navigation|menu)$|announcement|cookie"
    r"|facet|refinement"
)


class Region(Flag):
    """What the elements around a text say about it."""

    NONE = 0
    HIDDEN = auto()
    LINK = auto()
    NAVIGATION = auto()
    OTHER_PRODUCTS = auto()


class VisibleText:
    """Each block of the page is one line of `text`. Frames are left out."""

    def __init__(self, root: Element, heading: Element | None) -> None:
        self.around_heading = {heading, *heading.iterancestors()} if heading is not None else set()
        self._pieces: list[str] = []
        self._length = 0
        # The white space that has been passed since the last text.
        self._gap = ""
        self._starts: list[int] = []
        self._owners: list[Element] = []
        self.spans: dict[Element, tuple[int, int]] = {}
        self.regions: dict[Element, Region] = {}
        self._read(root)
        self.text = "".join(self._pieces)
        self.heading = heading
        self.heading_position = self.spans.get(heading, (0, 0))[0] if heading is not None else 0

    def _read(self, root: Element) -> None:
        self.regions[root] = Region.NONE
        stack = [(root, 0, iter(rendered_children(root)))]
        while stack:
            element, start, children = stack[-1]
            child = next(children, None)
            if child is None:
                stack.pop()
                self.spans[element] = (start, self._length)
                self._end_line(element)
            elif isinstance(child, str):
                self._add_text(child, element)
            elif isinstance(child.tag, str) and child.tag not in _SKIPPED_TAGS:
                self._end_line(child)
                self.regions[child] = self.regions[element]
                # The main product is never inside a part that is about something else, whatever its class says.
                if child not in self.around_heading and (region := _region_of(child)):
                    self.regions[child] |= region
                stack.append((child, self._length, iter(rendered_children(child))))

    def _end_line(self, element: Element) -> None:
        if element.tag in BLOCK_TAGS or element.tag == "button":
            self._gap = "\n"

    def _add_text(self, raw: str, element: Element) -> None:
        spaced = _SPACES.sub(" ", unicodedata.normalize("NFKC", raw))
        if spaced.startswith(" "):
            self._gap = self._gap or " "
        if text := _SPACE_IN_CHINESE.sub("", spaced.strip()):
            if self._pieces and (separator := self._separator(text, element)):
                self._append(separator, self._owners[-1])
            self._append(text, element)
            self._gap = " " if spaced.endswith(" ") else ""

    def _separator(self, text: str, element: Element) -> str:
        """Return what goes before a text. Shops split a price over several elements, and join words with no space."""
        last = "".join(self._pieces[-4:])[-4:]
        if element is self._owners[-1]:
            return self._gap
        if re.search(r"\d[.,]\Z", last) and re.match(r"\d\d(?![\d.,])", text):
            return ""
        if last[-1].isdigit() and not re.search(r"[.,]\d\d?\Z", last):
            if re.match(r"[.,]\d\d(?!\d)", text):
                return ""
            is_cents = not self._gap or element.tag == "sup" or CENTS_NAME.search(names_of(element))
            if is_cents and re.match(r"\d\d(?![\d.,%])", text):
                return "."
        if last[-1].isdigit() and re.match(r"\d[\d.,]", text):
            return "\n" if self._gap == "\n" else "|"
        if last[-1].isalnum() and re.match("[A-Za-z]{2}", text):
            return self._gap or " "
        return self._gap

    def _append(self, text: str, element: Element) -> None:
        self._starts.append(self._length)
        self._owners.append(element)
        self._pieces.append(text)
        self._length += len(text)

    def element_at(self, position: int) -> Element:
        return self._owners[bisect_right(self._starts, position) - 1]

    def text_of(self, element: Element, limit: int = 200) -> str:
        start, end = self.spans.get(element, (0, 0))
        return self.text[start : min(end, start + limit)].strip()

    def length_of(self, element: Element) -> int:
        start, end = self.spans.get(element, (0, 0))
        return end - start

    def is_about_product(self, element: Element) -> bool:
        """Whether the element is on the page, and outside its navigation and its recommendations."""
        return not self.regions.get(element, Region.NAVIGATION) & (Region.NAVIGATION | Region.OTHER_PRODUCTS)

    def distance(self, position: int) -> int:
        """Return how far a position is from the heading, in characters. Text before the heading counts more."""
        offset = position - self.heading_position
        return offset if offset >= 0 else 100 - 3 * offset

    def below_heading_level(self, element: Element) -> Iterator[Element]:
        """Yield the element and its ancestors, up to the first one that also holds the heading."""
        for holder in (element, *element.iterancestors()):
            if holder in self.around_heading:
                return
            yield holder

    def matches(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Return the matches that are about the main product, with those nearest to the heading first."""
        found = (
            match for match in pattern.finditer(self.text) if self.is_about_product(self.element_at(match.start()))
        )
        return sorted(found, key=lambda match: self.distance(match.start()))


def names_of(element: Element) -> str:
    """Return the words in the attributes that name an element, in lower case."""
    get = element.get
    return _words(f"{get('class', '')} {get('id', '')} {get('itemprop', '')} {get('data-testid', '')}"[:400])


@lru_cache(maxsize=4096)
def _words(names: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", names)).lower()


def _region_of(element: Element) -> Region:
    region = _region_by_name(str(element.tag), element.get("class", ""), element.get("id", ""))
    if element.get("hidden") is not None or _HIDDEN_STYLE.search(element.get("style", "")):
        region |= Region.HIDDEN
    if element.tag == "a" and not element.get("href", "#").startswith(("#", "javascript:")):
        region |= Region.LINK
    if element.get("_consent") is not None or tree.is_document(element):
        region |= Region.NAVIGATION
    return region


@lru_cache(maxsize=4096)
def _region_by_name(tag: str, classes: str, identifier: str) -> Region:
    region = Region.NONE
    # A class such as `md:block` shows on a wide screen what `hidden` hides on a narrow one.
    if _HIDDEN_CLASSES.intersection(classes.split()) and not re.search(r"(?:md|lg|xl)[:-](?:block|flex)", classes):
        region |= Region.HIDDEN
    names = [_words(name) for name in (*classes.split()[:20], identifier)]
    if tag in ("nav", "footer") or any(map(_SITE_PARTS.search, names)):
        region |= Region.NAVIGATION
    if _OTHER_PRODUCTS.search("|".join(names)):
        region |= Region.OTHER_PRODUCTS
    return region
