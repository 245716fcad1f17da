"""A ledger that many workers write: the same catalogue in PostgreSQL, and blobs in a bucket or a shared folder."""

from importlib.util import find_spec

from crawler.errors import ConfigError


def require(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ConfigError(
            f"{purpose} needs {module}, from the cluster extra: pip install 'snapshot-crawler[cluster]' "
            "(in a clone: pip install '.[cluster]')"
        )
