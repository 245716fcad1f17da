"""Blobs: response bodies, captures and screenshots, each stored once under its SHA-256."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import zstandard

from crawler.archive.layout import write_atomically
from crawler.errors import ArchiveError


class BlobStore(Protocol):
    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        """Return the digest, and the number of bytes added, which is 0 if the store already had the blob."""

    def stored(self, digest: str) -> tuple[bytes, bool]:
        """Return the bytes as they are stored, and whether they are compressed."""

    def get(self, digest: str) -> bytes: ...


class Blobs:
    """The blobs in an archive's folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        digest = digest or hashlib.sha256(data).hexdigest()
        # This runs for every asset of every page, and `os.path` is much quicker than `pathlib`.
        path = os.path.join(self._root, blob_name(digest))
        if os.path.exists(path) or os.path.exists(f"{path}.zst"):
            return digest, 0
        stored = zstandard.compress(data) if compress else data
        write_atomically(self._root, blob_name(digest, compress), stored, durable=True)
        return digest, len(stored)

    def find(self, digest: str) -> Path | None:
        paths = (self._root / blob_name(digest, is_compressed) for is_compressed in (True, False))
        return next((path for path in paths if path.exists()), None)

    def stored(self, digest: str) -> tuple[bytes, bool]:
        path = self.find(digest)
        if path is None:
            raise ArchiveError(f"the blob {digest} is missing from {self._root}")
        return path.read_bytes(), bool(path.suffix)

    def get(self, digest: str) -> bytes:
        return decompressed(digest, *self.stored(digest))

    def remove(self, digest: str) -> None:
        while path := self.find(digest):
            path.unlink()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self._root.glob("blobs/??/[0-9a-f]*"))


def blob_name(digest: str, is_compressed: bool = False) -> str:
    return f"blobs/{digest[:2]}/{digest}" + (".zst" if is_compressed else "")


def decompressed(digest: str, stored: bytes, is_compressed: bool) -> bytes:
    try:
        return zstandard.decompress(stored) if is_compressed else stored
    except zstandard.ZstdError:
        raise ArchiveError(f"the blob {blob_name(digest)} is damaged") from None
