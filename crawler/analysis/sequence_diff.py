"""Comparing two lists of lines, sentences or words with difflib, in a way that stays quick for long lists."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

_LONG = 1000
_WINDOW = 300


class LongListMatcher(SequenceMatcher[str]):
    """difflib splits the lists at their longest match, which takes quadratic time if many matches are equally long.

    A table in which every row has changed is such a case. So a long list is split at a match near its middle.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old_length = len(old)

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        end = self._old_length if ahi is None else ahi
        if end - alo > _LONG:
            start = (alo + end - _WINDOW) // 2
            if (match := super().find_longest_match(start, start + _WINDOW, blo, bhi)).size:
                return match
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """Yield the hunks of a unified diff, with one line of context."""
    for group in LongListMatcher(old, new).get_grouped_opcodes(1):
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[old_start:old_end])
            if tag != "equal":
                yield from (f"+{line}" for line in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    if end - start == 1:
        return str(end)
    return f"{start + 1 if end > start else start},{end - start}"
