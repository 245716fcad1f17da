"""Blob stores that all workers can reach: an S3-compatible bucket, or a folder that each has mounted."""

import hashlib
import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from cachetools import FIFOCache

from crawler.archive.blobs import Blobs, BlobStore, blob_name, decompressed
from crawler.archive.layout import TEMPORARY_FOLDER
from crawler.config import Config
from crawler.config.values import expand
from crawler.distributed import require
from crawler.distributed.connection import BlobStoreUnavailable
from crawler.errors import ArchiveError, ConfigError

# obstore uses a source of credentials only if all its variables are set (see `AmazonS3Builder::build` in the Rust
# crate object_store). With no complete source, it would ask a cloud's metadata address.
_CREDENTIAL_SOURCES = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
_MAX_CACHED_DIGESTS = 100_000


def open_store(config: Config) -> BlobStore:
    assert config.storage
    where = expand(config.storage.blobs)
    if where.startswith("s3://"):
        return Bucket(where, config.storage.endpoint and expand(config.storage.endpoint))
    if "://" in where:
        raise ConfigError("storage.blobs: write s3://bucket/prefix, or a folder; a server goes in storage.endpoint")
    return _Folder(config.path(Path(where)))


def missing_credentials(environment: Mapping[str, str]) -> list[str]:
    """Return the variables that would complete a source of credentials, or none if a source is complete."""
    sources = [source for source in _CREDENTIAL_SOURCES if any(map(environment.get, source))]
    missing = [[name for name in source if not environment.get(name)] for source in sources or _CREDENTIAL_SOURCES[:1]]
    return missing[0] if all(missing) else []


class _Folder(Blobs):
    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        with self._writing():
            return super().put(data, compress=compress, digest=digest)

    def put_file(self, file: BinaryIO, digest: str) -> int:
        with self._writing():
            return super().put_file(file, digest)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            (self._root / TEMPORARY_FOLDER).mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise BlobStoreUnavailable(f"{self._root}: {error.strerror}") from None


class Bucket:
    def __init__(self, url: str, endpoint: str | None) -> None:
        require("obstore", "storage.blobs")
        from obstore.store import S3Store

        if missing := missing_credentials(os.environ):
            raise ConfigError(f"{url} needs {' and '.join(missing)} in the environment")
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
        if self._has(name):
            return digest, 0
        stored = zstandard.compress(data) if compress else data
        self._upload(name, stored)
        return digest, len(stored)

    def put_file(self, file: BinaryIO, digest: str) -> int:
        if self._has(blob_name(digest)):
            return 0
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        self._upload(blob_name(digest), file)
        return size

    def open(self, digest: str) -> BinaryIO:
        return io.BytesIO(self.get(digest))

    def _upload(self, name: str, content: bytes | BinaryIO) -> None:
        try:
            with self._reporting_outage():
                self._store.put(name, content)
        except FileNotFoundError:
            raise BlobStoreUnavailable(f"{self._url}: there is no such bucket") from None

    def _has(self, name: str) -> bool:
        with self._reporting_outage(), suppress(*_absence_errors()):
            self._store.head(name)
            return True
        return False

    def stored(self, digest: str) -> tuple[bytes, bool]:
        for is_compressed in (True, False):
            with self._reporting_outage(), suppress(*_absence_errors()):
                return bytes(self._store.get(blob_name(digest, is_compressed)).bytes()), is_compressed
        raise ArchiveError(f"the blob {digest} is missing from {self._url}, or these credentials may not read it")

    def get(self, digest: str) -> bytes:
        return decompressed(digest, *self.stored(digest))


def _absence_errors() -> tuple[type[Exception], ...]:
    """To a user who may not list the bucket, S3 answers 403 for a missing object, and not 404."""
    from obstore.exceptions import PermissionDeniedError

    return FileNotFoundError, PermissionDeniedError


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

    def open(self, digest: str) -> BinaryIO:
        return self._store.open(digest)

    def put_file(self, file: BinaryIO, digest: str) -> int:
        added = self._store.put_file(file, digest)
        with self._lock:
            self.added += added
        return added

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
