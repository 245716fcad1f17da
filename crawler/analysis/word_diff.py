"""Marks the words that differ inside the changed lines of a unified diff."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from crawler.analysis.sequence_diff import LongListMatcher
from crawler.text.tokens import WIDE

# A number keeps its currency sign and its separators, so that a price, a date or a time is marked as a whole.
_WORD = re.compile(rf"([{WIDE}]+)|[$€£¥￥]?\d+(?:[.,:/-]\d+)*%?(?![^\W{WIDE}])|[^\W{WIDE}]+|.", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[。！？；\n])|(?<=[.!?;] )")
# If more words than this lie between the first and the last change of a run of changed sentences, all are marked.
_MAX_WORDS = 5000
# If less of the shorter passage is kept, it was replaced, and the words that both have are shared by chance.
_MIN_KEPT = 0.25
_SHORT_PASSAGE = 20


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def marked_hunks(lines: Sequence[str]) -> Iterator[list[list[Piece]]]:
    """Yield each hunk of a unified diff as a list of passages. A passage may hold line breaks."""
    for is_header, hunk in groupby(lines, lambda line: line.startswith("@@")):
        if not is_header:
            yield list(_passages(hunk))


def _passages(lines: Iterable[str]) -> Iterator[list[Piece]]:
    for is_context, group in groupby(lines, lambda line: line.startswith(" ")):
        run = list(group)
        old, new = ([line[1:] for line in run if line[0] == sign] for sign in "-+")
        if is_context:
            yield from ([Piece("same", line[1:])] for line in run)
        elif len(old) == len(new):
            yield from map(marked_words, old, new)
        else:
            yield marked_words("\n".join(old), "\n".join(new))


def marked_words(old: str, new: str) -> list[Piece]:
    """Return one text in which what was removed comes before what took its place."""
    pieces = []
    # Sentences are compared first, so that a long paragraph costs only as much as its changed sentences.
    for is_same, old_part, new_part in _compare(_SENTENCE_END.split(old), _SENTENCE_END.split(new)):
        if is_same:
            pieces.append(Piece("same", old_part))
        else:
            pieces += _changed_words(old_part, new_part)
    return [piece for piece in pieces if piece.text]


def shortened(pieces: Iterable[Piece], context: int = 40, limit: int = 300) -> list[Piece]:
    """Keep `context` characters on each side of a change, and at most `limit` characters of the change itself."""
    whole, short = list(pieces), []
    for position, (kind, text) in enumerate(whole):
        if kind != "same":
            text = text if len(text) <= limit else f"{text[:limit]}…"
        elif len(text) > 2 * context:
            text = f"{text[:context] if position else ''}…{text[-context:] if position < len(whole) - 1 else ''}"
        short.append(Piece(kind, text))
    return short


def _changed_words(old: str, new: str) -> Iterator[Piece]:
    parts = list(_compare(_words(old), _words(new), _MAX_WORDS))
    kept, length = sum(len(text.strip()) for is_same, text, _ in parts if is_same), min(len(old), len(new))
    if length > _SHORT_PASSAGE and kept < _MIN_KEPT * length:
        parts = [(False, old, new)]
    removed = added = ""
    for position, (is_same, old_part, new_part) in enumerate(parts):
        # Changed words with only a space between them are one change.
        if not is_same or (old_part == " " and 0 < position < len(parts) - 1):
            removed, added = removed + old_part, added + new_part
        else:
            yield from (Piece("removed", removed), Piece("added", added), Piece("same", old_part))
            removed = added = ""
    yield from (Piece("removed", removed), Piece("added", added))


def _compare(old_units: list[str], new_units: list[str], limit: float = math.inf) -> Iterator[tuple[bool, str, str]]:
    """Yield each run of units that are the same or that differ, with its old and its new text."""
    start = _common_length(old_units, new_units)
    end = _common_length(old_units[start:][::-1], new_units[start:][::-1])
    head, tail = "".join(old_units[:start]), "".join(old_units[len(old_units) - end :])
    old_units, new_units = old_units[start : len(old_units) - end], new_units[start : len(new_units) - end]
    yield True, head, head
    if max(len(old_units), len(new_units)) > limit:
        yield False, "".join(old_units), "".join(new_units)
    else:
        for tag, old_start, old_end, new_start, new_end in LongListMatcher(old_units, new_units).get_opcodes():
            yield tag == "equal", "".join(old_units[old_start:old_end]), "".join(new_units[new_start:new_end])
    yield True, tail, tail


def _common_length(first: list[str], second: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def _words(text: str) -> list[str]:
    """Split a text into words, numbers and single other characters, so that nothing is lost."""
    import rjieba

    return [word for match in _WORD.finditer(text) for word in (rjieba.cut(match[1]) if match[1] else [match[0]])]
