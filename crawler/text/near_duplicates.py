"""Exact and near duplicates, found through MinHash bands and never by comparing all pairs."""

import hashlib
import operator
from array import array
from dataclasses import dataclass
from typing import Generic, TypeVar

from rensa import RMinHash

from crawler.text.tokens import terms

K = TypeVar("K")
_SHINGLE = 4
_HASHES, _BANDS = 128, 16
_NEAR = 0.8
# In a shorter text, one changed word may be all that it has to say.
_FEWEST_TERMS = 50
# Pages of one template crowd a band; the other bands still tell them apart.
_MOST_IN_A_BAND = 4


@dataclass(frozen=True, slots=True)
class Fingerprint:
    digest: bytes
    sketch: bytes


def fingerprint(text: str) -> Fingerprint | None:
    """None for a text with no words, which is like no other."""
    if not (found := terms(text)):
        return None
    digest = hashlib.sha256(" ".join(text.split()).encode()).digest()[:16]
    if len(found) < _FEWEST_TERMS:
        return Fingerprint(digest, b"")
    sketch = RMinHash(_HASHES, 1)
    sketch.update(list(map(" ".join, zip(*(found[start:] for start in range(_SHINGLE)), strict=False))))
    return Fingerprint(digest, array("I", sketch.digest()).tobytes())


@dataclass(frozen=True, slots=True)
class Likeness(Generic[K]):
    original: K
    share: float
    is_exact: bool


class DuplicateIndex(Generic[K]):
    """The first text of each group. A text joins only one that it is like itself, so groups never drift."""

    def __init__(self) -> None:
        self._exact: dict[bytes, Likeness[K]] = {}
        self._bands: dict[int, tuple[tuple[K, bytes], ...]] = {}

    def __len__(self) -> int:
        return len(self._exact)

    def meet(self, key: K, mark: Fingerprint) -> Likeness[K] | None:
        """What the text duplicates; else it becomes an original."""
        if known := self._exact.get(mark.digest):
            return None if known.original == key else known
        size = len(mark.sketch) // _BANDS
        bands = [hash((band, mark.sketch[band * size : (band + 1) * size])) for band in range(_BANDS if size else 0)]
        rivals = dict(rival for band in bands for rival in self._bands.get(band, ()))
        shares = {rival: _share(mark.sketch, sketch) for rival, sketch in rivals.items() if rival != key}
        if shares and shares[nearest := max(shares, key=shares.__getitem__)] >= _NEAR:
            self._exact[mark.digest] = Likeness(nearest, shares[nearest], False)
            return self._exact[mark.digest]
        self._exact[mark.digest], entry = Likeness(key, 1.0, True), ((key, mark.sketch),)
        for band in bands:
            self._bands[band] = self._bands[band][1 - _MOST_IN_A_BAND :] + entry if band in self._bands else entry
        return None


def _share(one: bytes, other: bytes) -> float:
    return float(sum(map(operator.eq, memoryview(one).cast("I"), memoryview(other).cast("I"))) / _HASHES)
