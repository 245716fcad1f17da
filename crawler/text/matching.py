"""Finds the terms of a query in the original text, for highlighting and for snippets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from crawler.text.tokens import LETTER, WIDE, spellings, terms

Span = tuple[int, int]
_MAX_CANDIDATES = 2000
_SNIPPET_LENGTH = 200


class Matcher:
    """Finds phrases in texts. Each phrase is a sequence of terms, as `tokens.terms` returns them."""

    def __init__(self, phrases: Iterable[Sequence[str]]) -> None:
        self._patterns = {tuple(phrase): re.compile(r"[\W_]{0,5}".join(map(_pattern, phrase))) for phrase in phrases}

    def _find(self, text: str, limit: int) -> list[tuple[int, int, tuple[str, ...]]]:
        """Return the start, the end and the phrase of each match, with at most `limit` matches for each phrase."""
        found = []
        for phrase, pattern in self._patterns.items():
            candidates = islice(pattern.finditer(text), _MAX_CANDIDATES)
            matches = (match for match in candidates if tuple(terms(match[0])) == phrase)
            found += [(*match.span(), phrase) for match in islice(matches, limit)]
        return sorted(found)

    def spans(self, text: str) -> list[Span]:
        """Return the start and the end of each match, in order. Matches that overlap are merged."""
        return list(_merged((start, end) for start, end, _ in self._find(text, _MAX_CANDIDATES)))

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


def _pattern(term: str) -> str:
    """Return a regular expression for every word that could have this term.

    It also matches some other words, because stemming changes the last letters. The caller checks each match.
    """
    first, *others = (f"[{re.escape(letter + spellings().get(letter, ''))}]" for letter in term)
    if re.match(f"[{WIDE}]", term):
        return first
    kept = len(others)
    if term.isalpha():
        variable_letters = 1 if len(term) > 3 else 2
        kept = max(kept - variable_letters, 0)
    kind = r"\d" if term.isdecimal() else LETTER
    # The first letter comes before the lookbehind, because the regex engine can then skip ahead to that letter.
    return f"{first}(?<!{kind}.){''.join(others[:kept])}{kind}*"
