"""Blob stores that all workers can reach: an S3-compatible bucket, or a folder that each has mounted."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import zstandard
from cachetools import FIFOCache

from crawler.archive.blobs import Blobs, BlobStore, blob_name, decompressed
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.config import Config
from crawler.config.values import expand
from crawler.distributed import require
from crawler.distributed.connection import BlobStoreUnavailable
from crawler.errors import ArchiveError, ConfigError

# Without one of these variables, the S3 client would look for credentials at a cloud's metadata address.
_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
_MAX_CACHED_DIGESTS = 100_000


def open_store(config: Config) -> BlobStore:
    assert config.storage
    where = expand(config.storage.blobs)
    if where.startswith("s3://"):
        return Bucket(where, config.storage.endpoint and expand(config.storage.endpoint))
    if "://" in where:
        raise ConfigError("storage.blobs: write s3://bucket/prefix, or a folder; a server goes in storage.endpoint")
    return _Folder(config.path(Path(where)))


class _Folder(Blobs):
    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        try:
            (self._root / TEMPORARY_FOLDER).mkdir(parents=True, exist_ok=True)
            return super().put(data, compress=compress, digest=digest)
        except OSError as error:
            raise BlobStoreUnavailable(f"{self._root}: {error.strerror}") from None


class Bucket:
    def __init__(self, url: str, endpoint: str | None) -> None:
        require("obstore", "storage.blobs")
        from obstore.store import S3Store

        if not any(map(os.environ.get, _CREDENTIALS)):
            raise ConfigError(f"{url} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment")
        self._url, (bucket, _, prefix) = url, url.removeprefix("s3://").partition("/")
        retries: Any = {"max_retries": 1, "retry_timeout": timedelta(seconds=2)}
        endpoint_option: Any = {"endpoint": endpoint} if endpoint else {}
        try:
            self._store = S3Store(
                bucket,
                prefix=prefix.strip("/") or None,
                client_options={"allow_http": True, "timeout": timedelta(minutes=5)},
                retry_config=retries,
                **endpoint_option,
            )
        except Exception as error:
            raise ConfigError(f"storage.blobs: {str(error).splitlines()[0]}") from None

    @contextmanager
    def _reporting_outage(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except FileNotFoundError:
            raise
        except (BaseError, OSError) as error:
            raise BlobStoreUnavailable(f"{self._url}: {str(error).splitlines()[0]}") from None

    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        digest = digest or hashlib.sha256(data).hexdigest()
        name = blob_name(digest, compress)
        try:
            with self._reporting_outage():
                self._store.head(name)
            return digest, 0
        except FileNotFoundError:
            stored = zstandard.compress(data) if compress else data
        try:
            with self._reporting_outage():
                self._store.put(name, stored)
        except FileNotFoundError:
            raise BlobStoreUnavailable(f"{self._url}: there is no such bucket") from None
        return digest, len(stored)

    def stored(self, digest: str) -> tuple[bytes, bool]:
        for is_compressed in (True, False):
            try:
                with self._reporting_outage():
                    return bytes(self._store.get(blob_name(digest, is_compressed)).bytes()), is_compressed
            except FileNotFoundError:
                continue
        raise ArchiveError(f"the blob {digest} is missing from {self._url}")

    def get(self, digest: str) -> bytes:
        return decompressed(digest, *self.stored(digest))


class CachingBlobStore:
    """Remembers which blobs are stored, so that each costs one request. `added` counts the bytes that it uploaded."""

    def __init__(self, store: BlobStore) -> None:
        self._store = store
        self._known: FIFOCache[str, bool] = FIFOCache(_MAX_CACHED_DIGESTS)
        self._lock = threading.Lock()
        self._upload_locks = [threading.Lock() for _ in range(256)]
        self.added = 0

    def has(self, digest: str | None) -> bool:
        return digest in self._known

    def get(self, digest: str) -> bytes:
        return self._store.get(digest)

    def stored(self, digest: str) -> tuple[bytes, bool]:
        return self._store.stored(digest)

    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        digest = digest or hashlib.sha256(data).hexdigest()
        if digest in self._known:
            return digest, 0
        # The first pages of a crawl all bring the same scripts and style sheets at once. Upload each only once.
        with self._upload_locks[int(digest[:2], 16)]:
            added = 0 if digest in self._known else self._store.put(data, compress=compress, digest=digest)[1]
            with self._lock:
                self.added += added
                self._known[digest] = True
        return digest, added
