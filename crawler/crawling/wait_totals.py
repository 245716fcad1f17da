"""Adds up what the pages of a run waited for."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawler.model import Wait

_MAX_CAUSES = 2000
_MAX_SHOWN = 3
_MIN_SHOWN_SECONDS = 2


@dataclass
class WaitTotal:
    cause: str
    seconds: float = 0
    pages: int = 0


class WaitTotals:
    def __init__(self) -> None:
        self._by_cause: dict[str, WaitTotal] = {}

    def add(self, waits: Iterable[Wait]) -> None:
        for wait in waits:
            total = self._by_cause.setdefault(wait.cause, WaitTotal(wait.cause))
            total.seconds += wait.seconds
            total.pages += 1
        if len(self._by_cause) > _MAX_CAUSES:
            self._by_cause = {total.cause: total for total in self._largest_first()[: _MAX_CAUSES // 2]}

    def largest(self) -> list[WaitTotal]:
        return [total for total in self._largest_first()[:_MAX_SHOWN] if total.seconds >= _MIN_SHOWN_SECONDS]

    def _largest_first(self) -> list[WaitTotal]:
        return sorted(self._by_cause.values(), key=lambda total: -total.seconds)
