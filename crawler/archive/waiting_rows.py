"""The rows that wait for a detail page. They are noted in the `carried` column of that page's visit.

Both the list's commit and the detail's commit write to that visit. So in a shared crawl they conflict if they run at
the same time, and one of them is repeated and sees the other.
"""

from typing import NamedTuple

from crawler.model import Row

_KEY = "_rows"


class WaitingRow(NamedTuple):
    """A record, by its page and position. `url` tells whether the record at that position is still the same one."""

    url_id: int
    position: int
    url: str


def waiting_rows(carried: Row | None) -> dict[str, list[WaitingRow]]:
    """Return the rows by their rule. A rule stays listed after its rows are joined, for its `detail.actions`."""
    return {rule: [WaitingRow(*row) for row in rows] for rule, rows in (carried or {}).get(_KEY, {}).items()}


def with_waiting_rows(carried: Row | None, rows: dict[str, list[WaitingRow]]) -> Row | None:
    if not rows:
        return carried_fields(carried)
    return (carried or {}) | {_KEY: {rule: [list(row) for row in of_rule] for rule, of_rule in rows.items()}}


def carried_fields(carried: Row | None) -> Row | None:
    """Return only the fields that links have carried."""
    return {name: value for name, value in (carried or {}).items() if name != _KEY} or None
