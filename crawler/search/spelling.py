"""Correcting and completing the words of a query with the archive's own words."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import tantivy
from rapidfuzz import process
from rapidfuzz.distance import OSA

from crawler.errors import ConfigError
from crawler.search import ranking
from crawler.search.query import Query, parse
from crawler.search.ranking import VOCABULARY
from crawler.text import tokens

_CHINESE = "\u4e00-\u9fff"
# A word that is part of a code such as `x86abi`, or that ends with `*`, is left as it is.
_CORRECTABLE = re.compile(
    rf"(?P<chinese>[{_CHINESE}]{{2,}})|(?<!{tokens.WORD_CHARACTER}){tokens.LETTER}{{3,}}(?!{tokens.WORD_CHARACTER}|\*)"
)
_LAST_WORD = re.compile(rf"{tokens.LETTER}{{2,}}$")
# A longer query is pasted text, and not a few words that were typed wrong.
_MAX_TERMS = 20
# Sites have typing errors too. So a query with this few hits is checked, for a word that is this much more common.
_FEW_HITS, _MUCH_MORE_COMMON = 3, 100
# Two long words are seldom one letter apart by chance, so a smaller difference is enough for them.
_LONG_WORD, _MORE_COMMON = 8, 10
# There are few ways to leave out or swap letters, and many to type a wrong one. So each of the former is more likely.
_MISSING_OR_SWAPPED_WEIGHT = 5
_MAX_CHINESE_WORD = 4


class Speller:
    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher

    def suggestion(self, query: Query, hit_count: int) -> str | None:
        """Return the query with its spelling corrected, if that has hits. `hit_count` counts those of the query."""
        if sum(map(len, query.required)) > _MAX_TERMS:
            return None
        has_few_hits = hit_count <= _FEW_HITS

        def corrected(match: re.Match[str]) -> str:
            word = tokens.fold(match[0])
            if match["chinese"]:
                # The characters of a misspelled word are searched one by one, so it may have many hits.
                better = self._corrected_chinese(word, has_few_hits)
                return "".join(
                    typed if old == new else new for typed, old, new in zip(match[0], word, better, strict=True)
                )
            return (has_few_hits and self._corrected_word(word)) or match[0]

        text = query.rewritten(lambda part: _CORRECTABLE.sub(corrected, part), in_phrases=True)
        with suppress(ConfigError):
            if text != query.text and self._count(ranking.compile_query(parse(text), self._searcher)):
                return text
        return None

    def is_better_than_prefixes(self, suggestion: str, prefix_hit_count: int) -> bool:
        """A word that was only unfinished needs no correction, but a misspelled one may start some rare word."""
        return self._count(ranking.compile_query(parse(suggestion), self._searcher)) > _MORE_COMMON * prefix_hit_count

    def with_prefixes(self, query: Query) -> Query | None:
        """Return the query with `*` after each word that no page has, or else after its last word."""

        def if_unknown(part: str) -> str:
            word = _LAST_WORD.search(part)
            return f"{part}*" if word and not self._pages_with(word[0]) else part

        text = query.rewritten(if_unknown)
        if text == query.text:
            last = query.split_off_filters()[0].rpartition(" ")[2]
            text = query.rewritten(lambda part: f"{part}*" if part == last and _LAST_WORD.search(part) else part)
        with suppress(ConfigError):
            if text != query.text:
                return parse(text)
        return None

    def _count(self, query: tantivy.Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def _pages_with(self, text: str) -> int:
        terms = tuple(tokens.terms(text))
        return self._count(ranking.phrase_query(terms)) if terms else 0

    def _frequency(self, word: str) -> int:
        return self._searcher.doc_freq(VOCABULARY, word)

    def _corrected_word(self, word: str) -> str | None:
        """Return the most common of the nearest words. Swapping two neighbouring letters counts as one edit."""
        found = self._pages_with(word)
        if found > _FEW_HITS:
            return None
        # Reading all words would be slow in a large archive. So an error in the first letter must be the only one.
        candidates = dict(self._searcher.terms_with_prefix(VOCABULARY, word[0]))
        edited = [word[1:], word[1] + word[0] + word[2:]]
        edited += [letter + rest for letter in string.ascii_lowercase for rest in (word, word[1:])]
        candidates |= {other: self._frequency(other) for other in edited}
        factor = _MORE_COMMON if len(word) >= _LONG_WORD else _MUCH_MORE_COMMON
        common = [other for other, count in candidates.items() if count > found * factor]
        max_edits = 2 if len(word) > 5 and not found else 1
        near = process.extract(word, common, scorer=OSA.distance, score_cutoff=max_edits, limit=None)
        ranked = [
            (float(edits), -candidates[other] * _error_weight(word, other), other)
            for other, edits, _ in near
            if other.isalpha()
        ]
        if not found:
            # Two words may have been typed without their space.
            halves = ((word[:cut], word[cut:]) for cut in range(2, len(word) - 1))
            pairs = (" ".join(pair) for pair in halves if all(map(self._frequency, pair)))
            ranked += [(1.5, -count, pair) for pair in pairs if (count := self._pages_with(pair))]
        return min(ranked)[2] if ranked else None

    def _corrected_chinese(self, text: str, has_few_hits: bool) -> str:
        """Mend one word of a text that no page has. The longest word wins, and then the one with the same sound."""
        if self._pages_with(text):
            return text
        # A text of several known words is right, even if no page has them next to each other.
        doubtful: set[int] = set()
        position = 0
        for word in tokens.words(text):
            if len(word) == 1 or not self._pages_with(word):
                doubtful.update(range(position, position + len(word)))
            position += len(word)
        ranked = []
        for length in range(2, _MAX_CHINESE_WORD + 1):
            for start in range(len(text) - length + 1):
                typed = text[start : start + length]
                positions = [at for at in range(length) if start + at in doubtful]
                if not positions or self._pages_with(typed):
                    continue
                for word, sounds_same in self._chinese_candidates(typed, positions):
                    if count := self._frequency(word):
                        ranked.append((length, sounds_same, count, text[:start] + word + text[start + length :]))
        ranked.sort(reverse=True)
        # The best correction is one that pages have as a whole. Any other must at least sound the same.
        best = [corrected for *_, corrected in ranked[:10] if self._pages_with(corrected)]
        if has_few_hits:
            best += [corrected for _, sounds_same, _, corrected in ranked if sounds_same]
        return best[0] if best else text

    def _chinese_candidates(self, typed: str, positions: list[int]) -> Iterator[tuple[str, bool]]:
        """Yield what may have been meant, and whether it sounds the same. Pinyin input confuses such characters."""
        for at in positions:
            for character in _homophones(typed[at]):
                yield typed[:at] + character + typed[at + 1 :], True
            if at + 1 < len(typed):
                yield typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :], False
        # With only two characters, any word that shares one of them would be a candidate.
        for word, _ in self._searcher.terms_with_prefix(VOCABULARY, typed[0]):
            if len(word) == len(typed):
                differences = [at for at in range(len(word)) if word[at] != typed[at]]
                if all(word[at] in _homophones(typed[at]) for at in differences):
                    yield word, True
                elif len(word) > 2 and len(differences) == 1 and differences[0] in positions:
                    yield word, False


def _error_weight(typed: str, meant: str) -> int:
    return _MISSING_OR_SWAPPED_WEIGHT if Counter(typed) <= Counter(meant) else 1


@cache
def _sounds(character: str) -> frozenset[str]:
    """Return a character's readings without tones. Sounds that many speakers confuse, such as zh and z, are merged."""
    from pypinyin.pinyin_dict import pinyin_dict

    readings = tokens.fold(pinyin_dict.get(ord(character), ""))
    return frozenset(re.sub(r"(?<=[zcs])h|(?<=[ie]n)g", "", readings).split(",")[:2]) - {""}


@cache
def _characters_by_sound() -> dict[str, list[str]]:
    """Only the 6,763 characters of GB 2312 are listed, because the others are rare in simplified text."""
    characters = defaultdict(list)
    for character in "".join(map(chr, range(0x4E00, 0xA000))).encode("gb2312", "ignore").decode("gb2312"):
        for sound in _sounds(character):
            characters[sound].append(character)
    return characters


@cache
def _homophones(character: str) -> frozenset[str]:
    return frozenset(other for sound in _sounds(character) for other in _characters_by_sound().get(sound, ()))
