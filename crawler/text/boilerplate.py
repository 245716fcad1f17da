"""Recognises boilerplate, such as menus and advertisements, from a page's markup and from stock phrases."""

import re
from enum import IntEnum
from functools import lru_cache

from crawler.text.blocks import Block, Box, is_hidden
from crawler.tree import Element, text_of
from crawler.tree.inner_text import HEADING_TAGS
from crawler.urls.parts import split_camel_case


class PagePart(IntEnum):
    """What kind of part of a page a box is. A higher value is less likely to be main content."""

    CONTENT = 0
    # Captions, bylines and hidden tabs are left out of an article, but they belong to a product's page.
    SECONDARY = 1
    COMMENTS = 2
    BOILERPLATE = 3


_PART_BY_TAG = {
    **dict.fromkeys(("nav", "aside", "footer", "dialog", "menu", "button"), PagePart.BOILERPLATE),
    **dict.fromkeys(("figcaption", "header", "form", "iframe"), PagePart.SECONDARY),
}
_BOILERPLATE_ROLES = {
    "navigation",
    "banner",
    "contentinfo",
    "complementary",
    "dialog",
    "alertdialog",
    "search",
    "menu",
    "menubar",
}


def _word_pattern(whole: str, starts: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of the `whole` words, or a word that begins with any of `starts`."""
    return re.compile(rf"\b(?:{whole})\b|\b(?:{starts})")


_NAME_PATTERNS = (
    (
        PagePart.BOILERPLATE,
        _word_pattern(
            r"ads?|adv|gg|nav|menu|foot|rail|dfp|cta|pager|tags|tools|modal|popup|login|promos?|more|share[sd]?"
            r"|bar|crumbs?|subnav|topnav|skip|trending|popular|hot|rank|toolbar|topbar|qrcode|ewm"
            r"|side(?! (?!bar|nav|menu|col|panel|box|left|right|widget)[a-z])",
            r"advert|adsby|adslot|sponsor|nav(?:bar|igation|header)|(?:sphinx)?sidebar|[a-z]*footer|masthead"
            r"|breadcrumb|cookie|consent|gdpr|newsletter|subscri|signup|sign up|sharing|share(?:bar|daddy|this)|social"
            r"|related|recommend|recirc|outbrain|taboola|pagination|copyright|most (?:read|viewed)|read (?:more|next)"
            r"|(?:site|global|page) header|tuijian|xiangguan|friendlink",
        ),
    ),
    (PagePart.COMMENTS, _word_pattern(r"comments?|disqus|respond|replies|pinglun", r"comment(?:list|box|area|form)")),
    (
        PagePart.SECONDARY,
        _word_pattern(
            r"meta|date|bio|credits?|header|gallery|slideshow|carousel|info|print",
            r"byline|author|caption|dateline|timestamp|disclaimer|pullquote|pull quote|teaser|breadcrumb",
        ),
    ),
)
# These class names describe a state or a topic, such as `has-sidebar`. They do not say what the element is.
_IRRELEVANT_CLASS = re.compile(r"^(?:has|is|no|not|tag|category|topic|format|status|type)[-_]|\bwith[-_]|[:\[]", re.I)
_FOLDED_CLASS = re.compile(r"accordion|collaps|answer|question|faq|spoiler|toggle|tab-?(?:pane|content|item)", re.I)
_HIDING_CLASS = re.compile(r"(?:^|\s)(?:(?:tw-|is-|u-)?hidden|d-none|hide)(?:\s|$)")
_SHOWING_CLASS = re.compile(r"(?:sm|md|lg|xl)[:-](?:tw-)?(?:block|flex|grid|inline|table)")
_CONSENT_NAME = re.compile(
    r"(?i)cookies?[-_ ]?(?:banner|notice|bar|consent|popup|modal|dialog|message|law|warning|notif|wall|alert|box)"
    r"|consent|gdpr|onetrust|cookiebot|^\s*cookies?\s*$"
)
_CONSENT_WORDS = re.compile(r"(?is)^(?=.*cookie).*(?:accept|agree|consent|partners|privacy|site|同意|接受|网站)")
_NOTE = re.compile(r"note\b|admonition|callout|caution|warning|danger|important|\btip\b", re.IGNORECASE)
_STOCK_PHRASE = re.compile(
    r"(?i)^\W*(?:advert(?:isement)?|you (?:may|might) also|sponsored|share(?: this| on)?"
    r"|related(?: \w+)?:?|read (?:more|also|next)|see also:"
    r"|loading|广告|分享到?)\b[^.。]{0,25}(?:\.\.\.)?$"
    r"|^\W*(?:read (?:more|also|next)|also read|related(?: \w+)?|more|see also|photo|image)\s*:"
    r"|^\W*(?:click here|sign up (?:for|to|now|here)|subscribe (?:to|now|here|for)"
    r"|follow (?:us|me|\S+(?: \S+){0,2} on))\b"
    r"|^\W*(?:copyright\s*(?:©|\(c\)|\d{4})|©)|all rights reserved\W*$"
    r"|^\W*(?:责任编辑|责编|编辑|上一[篇页]|下一[篇页]|相关(?:阅读|文章|新闻|推荐)|延伸阅读|免责声明|版权声明|版权所有|扫一扫|扫码关注)"
    r"\s*(?:[:：】]|$)|ICP备"
)


def part_of(box: Box) -> PagePart:
    """Classify a box by its tag, its role, its classes and its id."""
    element = box.element
    if box.tag in ("html", "body", "main") or is_declared_body(box):
        return PagePart.CONTENT
    # A quoted post is part of the text, even if the class of its box mentions social media.
    if box.tag == "div" and len(element) <= 3 and element.find("blockquote") is not None and not is_hidden(element):
        return _part_by_name(element.get("class", "").replace("social", ""), "")
    if element.get("role") in _BOILERPLATE_ROLES or element.get("_consent") is not None:
        return PagePart.BOILERPLATE
    # The id of a section is made from its heading, which may be about cookies or menus, so it is ignored.
    is_section = box.tag in ("section", "dt", "h1", "h2", "h3", "h4") or "section" in element.get("class", "").split()
    by_name = _part_by_name(
        element.get("class", ""), "" if is_section and _has_id_from_heading(box) else element.get("id", "")
    )
    is_note = box.tag == "aside" and _NOTE.search(f"{element.get('class', '')} {element.get('role', '')}")
    # A blog may feature its newest post, whole, in an `aside`. A teaser has fewer paragraphs.
    is_post = box.tag == "aside" and len(element) == 1 and element.xpath("article[h1][p[2]]")
    by_tag = PagePart.CONTENT if is_note or is_post else _PART_BY_TAG.get(box.tag, PagePart.CONTENT)
    if (is_hidden(element) or element.get("aria-hidden") == "true") and not is_folded(element):
        return max(by_name, by_tag, PagePart.SECONDARY)
    return max(by_name, by_tag)


def is_folded(element: Element) -> bool:
    """Whether a hidden element is one that a reader can open, such as an answer under its question or a closed tab."""
    if element.tag == "dd" or element.get("role") in ("tabpanel", "region") or element.get("hidden") == "until-found":
        return True
    if _FOLDED_CLASS.search(element.get("class", "")):
        return True
    before = next(element.itersiblings("*", preceding=True), None)
    if before is None or is_hidden(before):
        return False
    is_control = before.tag in ("button", *HEADING_TAGS[1:]) or before.get("aria-expanded") is not None
    return is_control or bool(_FOLDED_CLASS.search(before.get("class", ""))) or text_of(before).endswith(("?", "？"))


def is_hidden_by_class(element: Element) -> bool:
    """Whether a class such as `d-none` hides the element on a wide screen, and no reader can unfold it."""
    classes = element.get("class", "")
    return bool(_HIDING_CLASS.search(classes)) and not _SHOWING_CLASS.search(classes) and not is_folded(element)


def is_consent_notice(box: Box) -> bool:
    """Whether the capture marked the box as a cookie notice, or both its name and its words say that it is one."""
    element = box.element
    if element.get("_consent") is not None:
        return True
    if box.tag in ("html", "body", "main", "article", "section", "table", *HEADING_TAGS):
        return False
    if not _CONSENT_NAME.search(" ".join(element.get(name, "") for name in ("class", "id", "aria-label"))):
        return False
    return next(element.iter("h1", "main"), None) is None and bool(_CONSENT_WORDS.search(text_of(element)))


def is_declared_body(box: Box) -> bool:
    """Whether the page's microdata says that this box is the body of the article."""
    return "articleBody" in box.element.get("itemprop", "") and not is_hidden(box.element)


def _has_id_from_heading(box: Box) -> bool:
    """Whether the id of a section was made from its heading, and so says nothing about its role in the page."""
    element = box.element
    if box.tag not in ("section", "div") or element.get("id") not in ("comments", "related", "sidebar", "footer"):
        return True
    # A section with its own paragraphs, among other sections, is a chapter about comments or footers.
    return bool(element.xpath("self::*[p][../section[2]][not(.//form | .//time | .//*[contains(@class, 'comment')])]"))


@lru_cache(maxsize=8192)
def _part_by_name(classes: str, identifier: str) -> PagePart:
    names = " ".join(name for name in (*classes.split(), identifier) if not _IRRELEVANT_CLASS.search(name))
    words = re.sub(r"[^a-z]+", " ", split_camel_case(names))
    return next((part for part, pattern in _NAME_PATTERNS if pattern.search(words)), PagePart.CONTENT)


def is_stock_phrase(block: Block) -> bool:
    """Whether the block is a short standard line, such as "Read more" or a copyright notice."""
    return block.weight < 250 and not block.is_code and bool(_STOCK_PHRASE.search(block.text))
