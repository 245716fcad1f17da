"""Putting all the hits of a query in one order, with PageRank applied and duplicates merged.

Every page of results is a slice of that order, so paging shows each hit once.
"""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# `prior` is the factor from PageRank. `original` is the id of the page that this one duplicates, or its own id.
_ROW = np.dtype([("id", "<i8"), ("original", "<i8"), ("prior", "<f4"), ("type", "<u4")])


@dataclass(frozen=True)
class PageTable:
    """What ordering needs to know of each page, sorted by id. A row's `type` is a position in `types`.

    It is one array, because a query can match all the pages, and reading a database row for each would be slow.
    """

    types: list[str]
    rows: NDArray[Any]

    @classmethod
    def of(cls, types: dict[int, str], ranks: dict[int, float], originals: dict[int, int]) -> "PageTable":
        numbers = {name: number for number, name in enumerate(sorted(set(types.values())))}
        ids = sorted(types.keys() & ranks.keys())
        pages = [(url_id, originals.get(url_id, url_id), ranks[url_id], numbers[types[url_id]]) for url_id in ids]
        rows = np.array(pages, _ROW)
        # The factor is small: ten times the mean PageRank adds about a tenth.
        rows["prior"] = 1 + 0.05 * np.log1p(rows["prior"] * len(rows))
        return cls(list(numbers), rows)

    def pack(self) -> tuple[str, bytes]:
        return json.dumps(self.types), self.rows.tobytes()

    @classmethod
    def unpack(cls, types: str, packed: bytes) -> "PageTable":
        return cls(json.loads(types), np.frombuffer(packed, _ROW))


class Group(NamedTuple):
    """The best match among a set of duplicates, and the other matches."""

    id: int
    score: float
    duplicate_ids: list[int]


class HitOrder:
    """Its length is the number of groups. `total` counts the pages, and `types` counts those of each type.

    The pages whose ids are in `preferred` come before all others.
    """

    def __init__(self, table: PageTable, ids: list[int], scores: list[float], preferred: list[int]) -> None:
        # An update that is under way may have indexed pages that the table does not have yet.
        _, in_table, in_hits = np.intersect1d(table.rows["id"], np.array(ids, np.int64), True, return_indices=True)
        rows = table.rows[in_table]
        final_scores = np.array(scores)[in_hits] * rows["prior"]
        is_preferred = np.isin(rows["id"], preferred)
        final_scores[is_preferred] += final_scores[~is_preferred].max(initial=0)
        # If scores are equal, an original comes before its duplicates, and then the lower id comes first.
        order = np.lexsort((rows["original"] != rows["id"], -final_scores))
        self._ids, self._originals, self._scores = rows["id"][order], rows["original"][order], final_scores[order]
        self._firsts = np.sort(np.unique(self._originals, return_index=True)[1])
        self.total = len(rows)
        counts = np.bincount(rows["type"], minlength=len(table.types)).tolist()
        self.types = dict(sorted(zip(table.types, counts, strict=True), key=lambda item: -item[1]))

    def __len__(self) -> int:
        return len(self._firsts)

    def groups(self, start: int, end: int) -> list[Group]:
        is_shown = np.isin(self._originals, self._originals[self._firsts[start:end]])
        columns = (column[is_shown].tolist() for column in (self._ids, self._originals, self._scores))
        groups: dict[int, Group] = {}
        for url_id, original, score in zip(*columns, strict=True):
            if original in groups:
                groups[original].duplicate_ids.append(url_id)
            else:
                groups[original] = Group(url_id, score, [])
        return list(groups.values())
