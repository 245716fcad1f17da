"""Tables as Parquet. A column whose values differ in type, or are nested, holds JSON text."""

from collections import defaultdict
from datetime import UTC, date, datetime
from itertools import accumulate
from typing import Any, BinaryIO

from arro3.core import Array, DataType, RecordBatch, RecordBatchReader, list_array
from arro3.io import write_parquet as write_batches

from crawler.analysis.field_values import as_text
from crawler.archive.batching import batches
from crawler.export.tables import Table

_ROWS_PER_BATCH = 20_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def write_parquet(table: Table, file: BinaryIO) -> None:
    seen: dict[str, set[str]] = defaultdict(set)
    for row in table.rows():
        for name, value in row.items():
            seen[name] |= _kinds(value, name in table.dates)
    kinds = {name: _common_kind(seen[name]) for name in table.columns()}

    def batch(rows: list[dict[str, Any]]) -> RecordBatch:
        return RecordBatch.from_pydict(
            {name: _array([row.get(name) for row in rows], kind) for name, kind in kinds.items()}
        )

    parts = map(batch, batches(table.rows(), _ROWS_PER_BATCH))
    write_batches(RecordBatchReader.from_batches(batch([]).schema, parts), file, compression="zstd(3)")


def _kinds(value: Any, is_date: bool) -> set[str]:
    """Name the types in a value. A list gives "[]", and the type of each item after a "[", such as "[int"."""
    if value is None:
        return set()
    if isinstance(value, list):
        return {"[]", *(f"[{kind}" for item in value for kind in _kinds(item, is_date))}
    if isinstance(value, str) and is_date:
        return {_date_kind(value)}
    if isinstance(value, int) and abs(value) >= 2**63:
        return {"str"}
    return {type(value).__name__}


def _date_kind(text: str) -> str:
    """Return "date", "utc" for a time with a zone, "time" for one without, or "str" for any other text."""
    try:
        if len(text) == len("2000-01-01"):
            date.fromisoformat(text)
            return "date"
        return "utc" if datetime.fromisoformat(text).tzinfo else "time"
    except ValueError:
        return "str"


def _common_kind(kinds: set[str]) -> str:
    """Choose one column type that can hold values of all these types."""
    if "[]" in kinds and all(kind.startswith("[") for kind in kinds):
        return f"[{_common_kind({kind[1:] for kind in kinds - {'[]'}})}"
    if len(kinds) == 1:
        return next(iter(kinds))
    if kinds == {"int", "float"}:
        return "float"
    if kinds == {"date", "time"}:
        return "time"
    return "str"


def _array(values: list[Any], kind: str) -> Array:
    if kind.startswith("["):
        offsets = Array(list(accumulate((len(value or ()) for value in values), initial=0)), DataType.int32())
        items = _array([item for value in values for item in value or ()], kind[1:])
        return list_array(offsets, items, mask=Array([value is None for value in values], DataType.bool()))
    if kind == "date":
        days = [(date.fromisoformat(value) - _EPOCH.date()).days if value else None for value in values]
        return Array(days, DataType.int32()).cast(DataType.date32())
    if kind in ("time", "utc"):
        timestamps = [_milliseconds(datetime.fromisoformat(value)) if value else None for value in values]
        return Array(timestamps, DataType.int64()).cast(
            DataType.timestamp("ms", tz="+00:00" if kind == "utc" else None)
        )
    scalar_types = {"int": DataType.int64(), "float": DataType.float64(), "bool": DataType.bool()}
    if kind in scalar_types:
        return Array(values, scalar_types[kind])
    return Array([None if value is None else as_text(value) for value in values], DataType.string())


def _milliseconds(moment: datetime) -> int:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return round((moment - _EPOCH).total_seconds() * 1000)
