"""Text as terms: a stem for each word, and each Chinese, Japanese or Korean character on its own."""

import re
import threading
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

import Stemmer

WIDE = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
LETTER = rf"[^\W_\d¹²³⁰⁴-⁹{WIDE}]"
_LANGUAGE = r"(?<![a-z0-9_])[cf](?:\+\+|#)(?![a-z_])"
_WORD = re.compile(rf"{_LANGUAGE}|[^\W_{WIDE}]{{1,60}}")
# Letters and digits part, so that `iphone` finds iPhone15, and `mate60` finds Mate 60.
_TOKEN = re.compile(rf"[{WIDE}]|{_LANGUAGE}|{LETTER}{{1,60}}|\d{{1,60}}")
_WIDE_RUN = re.compile(rf"([{WIDE}]+)")
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b\u2060]")
_STEMMER, _ONE_AT_A_TIME = Stemmer.Stemmer("english"), threading.Lock()


@cache
def _folds() -> dict[int, str]:
    """Case, width, accents and traditional characters make no difference."""
    import opencc

    characters = [chr(code) for code in (*range(0x41, 0xAC00), *range(0xF900, 0xFFF0))]
    plain = (unicodedata.normalize("NFKD", character.casefold()).lower() for character in characters)
    # Kept apart, or the converter would read neighbours as words.
    joined = unicodedata.normalize("NFC", _ACCENT.sub("", "\n".join(plain)))
    folded = opencc.OpenCC("t2s").convert(joined).split("\n")
    return {ord(old): new for old, new in zip(characters, folded, strict=True) if old != new}


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_folds())


@cache
def spellings() -> dict[str, str]:
    """For a folded character, the others that fold to it."""
    others: dict[str, str] = defaultdict(str)
    for code, folded in _folds().items():
        others[folded] += chr(code)
    return dict(others)


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    with _ONE_AT_A_TIME:
        return str(_STEMMER.stemWord(word))


def terms(text: str) -> list[str]:
    return list(map(_stem, _TOKEN.findall(fold(text))))


def words(text: str, *, with_parts: bool = False) -> list[str]:
    """Words as they are written, with Chinese segmented. `with_parts` adds 电脑 to 笔记本电脑."""
    found: list[str] = []
    for position, piece in enumerate(_WIDE_RUN.split(fold(text))):
        found += _segmented(piece, with_parts) if position % 2 else _WORD.findall(piece)
    return found


def chinese_words(text: str) -> list[str]:
    runs = () if text.isascii() else _WIDE_RUN.findall(fold(text))
    return [word for word in _segmented(" ".join(runs), True) if len(word) > 1] if runs else []


def _segmented(text: str, with_parts: bool) -> list[str]:
    import rjieba

    return list(rjieba.cut_for_search(text) if with_parts else rjieba.cut(text))
