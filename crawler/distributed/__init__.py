"""A crawl that several workers share: the catalogue is in PostgreSQL, and the blobs in a bucket or a shared folder."""

from importlib.util import find_spec

from crawler.errors import ConfigError


def require(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ConfigError(
            f"{purpose} needs {module}, from the cluster extra: pip install 'snapshot-crawler[cluster]' "
            "(in a clone: pip install '.[cluster]')"
        )
