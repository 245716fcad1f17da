"""What a page's markup and stock phrases say is not its content."""

import re
from enum import IntEnum
from functools import lru_cache

from crawler.text.blocks import Block, Box, is_hidden


class Part(IntEnum):
    """From the surest content to the surest furniture."""

    CONTENT = 0
    TRIMMING = 1  # Beside an article, but part of a product's page: captions, bylines, hidden tabs.
    COMMENTS = 2
    FURNITURE = 3


_TAGS = {
    **dict.fromkeys(("nav", "aside", "footer", "dialog", "menu", "button"), Part.FURNITURE),
    **dict.fromkeys(("figcaption", "header", "form", "iframe"), Part.TRIMMING),
}
_ROLES = {"navigation", "banner", "contentinfo", "complementary", "dialog", "alertdialog", "search", "menu", "menubar"}


def _words(whole: str, starts: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{whole})\b|\b(?:{starts})")


_NAMED = (
    (
        Part.FURNITURE,
        _words(
            r"ads?|adv|gg|nav|menu|foot|side|rail|dfp|cta|pager|tags|tools|modal|popup|login|promos?|more|share[sd]?"
            r"|bar|crumbs?|subnav|topnav|skip|trending|popular|hot|rank|toolbar|topbar|qrcode|ewm",
            r"advert|adsby|adslot|sponsor|nav(?:bar|igation|header|footer)|(?:sphinx)?sidebar|footer|masthead"
            r"|breadcrumb|cookie|consent|gdpr|newsletter|subscri|signup|sign up|sharing|share(?:bar|daddy|this)|social"
            r"|related|recommend|recirc|outbrain|taboola|pagination|copyright|most (?:read|viewed)|read (?:more|next)"
            r"|(?:site|global|page) header|tuijian|xiangguan|friendlink",
        ),
    ),
    (Part.COMMENTS, _words(r"comments?|disqus|respond|replies|pinglun", r"comment(?:list|box|area|form)")),
    (
        Part.TRIMMING,
        _words(
            r"meta|date|bio|credits?|header|gallery|slideshow|carousel|info|print|embed video|video player",
            r"byline|author|caption|dateline|timestamp|disclaimer|pullquote|pull quote|teaser|breadcrumb",
        ),
    ),
)
# Classes that tell a state or a topic, and not what the element is.
_BESIDE_THE_POINT = re.compile(r"^(?:has|is|no|not|tag|category|topic|format|status|type)[-_]|\bwith[-_]|[:\[]", re.I)
_NOTE = re.compile(r"note\b|admonition|callout|caution|warning|danger|important|\btip\b", re.IGNORECASE)
_STOCK = re.compile(
    r"(?i)^\W*(?:advert(?:isement)?|you (?:may|might) also|sponsored|share(?: this| on)?"
    r"|related(?: \w+)?:?|read (?:more|also|next)|see also:"
    r"|story continues|scroll (?:down )?to continue|loading|广告|分享到?)\b.{0,25}$"
    r"|^\W*(?:read (?:more|also|next)|also read|related(?: \w+)?|more|watch|see also|photo|image|credit)\s*:"
    r"|^\W*(?:click here|sign up|subscribe|follow (?:us|me|\S+(?: \S+){0,2} on)|copyright\b|©)|all rights reserved"
    r"|^\W*(?:责任编辑|责编|编辑|上一[篇页]|下一[篇页]|相关(?:阅读|文章|新闻|推荐)|延伸阅读|免责声明|版权声明|版权所有|扫一扫|扫码关注)"
    r"\s*(?:[:：】]|$)|ICP备"
)


def part_of(box: Box) -> Part:
    element = box.element
    if box.tag in ("html", "body", "main") or is_declared_body(box):
        return Part.CONTENT
    # A quoted post is part of the text, though its box is named after social media.
    if box.tag == "div" and len(element) <= 3 and element.find("blockquote") is not None and not is_hidden(element):
        return _named(element.get("class", "").replace("social", ""), "")
    if element.get("role") in _ROLES:
        return Part.FURNITURE
    # A section's id is made from its heading, which may be about cookies or menus.
    is_section = box.tag in ("section", "dt", "h1", "h2", "h3", "h4") or "section" in element.get("class", "").split()
    named = _named(element.get("class", ""), "" if is_section and _is_slug(box) else element.get("id", ""))
    is_unseen = is_hidden(element) or element.get("aria-hidden") == "true"
    is_note = box.tag == "aside" and _NOTE.search(f"{element.get('class', '')} {element.get('role', '')}")
    return max(named, Part.CONTENT if is_note else _TAGS.get(box.tag, Part.CONTENT), Part(is_unseen))


def is_declared_body(box: Box) -> bool:
    return "articleBody" in box.element.get("itemprop", "") and not is_hidden(box.element)


def _is_slug(box: Box) -> bool:
    element = box.element
    if box.tag not in ("section", "div") or element.get("id") not in ("comments", "related", "sidebar", "footer"):
        return True
    # One section among others, with paragraphs of its own, is a chapter on that subject.
    return bool(element.xpath("self::*[p][../section[2]][not(.//form | .//time | .//*[contains(@class, 'comment')])]"))


@lru_cache(maxsize=8192)
def _named(classes: str, identifier: str) -> Part:
    names = " ".join(name for name in (*classes.split(), identifier) if not _BESIDE_THE_POINT.search(name))
    words = re.sub(r"[^a-z]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names).lower())
    return next((part for part, pattern in _NAMED if pattern.search(words)), Part.CONTENT)


def is_stock_phrase(block: Block) -> bool:
    return block.weight < 250 and not block.is_code and bool(_STOCK.search(block.text))
