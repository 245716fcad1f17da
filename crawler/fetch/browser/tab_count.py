"""How many tabs fit this machine, or this container."""

from crawler.config import Config
from crawler.resources import available_memory, cpu_count

MAX_AUTOMATIC_TABS = 96
MEMORY_PER_TAB_BYTES = 250_000_000
_TABS_PER_CPU = 3


def tabs_for_cpus() -> int:
    """Returns how many tabs keep the CPUs busy, if their pages do not wait much."""
    return min(_TABS_PER_CPU * cpu_count(), MAX_AUTOMATIC_TABS)


def tab_count(config: Config) -> int:
    """Returns the number of tabs at the start. By default they must fit into half of the free memory."""
    by_memory = available_memory() // (2 * MEMORY_PER_TAB_BYTES)
    return config.browser.tabs or max(2, min(tabs_for_cpus(), by_memory))
