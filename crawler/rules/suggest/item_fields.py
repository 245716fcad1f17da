"""Proposes the fields of a list's items, and the key that identifies an item."""

import re
from collections.abc import Iterator
from itertools import islice

from crawler.model import Row
from crawler.rules import PageView
from crawler.rules.suggest import naming, page_parts, stable_selectors
from crawler.rules.suggest.columns import column_fields
from crawler.rules.suggest.main_list import item_link
from crawler.rules.suggest.proposals import Spec, matches_of, value_of, with_type
from crawler.tree import Element, text_of
from crawler.tree.inner_text import HEADING_TAGS, STRUCK_TAGS

_MAX_FIELDS = 12
_MAX_UNNAMED_FIELDS = 3
_MAX_ELEMENTS = 40
_SAMPLE_SIZE = 16
_MIN_DESCRIPTION_LENGTH = 60
_OLD_PRICE = re.compile(r"(?i)(?<![a-z])(was|old|regular|original|compare|strike|through|rrp|msrp|list-?price)")
_ROW_NUMBER = re.compile(r"(?i)序号|序號|^(index|rank|row|text)$")
_TITLE_NAME = re.compile(r"(?i)title|name|subject|标题|名称|標題|名稱")
_LIST_NAMES = ("tag", "category")
_SINGLE_NAMES = ("image", "price", "regular_price", "rating", *_LIST_NAMES)
_RATING = re.compile(r"(?i)\d(\.\d+)? ?(out of|/) ?(5|10)\b(\.0)?( stars)?")
_INLINE_LABEL = re.compile(r"([^\W\d][^:：\d]{0,19}?)\s*[:：](?!//)")


