"""The limit on how many pages are open at once, over all hosts."""

import asyncio
from collections import Counter
from collections.abc import Callable

from crawler.model import Lease

_STALL_SECONDS = 1.0
# Each stalled page holds a socket, and many systems allow a process only 256 or 1,024 open files.
_MAX_STALLED_PAGES = 150


class OpenPages:
    """A page that has waited a second for its host's answer is stalled, and no longer counts toward the limit.

    Such a page uses no CPU. If it did count, a few hosts that hang until the timeout would hold up all the others.
    """

    def __init__(self, limit: int, on_room: Callable[[], None]) -> None:
        self.limit = limit
        self._on_room = on_room
        self._peak = 0
        self._open: set[Lease] = set()
        self._stall_timers: dict[Lease, asyncio.TimerHandle] = {}
        self._stalled: set[Lease] = set()
        self._stalled_by_host: Counter[str] = Counter()

    def __contains__(self, lease: Lease) -> bool:
        return lease in self._open

    def __len__(self) -> int:
        return len(self._open)

    def has_room(self, host: str | None = None) -> bool:
        """A host does not get the room that stalled pages leave while it has such a page itself."""
        if host in self._stalled_by_host:
            return len(self._open) < self.limit
        return len(self._open) - min(len(self._stalled), _MAX_STALLED_PAGES) < self.limit

    def add(self, lease: Lease) -> None:
        self._open.add(lease)
        self._peak = max(self._peak, len(self._open))

    def take_peak(self) -> int:
        """Returns the most pages that were open at once since the last call."""
        peak, self._peak = self._peak, len(self._open)
        return peak

    def set_limit(self, limit: int) -> None:
        self.limit = limit
        self._on_room()

    def remove(self, lease: Lease) -> None:
        self.stop_waiting(lease)
        self._open.remove(lease)

    def start_waiting(self, lease: Lease) -> None:
        """The page has sent a request to its host."""
        if lease in self._open and lease not in self._stall_timers:
            self._stall_timers[lease] = asyncio.get_running_loop().call_later(_STALL_SECONDS, self._stall, lease)

    def stop_waiting(self, lease: Lease) -> None:
        if timer := self._stall_timers.pop(lease, None):
            timer.cancel()
        if lease in self._stalled:
            self._stalled.remove(lease)
            self._stalled_by_host -= Counter([lease.host])

    def _stall(self, lease: Lease) -> None:
        self._stalled.add(lease)
        self._stalled_by_host[lease.host] += 1
        self._on_room()
