"""Shows a few records in the terminal, with one line for each field, so that any number of fields fits."""

import json

from rich.cells import cell_len, set_cell_size

from crawler.model import Row

_MAX_RECORDS = 3
_MAX_CELL_WIDTH = 28


def record_table(records: list[Row]) -> str:
    """Show the fullest records, taken from the start to the end of the list."""
    counts = [sum(value not in (None, []) for value in row.values()) for row in records]
    full = [row for row, count in zip(records, counts, strict=True) if count >= 0.75 * max(counts)]
    positions = dict.fromkeys(number * (len(full) - 1) // (_MAX_RECORDS - 1) for number in range(_MAX_RECORDS))
    names = dict.fromkeys(name for row in records for name in row if not name.startswith("_"))
    lines = [[_cell(name), *(_cell(full[position].get(name)) for position in positions)] for name in names]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(["", *map(set_cell_size, line, widths)]).rstrip() for line in lines)


def _cell(value: object) -> str:
    if value is None or value == []:
        return "-"
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())
    return text if cell_len(text) <= _MAX_CELL_WIDTH else f"{set_cell_size(text, _MAX_CELL_WIDTH - 1).rstrip()}…"
