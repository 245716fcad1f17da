"""Selects and sorts records. The viewer's table, its downloads and `export records` all use this."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from crawler.analysis.field_filters import Column, FieldFilter, Rows
from crawler.analysis.field_values import as_text, format_value, is_number
from crawler.analysis.record_fields import check_field
from crawler.errors import ConfigError
from crawler.model import Row
from crawler.text.tokens import fold


def searched_text(record: Row) -> str:
    """Return all of a record's values, folded. A number is there with and without its separators."""
    texts = []
    for name, value in record.items():
        if value is not None and not name.startswith("_"):
            texts.append(f"{value} {format_value(value)}" if is_number(value) else fold(as_text(value)))
    return " ".join(texts)


class RecordFilter:
    """Filters, each a field's name and a text, and words to find in any field. A record must match them all.

    `errors` holds the message for each field whose filter cannot be read. With any error, nothing matches.
    A caller that filters the same records again can pass a `text_of` that remembers its results.
    """

    def __init__(
        self,
        rows: Rows,
        fields: Sequence[str],
        filters: Iterable[tuple[str, str]],
        find: str = "",
        text_of: Callable[[Row], str] = searched_text,
    ) -> None:
        self._rows = rows
        self.filters: list[FieldFilter] = []
        self.errors: dict[str, str] = {}
        for name, text in filters:
            try:
                check_field(name, fields)
                self.filters.append(Column(name, rows).filter(text))
            except ConfigError as error:
                self.errors[name] = str(error)
        if words := fold(find).split():
            meaning = f"has the words “{find.strip()}”"
            self.filters.append(FieldFilter("", meaning, lambda record: all(map(text_of(record).__contains__, words))))

    def select(self, records: Iterable[Row]) -> Iterator[Row]:
        selected = iter(() if self.errors else records)
        for field_filter in self.filters:
            selected = filter(field_filter.matches, selected)
        return selected

    def why_empty(self) -> list[str]:
        """Say why no record matches."""
        if self.errors:
            return list(self.errors.values())
        if not any(self._rows()):
            return ["There are no records."]
        reasons = [
            f"There is no record whose {name} {meaning}. {Column(name, self._rows).describe()}"
            if name
            else f"No record {meaning}."
            for name, meaning, matches in self.filters
            if not any(map(matches, self._rows()))
        ]
        return reasons or ["Each filter matches some records, but no record matches them all."]


def split_filter(option: str, fields: Sequence[str]) -> tuple[str, str]:
    """Split `price:100-500` or `price>100` into the field's name and the filter. A name may hold any character."""
    names = "|".join(map(re.escape, sorted(fields, key=len, reverse=True)))
    match = re.fullmatch(rf"({names}|.+?)\s*(?:[:：]|(?=[<>=＜＞＝≤≥≠《》]|[!！][=＝]))(.+)", option, re.DOTALL)
    if not match or not match[2].strip():
        raise ConfigError(f"the filter {option!r} needs a field and a condition, as in price:100-500 or 'price>100'")
    return match[1], match[2]


def sort_records(records: Sequence[Row], order: str) -> list[Row]:
    """Sort by the field `order`, descending if it starts with a minus. Empty values always come last."""
    name = order.removeprefix("-")
    column = Column(name, lambda: records)
    filled = [record for record in records if record.get(name) is not None]
    empty = [record for record in records if record.get(name) is None]
    return sorted(filled, key=lambda record: column.sort_key(record[name]), reverse=order.startswith("-")) + empty
