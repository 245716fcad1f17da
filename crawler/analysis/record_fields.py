"""Which fields records have, and which of them hold a number, get a column or name the record."""

from collections.abc import Sequence
from itertools import chain

from crawler import urls
from crawler.errors import ConfigError
from crawler.model import Row

_NAME_FIELDS = ("name", "title", "headline", "名称", "标题")


def field_names(records: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def number_fields(records: Sequence[Row]) -> list[str]:
    """Return the names of the fields that hold numbers, with prices first."""
    all_names = field_names(records)
    # Collecting the types is several times faster than testing each value.
    names = [name for name in all_names if name[:1] != "_" and {type(row.get(name)) for row in records} & {int, float}]
    return sorted(names, key=lambda name: (f"{name}_currency" not in all_names, "price" not in name))


def column_fields(names: list[str]) -> list[str]:
    """Return the fields that get a column. A price's currency is shown beside the price, so it gets none."""
    currencies = {f"{name}_currency" for name in names}
    return [name for name in names if not name.startswith("_") and name not in currencies]


def filled_columns(records: Sequence[Row]) -> list[str]:
    """Return the columns in which at least one of the records has a value."""
    return [name for name in column_fields(field_names(records)) if any(row.get(name) is not None for row in records)]


def check_field(name: str, fields: Sequence[str]) -> None:
    if name not in fields:
        known = ", ".join(field for field in fields if not field.startswith("_"))
        raise ConfigError(f"No record has the field {name!r}. The fields are {known or 'none'}.")


def label_field(record: Row) -> str | None:
    """Choose the field that names a record."""
    texts = [name for name, value in record.items() if value and isinstance(value, str) and name[0] != "_"]
    texts = [name for name in texts if not name.endswith("_currency") and not urls.is_web(record[name])]
    return min(texts, key=lambda name: name.lower() not in _NAME_FIELDS, default=None)
