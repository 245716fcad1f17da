"""Where a query's terms stand in a text as it is written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from crawler.text.tokens import LETTER, WIDE, spellings, terms

Span = tuple[int, int]
_MOST_TRIES = 2000
_SNIPPET = 200


class Matcher:
    def __init__(self, phrases: Iterable[Sequence[str]]) -> None:
        self._patterns = {tuple(phrase): re.compile(r"[\W_]{0,5}".join(map(_pattern, phrase))) for phrase in phrases}

    def _found(self, text: str, most: int) -> list[tuple[int, int, tuple[str, ...]]]:
        found = []
        for phrase, pattern in self._patterns.items():
            tries = islice(pattern.finditer(text), _MOST_TRIES)
            matches = (match for match in tries if tuple(terms(match[0])) == phrase)
            found += [(*match.span(), phrase) for match in islice(matches, most)]
        return sorted(found)

    def spans(self, text: str) -> list[Span]:
        return list(_merged((start, end) for start, end, _ in self._found(text, _MOST_TRIES)))

    def snippet(self, *texts: str) -> tuple[str, list[Span]]:
        """The stretch with the most of the terms, from the first text that has the most, and where they are in it."""
        most = -1
        for candidate in texts:
            hits = self._found(candidate, 25)
            if (count := len({phrase for *_, phrase in hits})) > most:
                text, found, most = candidate, hits, count
            if most == len(self._patterns):
                break
        width = _SNIPPET if text[:_SNIPPET].isascii() or not re.search(f"[{WIDE}]", text[:2000]) else _SNIPPET // 2

        def richness(position: int) -> tuple[int, int]:
            near = [one for one in found[position : position + 12] if one[1] < found[position][0] + 0.7 * width]
            return len({phrase for *_, phrase in near}), -position

        first = found[max(range(len(found)), key=richness)][0] if found else 0
        start = 0 if first < width // 3 else text.find(" ", first - width // 4, first) + 1 or first - width // 4
        end = start + width
        end = end if end >= len(text) else max(text.rfind(" ", end - 15, end), 0) or end
        snippet = "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
        return snippet, self.spans(snippet)


def pieces(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, bool]]:
    """The whole text, cut into what is marked and what is not."""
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
    yield from filter(None, [current])


def _pattern(term: str) -> str:
    """Matches all that could have this term, and a little more: a stem's last letters vary."""
    first, *others = (f"[{re.escape(letter + spellings().get(letter, ''))}]" for letter in term)
    if re.match(f"[{WIDE}]", term):
        return first
    kept = len(others) if not term.isalpha() else max(len(others) - (1 if len(term) > 3 else 2), 0)
    kind = r"\d" if term.isdecimal() else LETTER
    # The letter comes before the look behind it, which lets the search skip ahead.
    return f"{first}(?<!{kind}.){''.join(others[:kept])}{kind}*"
