"""A page's headline, author, date of publication and language."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from crawler import tree
from crawler.text.blocks import Block, Layout, layout_of
from crawler.text.dates import read_date
from crawler.text.declared import Declarations
from crawler.text.headline import headline_of
from crawler.text.language import language_of
from crawler.tree import Element

# A byline is at most this many blocks before or after the headline.
_BLOCKS_BEFORE, _BLOCKS_AFTER = 4, 14
_MAX_BYLINE_WEIGHT = 220
_AUTHOR_META = ("author", "article:author", "parsely-author", "dc.creator", "sailthru.author")
_AUTHOR_MARKUP = re.compile(r"author(?!i[tz])|byline|user-?name|user-details|\bcreator|writer", re.I)
_PROFILE_URL = re.compile(r"/(?:authors?|u|users?|members?|profiles?|contributors?)/[^/]|member\.php|space-uid-")
_NOT_A_BYLINE = re.compile(
    r"comment(?!s-)|related|recommend|footer|\bnav\b|menu|widget-area|photo-?credit|caption", re.I
)
_BY = (
    r"(?:(?:written|posted|published|words|story|started|created|submitted)\s+)?by\b:?|authors?\s*:"
    r"|作者\s*[:：]|文\s*[/／|｜]"
)
_BYLINE = re.compile(rf"(?:^|[|·•—–]\s*|\d,?\s+|(?=作者))(?i:{_BY})\s*(?P<name>[^\W\d].*)")
_LABEL = re.compile(rf"(?i)^(?:{_BY}|about the author:?|author\b|(?:von|par|por|door)\s)\s*")
_AFTER_NAME = re.compile(
    r"\s*[|·•/(<（\t].*|\s[-–—]\s.*|,?\s+(?:on|in|at|(?i:last|updated|published|posted|reviewed|edited))\b.*"
    r"|,?\s+(?:(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? )?\d.*"
    r"|\s*(?:来源|编辑|责编|发布|时间|日期).*"
)
_NOT_A_NAME = re.compile(
    r"(?i)^(?:https?:|www\.)|@.+\.|^\W*\d*\W*$|^\d+ |^.$|^(?:authors?|by|unknown|null|none|profile"
    r"|log ?in|sign \w+|register|online|offline|follow|share|members?|users?|佚名"
    r"|(?:view|see|read|about|more|all|my|our|your) .*)$"
)
_DATE_META = (
    *("article:published_time", "og:article:published_time", "og:published_time", "citation_publication_date"),
    *("citation_date", "parsely-pub-date", "pubdate", "publishdate", "publish_date", "publish-date", "published_time"),
    *("datepublished", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date", "sailthru.date", "date"),
)
_MONTH = r"(?:jan|feb|f[eé]v|m[aä]r|a[pvb]r|ma[yi]|ju[nli]|a[uo][gû]|ago|sep|o[ck]t|nov|d[eéi][cz]|ene)[^\W\d]{0,7}\.?"
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d\s*[-/.年년]\s*\d\d?\s*[-/.月월]\s*\d\d?日?(?:\s*\d\d?:\d\d(?::\d\d)?)?"
    rf"|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d\d?(?:st|nd|rd|th|\.)?[ -](?:de )?{_MONTH},?[ -](?:de )?(?:19|20)\d\d"
    rf"|\b{_MONTH} \d\d?(?:st|nd|rd|th)?,? (?:19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)
_OTHER_DATE = re.compile(r"(?i)(?:joined|join date|registered|member since|注册|截止|deadline|expires)\D{0,12}$")
_UPDATED = re.compile(r"(?i)(?:updated?|modified|edited|reviewed|更新|修改)\D{0,12}$")
# Only dates with a year are read, so the current time does not matter. It has no zone, so none is made up.
_ANY_TIME = datetime(2000, 1, 1)


@dataclass(frozen=True)
class Metadata:
    """`published` is an ISO 8601 date, with the time if the page gives it. `language` is a tag such as `zh-CN`."""

    headline: str | None = None
    author: str | None = None
    published: str | None = None
    language: str | None = None


def metadata_of(root: Element, layout: Layout | None = None) -> Metadata:
    """Return the metadata of a page. A caller that has the page's layout passes it, to save building it again."""
    blocks, declared = (layout or layout_of(root)).blocks, Declarations(root)
    headline, block = headline_of(root, blocks, declared)
    position = blocks.index(block) if block else 0
    nearby = blocks[position + 1 : position + 1 + _BLOCKS_AFTER] + blocks[max(0, position - _BLOCKS_BEFORE) : position]
    bylines = [near for near in nearby if near.weight < _MAX_BYLINE_WEIGHT and not near.is_code]
    elements = _elements_from(block.box.element if block else root, root)
    language = language_of(root, blocks, declared)
    return Metadata(
        headline,
        _author(declared, bylines, elements),
        _with_time(_first_date(_dates(declared, bylines, elements, blocks[position:]), language), elements),
        language,
    )


def _elements_from(start: Element, root: Element) -> list[Element]:
    """Return the page's elements from a little before `start`, without comments, menus and lists of other pages."""
    around = {start, *start.iterancestors()}
    elements, pending = [], [root]
    while pending:
        element = pending.pop()
        if not isinstance(element.tag, str):
            continue
        names = f"{element.tag} {element.get('class', '')} {element.get('id', '')}"
        # The footer of the article itself often has its author and its date.
        is_own_footer = element.tag == "footer" and next(element.iterancestors("article"), None) in around
        if element in around or is_own_footer or not (element.tag in ("head", "svg") or _NOT_A_BYLINE.search(names)):
            elements.append(element)
            pending.extend(reversed(element))
    position = elements.index(start)
    return elements[position:] + elements[max(0, position - 30) : position]


