"""Splits text into search terms: the stem of each word, and each single Chinese, Japanese or Korean character."""

import re
import threading
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

import Stemmer

# These are the ranges of Chinese, Japanese and Korean characters, for use inside a character class.
WIDE = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
LETTER = rf"[^\W_\d¹²³⁰⁴-⁹{WIDE}]"
# Names such as C++, C# and F# keep their symbols.
_PROGRAMMING_LANGUAGE = r"(?<![a-z0-9_])[cf](?:\+\+|#)(?![a-z_])"
WORD_CHARACTER = rf"[^\W_{WIDE}]"
_WORD = re.compile(rf"{_PROGRAMMING_LANGUAGE}|{WORD_CHARACTER}{{1,60}}")
# Letters and digits are separate terms, so that `iphone` finds iPhone15, and `mate60` finds Mate 60.
_TOKEN = re.compile(rf"[{WIDE}]|{_PROGRAMMING_LANGUAGE}|{LETTER}{{1,60}}|\d{{1,60}}")
_CJK_RUN = re.compile(rf"([{WIDE}]+)")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b\u2060]")
# The stemmer is not thread-safe.
_STEMMER = Stemmer.Stemmer("english")
_STEMMER_LOCK = threading.Lock()


@cache
def _fold_table() -> dict[int, str]:
    """Return the translation table that `fold` uses."""
    import opencc

    characters = [chr(code) for code in (*range(0x41, 0xAC00), *range(0xF900, 0xFFF0))]
    plain = (unicodedata.normalize("NFKD", character.casefold()).lower() for character in characters)
    # The characters are on separate lines, because the converter would read neighbouring ones as a word.
    joined = unicodedata.normalize("NFC", _ACCENT.sub("", "\n".join(plain)))
    folded = opencc.OpenCC("t2s").convert(joined).split("\n")
    return {ord(old): new for old, new in zip(characters, folded, strict=True) if old != new}


def fold(text: str) -> str:
    """Remove differences of case, width and accents, and turn traditional Chinese characters into simplified ones."""
    return text.lower() if text.isascii() else text.translate(_fold_table())


@cache
def spellings() -> dict[str, str]:
    """Return a map from each folded character to the other characters that fold to it."""
    others: dict[str, str] = defaultdict(str)
    for code, folded in _fold_table().items():
        others[folded] += chr(code)
    return dict(others)


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(word))


def terms(text: str) -> list[str]:
    return list(map(_stem, _TOKEN.findall(fold(text))))


def words(text: str, *, with_parts: bool = False) -> list[str]:
    """Return the folded words without stemming, with Chinese split into words.

    `with_parts` also returns the shorter words inside a long one, such as 电脑 in 笔记本电脑.
    """
    found: list[str] = []
    for position, piece in enumerate(_CJK_RUN.split(fold(text))):
        found += _segmented(piece, with_parts) if position % 2 else _WORD.findall(piece)
    return found


def alphabetic_words(text: str) -> list[str]:
    """Return the folded words without stemming, and leave out Chinese, Japanese and Korean."""
    return _WORD.findall(fold(text))


def chinese_words(text: str) -> list[str]:
    """Return the Chinese words of two or more characters, including those inside longer words."""
    if text.isascii():
        return []
    runs = _CJK_RUN.findall(fold(text))
    if not runs:
        return []
    return [word for word in _segmented(" ".join(runs), True) if len(word) > 1]


def _segmented(text: str, with_parts: bool) -> list[str]:
    import rjieba

    return list(rjieba.cut_for_search(text) if with_parts else rjieba.cut(text))
