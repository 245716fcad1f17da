"""Whether the pages of a config may be read in worker processes."""

from crawler.config import Config
from crawler.workers.pool import WorkerPool


def worker_pool_for(config: Config) -> WorkerPool:
    """A plugin's field type runs in this process, because it may use what the user's program has set up here."""
    return WorkerPool(0 if config.uses_plugins else None)
