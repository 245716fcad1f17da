"""Finds the terms of a query in the original text, for highlighting and for snippets."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from crawler.text.tokens import LETTER, WIDE, WORD_CHARACTER, spellings, terms

Span = tuple[int, int]
_MAX_MATCHES = 2000
# Matches within this many characters are likely to be on the screen together.
_NEARBY = 150
_SNIPPET_LENGTH = 200


class Matcher:
    """Finds phrases in texts, and the words that start with one of the folded `prefixes`.

    Each phrase is a sequence of terms, as `tokens.terms` returns them.
    """

    def __init__(self, phrases: Iterable[Sequence[str]], prefixes: Iterable[str] = ()) -> None:
        self._patterns = {tuple(phrase): re.compile(r"[\W_]{0,5}".join(map(_pattern, phrase))) for phrase in phrases}
        self._patterns |= {(prefix, "*"): re.compile(_prefix_pattern(prefix)) for prefix in prefixes}

    def __len__(self) -> int:
        return len(self._patterns)

    def _find(self, text: str, limit: int) -> list[tuple[int, int, tuple[str, ...]]]:
        """Return the start, the end and the phrase of each match, with at most `limit` matches for each phrase."""
        return sorted((*span, phrase) for phrase in self._patterns for span in islice(self._of(phrase, text), limit))

    def _of(self, phrase: tuple[str, ...], text: str) -> Iterator[Span]:
        pattern, position = self._patterns[phrase], 0
        while match := pattern.search(text, position):
            if phrase[-1] == "*" or _terms_of(match[0]) == phrase:
                yield match.span()
                position = match.end()
            else:
                # A true match may start inside a false one.
                position = match.start() + 1

    def spans(self, text: str, limit: int = _MAX_MATCHES) -> list[Span]:
        """Return the start and the end of each match, in order. Matches that overlap are merged."""
        return list(_merged((start, end) for start, end, _ in self._find(text, limit)))

    def scored_spans(self, text: str) -> dict[Span, int]:
        """Return the spans in order. A span scores 2 for each different phrase in it, and 1 for each just after it."""
        found = self._find(text, _MAX_MATCHES)

        def phrases_between(start: int, end: int) -> int:
            return len({phrase for *_, phrase in found[bisect_left(found, (start,)) : bisect_left(found, (end,))]})

        spans = _merged((start, end) for start, end, _ in found)
        return {
            (start, end): phrases_between(start, end) + phrases_between(start, end + _NEARBY) for start, end in spans
        }

    def count_phrases(self, text: str) -> int:
        """Return how many different phrases and prefixes the text has."""
        return len(self._find(text, 1))

    def snippet(self, *texts: str) -> tuple[str, list[Span]]:
        """Return the excerpt that has the most phrases, and the spans of the matches in it.

        The excerpt comes from the first of the texts that has the most phrases.
        """
        best_count = -1
        for candidate in texts:
            hits = self._find(candidate, 25)
            if (count := len({phrase for *_, phrase in hits})) > best_count:
                text, found, best_count = candidate, hits, count
            if best_count == len(self._patterns):
                break
        width = (
            _SNIPPET_LENGTH
            if text[:_SNIPPET_LENGTH].isascii() or not re.search(f"[{WIDE}]", text[:2000])
            else _SNIPPET_LENGTH // 2
        )

        def score(position: int) -> tuple[int, int]:
            near = [hit for hit in found[position : position + 12] if hit[1] < found[position][0] + 0.7 * width]
            return len({phrase for *_, phrase in near}), -position

        first = found[max(range(len(found)), key=score)][0] if found else 0
        # Start a little before the first match, and cut at spaces where the text has them.
        start = 0
        if first >= width // 3:
            earliest = first - width // 4
            space = text.find(" ", earliest, first)
            start = space + 1 if space >= 0 else earliest
        end = start + width
        if end < len(text) and (space := text.rfind(" ", end - 15, end)) > 0:
            end = space
        snippet = " ".join(text[start:end].split())
        if start > 0:
            snippet = f"…{snippet}"
        if end < len(text):
            snippet += "…"
        return snippet, self.spans(snippet)


def split_at_spans(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, bool]]:
    """Cut the whole text into pieces, and yield each with whether it is one of the spans."""
    done = 0
    for start, end in spans:
        yield from ((text[done:start], False), (text[start:end], True))
        done = end
    yield text[done:], False


def _merged(spans: Iterable[Span]) -> Iterator[Span]:
    current: Span | None = None
    for start, end in spans:
        if current and start > current[1]:
            yield current
            current = None
        current = (current[0], max(end, current[1])) if current else (start, end)
    if current:
        yield current


@lru_cache(maxsize=10_000)
def _terms_of(text: str) -> tuple[str, ...]:
    return tuple(terms(text))


def _letter_classes(folded: str) -> list[str]:
    return [f"[{re.escape(letter + spellings().get(letter, ''))}]" for letter in folded]


def _prefix_pattern(prefix: str) -> str:
    first, *others = _letter_classes(prefix)
    return f"{first}(?<!{WORD_CHARACTER}.){''.join(others)}{WORD_CHARACTER}*"


def _pattern(term: str) -> str:
    """Return a regular expression for every word that could have this term.

    It also matches some other words, because stemming changes the last letters. The caller checks each match.
    """
    first, *others = _letter_classes(term)
    if re.match(f"[{WIDE}]", term):
        return first
    kept = len(others)
    if term.isalpha():
        variable_letters = 1 if len(term) > 3 else 2
        kept = max(kept - variable_letters, 0)
    kind = r"\d" if term.isdecimal() else LETTER
    # The first letter comes before the lookbehind, because the regex engine can then skip ahead to that letter.
    return f"{first}(?<!{kind}.){''.join(others[:kept])}{kind}*"
