"""Stores the images, fonts and style sheets of offline pages, in shared files or inside the page as data URLs."""

import base64
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from cachetools import LRUCache

from crawler.archive.blobs import Blobs
from crawler.archive.layout import write_atomically
from crawler.errors import DamagedBlob
from crawler.mime.extensions import extension_of
from crawler.model import Response

# Every file of the offline copy is two folders deep, so the same relative path works in all of them.
PATH_TO_ROOT = "../../"
# This stands for an asset that was not captured. It loads nothing.
EMPTY_URL = "data:,"
_MAX_DATA_URL_LENGTH = 4000
_MAX_INLINE_MEDIA_BYTES = 25_000_000


def asset_path(digest: str, media_type: str) -> str:
    return f"assets/{digest[:2]}/{digest[2:26]}{extension_of(media_type) or '.bin'}"


def data_url(body: bytes, media_type: str) -> str:
    if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type):
        media_type = "application/octet-stream"
    charset = ";charset=utf-8" if media_type.startswith("text/") else ""
    return f"data:{media_type}{charset};base64,{base64.b64encode(body).decode()}"


class Assets:
    """The asset files of one offline copy. With `inline`, assets become data URLs and no file is written."""

    def __init__(self, root: Path, blobs: Blobs | None, *, inline: bool = False) -> None:
        """With `blobs`, which must belong to the same archive, a stored file is hard-linked instead of copied."""
        self.inline = inline
        self._root = root
        self._blobs = blobs
        self._written: LRUCache[str, bool] = LRUCache(20_000)

    def put(self, body: bytes, media_type: str, digest: str | None = None) -> str:
        """Store these bytes, and return a URL for them that works in any file of the offline copy."""
        if self.inline:
            return data_url(body, media_type)
        digest = digest or hashlib.sha256(body).hexdigest()
        path = asset_path(digest, media_type)
        if path not in self._written:
            self.write(path, body, digest)
            self._written[path] = True
        return PATH_TO_ROOT + path

    def write(self, path: str, body: bytes, digest: str) -> None:
        target = self._root / path
        # A file that was linked to a damaged blob is damaged too, so the content is compared.
        if target.exists() and target.read_bytes() == body:
            return
        if self._link_to_blob(path, digest):
            return
        try:
            write_atomically(self._root, path, body)
        except PermissionError:
            # Windows cannot replace a file that another worker process has just written, and a third is reading.
            if not (target.exists() and target.read_bytes() == body):
                raise

    def _link_to_blob(self, path: str, digest: str) -> bool:
        """Return whether the file is now a hard link to the blob. A blob with a suffix is compressed, and of no use."""
        target = self._root / path
        if self._blobs and (blob := self._blobs.find(digest)) and not blob.suffix:
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                # Another worker process may link the same file at any moment.
                with suppress(FileExistsError):
                    os.link(blob, target)
                return target.samefile(blob)
        return False

    def media(self, response: Response) -> str:
        """Store an image or a font. Whatever type it claims to have, it never becomes a page or a script on disk."""
        kind = response.media_type if response.media_type.startswith(("image/", "font/")) else ""
        return self.put(response.body or b"", kind, response.digest)

    def playable(self, response: Response) -> str | None:
        """Store a video or audio file. Returns None if it is damaged, or too large to go inside a page."""
        kind = response.media_type if response.media_type.startswith(("video/", "audio/")) else ""
        if response.body_file is None:
            return None
        digest = response.body_file.digest
        path = asset_path(digest, kind)
        if path in self._written:
            return PATH_TO_ROOT + path
        try:
            with response.body_file.open() as file:
                if self.inline:
                    body = file.read(_MAX_INLINE_MEDIA_BYTES + 1)
                    return data_url(body, kind) if len(body) <= _MAX_INLINE_MEDIA_BYTES else None
                if not self._link_to_blob(path, digest):
                    write_atomically(self._root, path, file)
        except DamagedBlob:
            return None
        self._written[path] = True
        return PATH_TO_ROOT + path

    def shrink(self, url: str) -> str:
        """Move a large image from its data URL into a file, because the same image is often on every page."""
        head, _, data = url.partition(",")
        if (
            self.inline
            or len(data) < _MAX_DATA_URL_LENGTH
            or not re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64", head)
        ):
            return url
        try:
            return self.put(base64.b64decode(unquote_to_bytes(data)), head[5:].partition(";")[0])
        except ValueError:
            return url
