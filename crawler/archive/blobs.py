"""Blobs: response bodies, captures and screenshots, each stored once under its SHA-256."""

import hashlib
import io
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

import zstandard
from cachetools import FIFOCache

from crawler.archive.layout import write_atomically
from crawler.errors import DamagedBlob


class BlobStore(Protocol):
    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        """Return the digest, and the number of bytes added, which is 0 if the store already had the blob."""

    def stored(self, digest: str) -> tuple[bytes, bool]:
        """Return the bytes as they are stored, and whether they are compressed."""

    def get(self, digest: str) -> bytes: ...

    def put_file(self, file: BinaryIO, digest: str) -> int:
        """Store a large blob without reading it into memory. Return the number of bytes added."""

    def open(self, digest: str) -> BinaryIO:
        """Open a blob that `put_file` has stored."""


class Blobs:
    """The blobs in an archive's folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # The digests that this object has written or checked. Most assets of a page are on every other page too.
        self._intact: FIFOCache[str, bool] = FIFOCache(50_000)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Blobs"], tuple[Path]]:
        """A worker process opens the same folder for itself."""
        return Blobs, (self._root,)

    def put(self, data: bytes, *, compress: bool, digest: str | None = None) -> tuple[str, int]:
        digest = digest or hashlib.sha256(data).hexdigest()
        if digest in self._intact:
            return digest, 0
        added = 0
        try:
            self.get(digest)
        except DamagedBlob:
            # The blob is new, or it is damaged. So a refresh heals each blob whose content it fetches again.
            stored = zstandard.compress(data) if compress else data
            write_atomically(self._root, blob_name(digest, compress), stored, durable=True)
            (self._root / blob_name(digest, not compress)).unlink(missing_ok=True)
            added = len(stored)
        with self._lock:
            self._intact[digest] = True
        return digest, added

    def put_file(self, file: BinaryIO, digest: str) -> int:
        with suppress(DamagedBlob), self.open(digest):
            return 0
        file.seek(0)
        write_atomically(self._root, blob_name(digest), file, durable=True)
        return file.tell()

    def open(self, digest: str) -> BinaryIO:
        path = self.find(digest)
        if path is None or path.suffix:
            # This raises for a missing blob. A compressed one has the content of a small response too.
            return io.BytesIO(self.get(digest))
        file = path.open("rb")
        if hashlib.file_digest(file, "sha256").hexdigest() != digest:
            file.close()
            raise DamagedBlob(f"the blob {blob_name(digest)} is damaged")
        file.seek(0)
        return file

    def find(self, digest: str) -> Path | None:
        paths = (self._root / blob_name(digest, is_compressed) for is_compressed in (True, False))
        return next((path for path in paths if path.exists()), None)

    def stored(self, digest: str) -> tuple[bytes, bool]:
        path = self.find(digest)
        if path is None:
            raise DamagedBlob(f"the blob {digest} is missing from {self._root}")
        return path.read_bytes(), bool(path.suffix)

    def get(self, digest: str) -> bytes:
        return decompressed(digest, *self.stored(digest))

    def damage_among(self, digests: Iterable[str]) -> dict[str, str]:
        """Return, by digest, what is wrong with each of these blobs that is missing or damaged."""
        damage = {}
        for digest in digests:
            try:
                self.get(digest)
            except DamagedBlob as error:
                damage[digest] = str(error)
        return damage

    def remove(self, digest: str) -> None:
        self._intact.pop(digest, None)
        while path := self.find(digest):
            path.unlink()

    def __iter__(self) -> Iterator[str]:
        names = (path.name.removesuffix(".zst") for path in self._root.glob("blobs/??/*"))
        return (name for name in names if re.fullmatch("[0-9a-f]{64}", name))


def blob_name(digest: str, is_compressed: bool = False) -> str:
    return f"blobs/{digest[:2]}/{digest}" + (".zst" if is_compressed else "")


def decompressed(digest: str, stored: bytes, is_compressed: bool) -> bytes:
    """Return a blob's content, after checking it against its digest."""
    with suppress(zstandard.ZstdError, MemoryError):
        data = zstandard.decompress(stored) if is_compressed else stored
        if hashlib.sha256(data).hexdigest() == digest:
            return data
    raise DamagedBlob(f"the blob {blob_name(digest, is_compressed)} is damaged")
