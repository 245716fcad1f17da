"""Finds exact and near duplicates of texts. MinHash bands select the candidates, so not all pairs are compared."""

import hashlib
import operator
from array import array
from dataclasses import dataclass
from typing import Generic, TypeVar

from rensa import RMinHash

from crawler.text.tokens import terms

K = TypeVar("K")
_SHINGLE_TERMS = 4
_HASHES, _BANDS = 128, 16
_MIN_SIMILARITY = 0.8
# A shorter text can only be an exact duplicate, because one changed word may change its whole meaning.
_MIN_TERMS = 50
# Pages made from one template share some bands. A band keeps only its latest texts, and the other bands still tell the
# pages apart.
_MAX_TEXTS_PER_BAND = 4


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """`digest` identifies the exact text. `sketch` is its MinHash signature, which is empty for a short text."""

    digest: bytes
    sketch: bytes


def fingerprint(text: str) -> Fingerprint | None:
    """Return None for a text with no words, which is never a duplicate."""
    if not (found := terms(text)):
        return None
    digest = hashlib.sha256(" ".join(text.split()).encode()).digest()[:16]
    if len(found) < _MIN_TERMS:
        return Fingerprint(digest, b"")
    sketch = RMinHash(_HASHES, 1)
    sketch.update(list(map(" ".join, zip(*(found[start:] for start in range(_SHINGLE_TERMS)), strict=False))))
    return Fingerprint(digest, array("I", sketch.digest()).tobytes())


@dataclass(frozen=True, slots=True)
class DuplicateMatch(Generic[K]):
    """Says which text another one duplicates. `similarity` is their similarity, from 0 to 1."""

    original: K
    similarity: float
    is_exact: bool


class DuplicateIndex(Generic[K]):
    """Keeps the first text (the original) of each group of duplicates.

    A text joins a group only if it is similar to the original itself, so a chain of small changes cannot join texts
    that are far apart.
    """

    def __init__(self) -> None:
        self._exact: dict[bytes, DuplicateMatch[K]] = {}
        self._bands: dict[int, tuple[tuple[K, bytes], ...]] = {}

    def __len__(self) -> int:
        return len(self._exact)

    def find_or_add(self, key: K, fingerprint: Fingerprint) -> DuplicateMatch[K] | None:
        """Return the original that this text duplicates.

        If there is none, add the text as an original and return None.
        """
        if known := self._exact.get(fingerprint.digest):
            return None if known.original == key else known
        bands = _bands_of(fingerprint.sketch)
        candidates = dict(entry for band in bands for entry in self._bands.get(band, ()))
        candidates.pop(key, None)
        similarities = {other: _similarity(fingerprint.sketch, sketch) for other, sketch in candidates.items()}
        if similarities:
            nearest = max(similarities, key=similarities.__getitem__)
            if similarities[nearest] >= _MIN_SIMILARITY:
                self._exact[fingerprint.digest] = DuplicateMatch(nearest, similarities[nearest], False)
                return self._exact[fingerprint.digest]
        self._exact[fingerprint.digest] = DuplicateMatch(key, 1.0, True)
        # The bands that are new share this one tuple, which saves memory.
        entry = ((key, fingerprint.sketch),)
        for band in bands:
            if band in self._bands:
                self._bands[band] = self._bands[band][1 - _MAX_TEXTS_PER_BAND :] + entry
            else:
                self._bands[band] = entry
        return None


def _bands_of(sketch: bytes) -> list[int]:
    """Cut the sketch into bands and hash each. Similar texts are very likely to have a band in common."""
    if not sketch:
        return []
    size = len(sketch) // _BANDS
    return [hash((band, sketch[band * size : (band + 1) * size])) for band in range(_BANDS)]


def _similarity(sketch: bytes, other: bytes) -> float:
    """Return the share of hashes that two sketches have in common."""
    return float(sum(map(operator.eq, memoryview(sketch).cast("I"), memoryview(other).cast("I"))) / _HASHES)