def item_fields(items: list[Element], page: PageView) -> dict[str, Spec]:
    """Propose a field for each column of a table, or else for each part that most items have."""
    sample = items[:: max(len(items) // _SAMPLE_SIZE, 1)][:_SAMPLE_SIZE]
    fields = column_fields(sample, page) or _part_fields(sample, page)
    if url_spec := _url_spec(sample, page):
        fields[naming.free_name("url", fields)] = url_spec
    return fields


def _url_spec(items: list[Element], page: PageView) -> Spec | None:
    """Return a field for the link to an item's own page, if most items have such a link and the links differ."""
    links = [item_link(item) for item in items]
    wanted = [None if link is None else page.resolve(link.get("href", ""), link) for link in links]
    if len(set(wanted) - {None}) <= len(items) / 2:
        return None
    specs: list[Spec] = []
    for item, link in islice(((item, link) for item, link in zip(items, links, strict=True) if link is not None), 3):
        if link is item:
            specs.append({"attr": "href", "type": "url"})
        else:
            selectors = stable_selectors.selectors_for_first(link, item)
            specs += [{"css": selector, "attr": "href", "type": "url"} for selector in selectors]

    def agreement(spec: Spec) -> int:
        return sum(value_of(spec, item, page) == url for item, url in zip(items, wanted, strict=True))

    return max(specs, key=agreement)


def _part_fields(items: list[Element], page: PageView) -> dict[str, Spec]:
    by_size = sorted(items, key=lambda item: len(list(item.iter("*"))))
    # The typical item comes first. The largest adds parts that only some items have, such as an old price.
    examples = list(dict.fromkeys([by_size[len(by_size) // 2], by_size[-1]]))
    title = _title_spec(examples[0], items, page)
    fields = {"title": title} if title else {}
    columns = [[value_of(spec, item, page) for item in items] for spec in fields.values()]
    unnamed = 0
    for example in examples:
        is_typical = example is examples[0]
        used = [match for match in matches_of(title, example, page)[:1] if match is not example] if title else []
        for name, element, label in _parts(example, used):
            if len(fields) >= _MAX_FIELDS:
                break
            if name in fields and (not is_typical or name in _SINGLE_NAMES):
                continue
            if name == "text" and (unnamed == _MAX_UNNAMED_FIELDS or not is_typical):
                continue
            spec = {"label": label} if label else _best_spec(name, element, example, items, page)
            values = [value_of(spec, item, page) for item in items]
            filled = [value for value in values if value is not None]
            min_share = 0.6 if name == "text" else 0.1
            is_constant = len(set(filled)) == 1 and len(filled) > 1 and name not in ("price", "date") and not label
            if len(filled) < min_share * len(items) or is_constant or values in columns:
                continue
            columns.append(values)
            unnamed += name == "text"
            if name in _LIST_NAMES and len(matches_of(spec, example, page)) > 1:
                fields[name] = spec | {"all": True}
            else:
                fields[naming.free_name(name, fields)] = with_type(name, spec, items, page)
    if "price" not in fields:
        # With no other price beside it, the regular price is the price.
        return {"price" if name == "regular_price" else name: spec for name, spec in fields.items()}
    return fields


def _title_spec(example: Element, items: list[Element], page: PageView) -> Spec | None:
    """Return the likeliest title that most items have, and that tells them apart."""
    specs = [_best_spec("title", element, example, items, page) for element in islice(_titles(example), 5)]
    for spec in (*specs, {"css": "img", "attr": "alt"}):
        if len({value_of(spec, item, page) for item in items} - {None}) >= 0.6 * len(items):
            return _whole_title(spec, items, page)
    return None


def _whole_title(spec: Spec, items: list[Element], page: PageView) -> Spec:
    """A list often cuts long titles short, and keeps the whole text as a tooltip."""
    tooltip = spec | {"attr": "title"}
    is_cut = any(str(value_of(spec, item, page)).endswith(("…", "...")) for item in items)
    return tooltip if is_cut and all(value_of(tooltip, item, page) for item in items) else spec


def _best_spec(name: str, element: Element, example: Element, items: list[Element], page: PageView) -> Spec:
    """Of the selectors that find the element in its own item, take the one that works in the most items."""
    options = {}
    if element.tag == "img":
        # Until a lazy image has loaded, its `src` is a placeholder.
        source = next((name for name in ("data-src", "data-original") if element.get(name)), "src")
        options = {"attr": source, "type": "url"}
        if next(example.iter("img")) is element:
            return {"css": "img", **options}
    if element is example:
        return options

    def hits(spec: Spec) -> int:
        values = [value_of(spec, item, page) for item in items]
        return sum(naming.is_price(value or "") if name.endswith("price") else value is not None for value in values)

    specs = [{"css": selector, **options} for selector in stable_selectors.selectors_for_first(element, example)]
    # A looser selector would find the current price in the items that have no old one.
    if name not in ("title", "price", "image"):
        return specs[0]
    return max(specs, key=hits)


def _parts(item: Element, used: list[Element]) -> Iterator[tuple[str, Element, str | None]]:
    """Yield a name, an element and perhaps a label for each value that the item shows outside the `used` elements."""
    elements = _shown_parts(item)
    images = [element for element in elements if element.tag == "img" and ".svg" not in element.get("src", "")]
    if images:
        yield "image", images[0], None
    for element in islice((element for element in elements if shows_value(element)), _MAX_ELEMENTS):
        if page_parts.is_inside(element, used):
            continue
        text = text_of(element)
        if (match := _INLINE_LABEL.match(text)) and not page_parts.is_for_screen_readers(element):
            parent = element.getparent()
            used.append(
                parent
                if match.end() == len(text) and parent is not None and len(page_parts.children(parent)) <= 2
                else element
            )
            yield naming.name_from_label(match[1]), element, match[1]
            continue
        name = name_by_meaning(element, item)
        if name == "title":
            name = "text"
        if name != "text" or not any(map(shows_value, element.iterdescendants("*"))):
            used.append(element)
        yield name, element, None


def _shown_parts(item: Element) -> list[Element]:
    return [element for element in page_parts.content_elements(item) if not _is_in_button(element, item)]


def _is_in_button(element: Element, item: Element) -> bool:
    for node in (element, *element.iterancestors()):
        if node is item:
            break
        if node.tag in ("button", "label") and len(text_of(node)) < 30:
            return True
    return False


def shows_value(element: Element) -> bool:
    if page_parts.is_for_screen_readers(element) and not naming.is_price(text_of(element)):
        return False
    if re.search(r"\w", page_parts.own_text(element)):
        return True
    # A price is often split into elements for its currency, its whole part and its fraction.
    if not 0 < len(page_parts.children(element)) <= 4 or not naming.is_price(text_of(element)):
        return False
    return not any(naming.is_price(text_of(child)) for child in element.iterchildren("*"))


def _titles(item: Element) -> Iterator[Element]:
    """Yield what may be the item's title: its heading, what its markup calls a title, its link, and its first texts."""
    texts = {element: text_of(element) for element in _shown_parts(item)[:300]}
    worded = [
        node for node, text in texts.items() if _could_be_title(text) and not page_parts.is_for_screen_readers(node)
    ]
    link = item_link(item)
    headings = [element for element in worded if element.tag in HEADING_TAGS or element.get("role") == "heading"]
    named = [element for element in worded if naming.meaning_of(element) == "title"]
    for found in (headings, named):
        innermost = [element for element in found if not any(inner in found for inner in element.iterdescendants())]
        yield from sorted(innermost, key=lambda element: link is None or texts[element] not in text_of(link))[:2]
    leaves = [element for element in worded if page_parts.own_text(element)]
    # A picture is often described by the title.
    descriptions = {image.get("alt") for image in item.iter("img")}
    yield from [element for element in leaves if texts[element] in descriptions][:1]
    if link is not None and page_parts.own_text(link) and (link is item or link in worded):
        yield link
    in_link = [element for element in leaves if link is not None and page_parts.is_inside(element, [link])]
    short = [element for element in in_link or leaves if len(texts[element]) <= 2 * _MIN_DESCRIPTION_LENGTH]
    yield from sorted(short[:3], key=lambda element: -len(texts[element]))[:2]


def _could_be_title(text: str) -> bool:
    is_date = len(text) < 25 and naming.DATE.search(text)
    return bool(re.search(r"[^\W\d]", text)) and len(text) < 300 and not is_date and not naming.is_price(text)


def name_by_meaning(element: Element, scope: Element) -> str:
    """Name a value by what it looks like, or by its markup and that of its nearest ancestors. The default is `text`."""
    text = text_of(element)
    around = [element]
    for ancestor in islice(element.iterancestors(), 3):
        if ancestor is scope:
            break
        around.append(ancestor)
    # The name of a wrapper counts only if it holds little else.
    close = [node for node in around if len(text_of(node)) <= 2 * len(text) + 10]
    meaning = next(filter(None, map(naming.meaning_of, close)), None)
    if naming.is_price(text) and meaning not in ("salary", "shipping", "budget", "amount", "total"):
        is_struck = any(node.tag in STRUCK_TAGS for node in around)
        return "regular_price" if is_struck or _OLD_PRICE.search(element.get("class", "")) else "price"
    if element.tag == "time" or (len(text) < 40 and naming.DATE.search(text)):
        return "deadline" if meaning == "deadline" else "date"
    if _RATING.fullmatch(text):
        return "rating"
    if meaning and (meaning not in ("price", "date") or re.search(r"\d", text)):
        return meaning
    if "author" in element.get("rel", "") or "/author/" in element.get("href", "") or re.match(r"[Bb]y [A-Z]", text):
        return "author"
    return "description" if len(text) >= _MIN_DESCRIPTION_LENGTH else "text"


def key_fields(fields: dict[str, Spec], rows: list[Row]) -> list[str]:
    """Choose the fields that identify a row. Rows with one key become one record, so a doubtful key is made wider."""
    distinct = list({repr([row.get(name) for name in fields]): row for row in rows}.values())

    def is_unique(names: list[str]) -> bool:
        keys = {repr([row.get(name) for name in names]) for row in distinct}
        return len(keys) == len(distinct) and all(row.get(names[0]) is not None for row in distinct)

    def is_code(name: str) -> bool:
        values = [str(row.get(name)) for row in distinct]
        if naming.IDENTIFIER_NAME.search(name):
            # Row numbers start again in each tab, and move when a row is added.
            return values[:2] != ["1", "2"]
        return "type" not in fields[name] and all(
            re.fullmatch(r"(?a)(?=.*\d)(?=.*[A-Za-z])[\w-]{5,}", v) for v in values
        )

    names = [name for name in fields if not _ROW_NUMBER.search(name)]
    titles = [name for name in names if _TITLE_NAME.search(name)][:1]
    dates = [name for name in names if fields[name].get("type") == "date"][:1]
    candidates = [["url"]] if "url" in fields else []
    if "id" in fields:
        candidates.append(["id"])
    # One case may have several entries under its code, such as a call for tenders and its correction.
    candidates += [list(dict.fromkeys([code, *titles])) for code in filter(is_code, names)]
    if titles and dates:
        candidates.append([*titles, *dates])
    candidates.append([name for name in fields if fields[name].get("type") != "url"])
    return next((names for names in candidates if names and is_unique(names)), [])