def _author(declared: Declarations, bylines: list[Block], elements: list[Element]) -> str | None:
    """Return the first author found. The site's own name counts only if the page names no person."""
    site_names = {name.casefold() for name in (*declared.meta("og:site_name"), *declared.of_work("publisher"))}
    site = None
    for names in _author_candidates(declared, bylines, elements):
        if author := ", ".join(dict.fromkeys(filter(None, map(_name, names)))):
            if author.casefold() not in site_names:
                return author
            site = site or author
    return site


def _author_candidates(declared: Declarations, bylines: list[Block], elements: list[Element]) -> Iterator[list[str]]:
    yield declared.of_work("author")
    for name in _AUTHOR_META:
        yield declared.meta(name)
    # Scholarly pages write "Family, Given", which would be ambiguous in a list.
    yield [" ".join(reversed(name.split(", ", 1))) for name in declared.meta("citation_author")]
    if declared.meta("twitter:label1") == ["Written by"]:
        yield declared.meta("twitter:data1")
    for position, block in enumerate(bylines):
        if match := _BYLINE.search(block.text):
            if not match["name"][0].islower() or " " not in _AFTER_NAME.sub("", match["name"]):
                yield [match["name"]]
        elif _LABEL.fullmatch(block.text):
            yield [following.text for following in bylines[position + 1 : position + 2]]
    for element in elements:
        if "author" in element.get("itemprop", "").split():
            yield [_name_in(element)]
    for element in elements:
        if _is_marked_as_author(element):
            yield [_name_in(element)]
    yield declared.of_page("author")


def _is_marked_as_author(element: Element) -> bool:
    markup = " ".join(element.get(name, "") for name in ("class", "rel", "data-testid"))
    if element.tag in ("html", "body", "article", "main", "input", "label", "form", "script", "style"):
        return False
    return bool(_AUTHOR_MARKUP.search(markup) or (element.tag == "a" and _PROFILE_URL.search(element.get("href", ""))))


def _name_in(element: Element) -> str:
    """Return the name in an author's box, which may also hold a picture, a job title and a date."""
    inner = element.xpath("(.//*)[position() < 40]")
    if len(inner) >= 39:
        return ""
    named = (node for node in inner if "name" in f"{node.get('itemprop')} {node.get('class')}".lower())
    for node in (*named, *element.iter("a"), element):
        for text in (node.get("content", ""), *node.itertext()):
            if _name(line := " ".join(text.split())):
                return line
    return ""


def _name(text: str) -> str | None:
    if len(text) > 300 or _NOT_A_NAME.search(text):
        return None
    name = _AFTER_NAME.sub("", _LABEL.sub("", text)).strip(" ,;:-–—@")
    is_sentence = len(name.split()) > 5 * (1 + len(re.findall(r"[,;&]| and ", name))) or len(name) > 120
    return None if is_sentence or _NOT_A_NAME.search(name) or _DATE.match(text) else name


def _dates(declared: Declarations, bylines: list[Block], elements: list[Element], rest: list[Block]) -> Iterator[str]:
    """Yield the texts that may hold the date of publication, the most reliable first."""
    yield from declared.of_work("datePublished")
    yield from declared.meta(*_DATE_META)
    yield from declared.of_work("dateCreated")
    yield from declared.of_page("datePublished")
    for element in elements:
        if element.get("itemprop") in ("datePublished", "dateCreated"):
            yield element.get("content") or element.get("datetime") or tree.text_of(element)
    shown = [(block.text[: match.start()], match[0]) for block in bylines for match in _DATE.finditer(block.text)]
    times = [element for element in elements if element.get("datetime") and element.tag not in ("ins", "del")]
    near_boxes = {block.box.element for block in bylines}
    yield from (
        time.get("datetime", "") for time in times if not near_boxes.isdisjoint([time, *time.iterancestors()][:4])
    )
    yield from (date for before, date in shown if not _OTHER_DATE.search(before) and not _UPDATED.search(before))
    yield from (time.get("datetime", "") for time in times)
    for element in elements:
        if re.search("date|time|publish|posted", element.get("class", ""), re.IGNORECASE) and len(element) < 6:
            text = f"{element.get('title', '')} {tree.text_of(element)}"
            if len(text) < 100 and (match := _DATE.search(text)) and not _OTHER_DATE.search(text[: match.start()]):
                yield match[0]
    yield from (date for before, date in shown if _UPDATED.search(before))
    for block in rest:
        if block.weight < 120 and re.search("(?i)published|posted|发[布表]", block.text):
            yield from _DATE.findall(block.text)
    yield from declared.of_work("dateModified")


def _with_time(date: str | None, elements: list[Element]) -> str | None:
    """A page often shows only the day, and has the time of that day in an attribute."""
    if date is None or "T" in date:
        return date
    written = (element.get(name, "") for element in elements for name in ("datetime", "title"))
    return _first_date((text for text in written if text.startswith(f"{date}T")), None) or date


def _first_date(texts: Iterable[str], language: str | None) -> str | None:
    order = "MDY" if language in (None, "en", "en-US") else "DMY"
    for text in texts:
        if re.search(r"(?:19|20)\d\d", text):
            # A date such as 25/03/2024 can be read in only one order, whatever the language.
            for known_order in (None, order):
                with suppress(ValueError):
                    return read_date(text, _ANY_TIME, known_order)
    return None
