"""The language of a page."""

import re

from crawler.text.blocks import Block
from crawler.text.declared import Declarations
from crawler.tree import Element

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?![a-z])", re.IGNORECASE)
_HAN, _KANA, _HANGUL = re.compile("[\u3400-\u9fff]"), re.compile("[\u3040-\u30ff]"), re.compile("[\uac00-\ud7af]")


def language_of(root: Element, blocks: list[Block], declared: Declarations) -> str | None:
    """Return the language tag that the page declares.

    Many Chinese, Japanese and Korean pages keep the `lang="en"` of their template, so their script overrides it.
    """
    written = (root.get("lang", ""), *declared.meta("content-language", "og:locale", "dc.language", "language"))
    tag = next(filter(None, map(_normalised, (*written, *declared.of_work("inLanguage")))), None)
    by_script = _by_script("".join(block.text for block in blocks if not block.is_code and not block.link_weight))
    if by_script and not (tag or "").startswith(("zh", "yue", "cmn", "ja", "ko")):
        return by_script
    return tag


def _normalised(written: str) -> str | None:
    if not (match := _TAG.match(written.strip())):
        return None
    language, script, region = match.groups("")
    return "-".join(filter(None, (language.lower(), script.title(), region.upper())))


def _by_script(text: str) -> str | None:
    sample = text[:20_000]
    han, kana, hangul = (len(script.findall(sample)) for script in (_HAN, _KANA, _HANGUL))
    # One of these characters says about as much as three letters.
    if 3 * (han + kana + hangul) <= len(re.findall(r"[^\W\d]", sample)) - han - kana - hangul:
        return None
    if hangul > han + kana:
        return "ko"
    return "ja" if 5 * kana > han else "zh"
