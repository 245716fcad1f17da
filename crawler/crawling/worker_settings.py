"""Whether, and how soon, the pages of a config are read in worker processes."""

from crawler.config import Config
from crawler.workers.worker_pool import WorkerPool


def worker_pool_for(config: Config, *, beside_browser: bool = False) -> WorkerPool:
    """A plugin's field type runs in this process, because it may use what the user's program has set up here."""
    return WorkerPool(0 if config.uses_plugins else None, beside_browser=beside_browser)
