"""Bodies, each stored once under its SHA-256."""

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
        """Returns the digest, and the bytes that this added."""

    def stored(self, digest: str) -> tuple[bytes, bool]:
        """The bytes as they are kept, and whether they are compressed."""

    def get(self, digest: str) -> bytes: ...


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        digest = digest or hashlib.sha256(data).hexdigest()
        if os.path.exists(plain := os.path.join(self._root, name_of(digest))) or os.path.exists(f"{plain}.zst"):
            return digest, 0
        stored = zstandard.compress(data) if compress else data
        write_atomically(self._root, name_of(digest) + (".zst" if compress else ""), stored, durable=True)
        return digest, len(stored)

    def find(self, digest: str) -> Path | None:
        paths = (self._root / (name_of(digest) + suffix) for suffix in (".zst", ""))
        return next((path for path in paths if path.exists()), None)

    def stored(self, digest: str) -> tuple[bytes, bool]:
        path = self.find(digest)
        if path is None:
            raise ArchiveError(f"the blob {digest} is missing from {self._root}")
        return path.read_bytes(), bool(path.suffix)

    def get(self, digest: str) -> bytes:
        return unpacked(digest, *self.stored(digest))

    def remove(self, digest: str) -> None:
        while path := self.find(digest):
            path.unlink()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self._root.glob("blobs/??/[0-9a-f]*"))


def name_of(digest: str) -> str:
    return f"blobs/{digest[:2]}/{digest}"


def unpacked(digest: str, stored: bytes, is_compressed: bool) -> bytes:
    try:
        return zstandard.decompress(stored) if is_compressed else stored
    except zstandard.ZstdError:
        raise ArchiveError(f"the blob {name_of(digest)} is damaged") from None
