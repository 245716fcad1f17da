"""Lets the number of tabs follow the load and the free memory, unless the config sets it."""

import asyncio
import math
import time
from dataclasses import dataclass

from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.browser.tab_count import MAX_AUTOMATIC_TABS, MEMORY_PER_TAB_BYTES, tabs_for_cpus
from crawler.frontier.open_pages import OpenPages
from crawler.resources import CpuMeter, available_memory

_INTERVAL_SECONDS = 1
# The pool grows below the first load, and shrinks above the second.
_LOW_LOAD, _HIGH_LOAD = 0.7, 0.95
_STEP_SHARE = 0.25
# If pages that waited all begin to work at once, more tabs than this would make them time out.
_MAX_GROWTH_FACTOR = 4
# The pool shrinks when the free memory would not hold one more tab. It grows only while this many would still fit.
_RESERVED_TABS = 2


@dataclass(frozen=True)
class Usage:
    """What was measured in one interval. `load` is the share of the available CPU time that was used."""

    peak_open_pages: int
    load: float
    free_bytes: int


def next_size(size: int, usual_size: int, usage: Usage) -> int:
    """`usual_size` keeps the CPUs busy with pages that do not wait. Only a lack of memory takes the pool below it."""
    step = math.ceil(size * _STEP_SHARE)
    tabs_that_fit = usage.free_bytes // MEMORY_PER_TAB_BYTES
    if tabs_that_fit < 1:
        return max(1, min(size, usage.peak_open_pages) - step)
    if size > usual_size and (usage.load > _HIGH_LOAD or usage.peak_open_pages < size - step):
        return size - 1
    if usage.peak_open_pages >= size and (usage.load < _LOW_LOAD or size < usual_size):
        largest = min(_MAX_GROWTH_FACTOR * usual_size, MAX_AUTOMATIC_TABS) if usage.load < _LOW_LOAD else usual_size
        return max(size, min(size + step, size + tabs_that_fit - _RESERVED_TABS, largest))
    return size


async def autoscale(pool: BrowserPool, open_pages: OpenPages) -> None:
    """Runs until it is cancelled. Each host's own limits hold at any size, because the frontier applies them."""
    meter, usual_size = CpuMeter(), tabs_for_cpus()
    while True:
        started, thread_time = time.monotonic(), time.thread_time()
        await asyncio.sleep(_INTERVAL_SECONDS)
        # This thread serves all tabs, so more of them do not help once it is busy, however many CPUs are idle.
        own_load = (time.thread_time() - thread_time) / (time.monotonic() - started)
        usage = Usage(open_pages.take_peak(), max(meter.load(), own_load), available_memory())
        size = next_size(pool.size, usual_size, usage)
        open_pages.set_limit(size)
        await pool.resize(size)
