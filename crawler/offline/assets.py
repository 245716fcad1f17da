"""Where an offline page finds its images, fonts and sheets: in shared files, or in itself."""

import base64
import hashlib
import mimetypes
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from crawler import urls
from crawler.archive.blobs import Blobs
from crawler.archive.layout import write_atomically
from crawler.model import Response

# Every file of the copy is two folders deep, so one spelling of a path serves in all.
UP = "../../"
NOTHING = "data:,"
# From disk, a browser goes by the extension for these types, and by the content for other images and fonts.
_EXTENSIONS = {"text/css": ".css", "image/svg+xml": ".svg", "text/html": ".html"}
_INLINE_BYTES = 4000
_TYPES = mimetypes.MimeTypes(filenames=())
for _type in ("image/webp", "image/avif", "font/woff", "font/woff2", "font/ttf", "font/otf"):
    _TYPES.add_type(_type, f".{_type.partition('/')[2]}")


def extension_of(media_type: str) -> str | None:
    return _EXTENSIONS.get(media_type) or _TYPES.guess_extension(media_type)


def data_url(body: bytes, media_type: str) -> str:
    media_type = media_type if re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type) else "application/octet-stream"
    charset = ";charset=utf-8" if media_type.startswith("text/") else ""
    return f"data:{media_type}{charset};base64,{base64.b64encode(body).decode()}"


class Assets:
    def __init__(self, root: Path, blobs: Blobs | None, *, inline: bool = False) -> None:
        """With `blobs`, which must be in the same archive, a stored file is linked rather than copied."""
        self.inline = inline
        self._root = root
        self._blobs = blobs
        self._written: set[str] = set()

    def put(self, body: bytes, media_type: str, digest: str | None = None) -> str:
        """The address of these bytes, for any file of the copy."""
        if self.inline:
            return data_url(body, media_type)
        digest = digest or hashlib.sha256(body).hexdigest()
        path = f"assets/{digest[:2]}/{digest[2:26]}{extension_of(media_type) or '.bin'}"
        if path not in self._written:
            self.write(path, body, digest)
            self._written = self._written if len(self._written) < 20_000 else set()
            self._written.add(path)
        return UP + path

    def write(self, path: str, body: bytes, digest: str) -> None:
        target = self._root / path
        if target.exists():
            return
        if self._blobs and (blob := self._blobs.find(digest)) and not blob.suffix:
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
                os.link(blob, target)
                return
        write_atomically(self._root, path, body)

    def media(self, response: Response) -> str:
        """An image or a font. Whatever it claims to be, it never becomes a page or a script on disk."""
        kind = response.media_type if response.media_type.startswith(("image/", "font/")) else ""
        return self.put(response.body or b"", kind, response.digest)

    def shrink(self, url: str) -> str:
        """Move a large picture out of its data: URL, since it is often on every page."""
        head, _, data = url.partition(",")
        if self.inline or len(data) < _INLINE_BYTES or not re.fullmatch(r"data:image/(png|jpeg|gif|webp);base64", head):
            return url
        try:
            return self.put(base64.b64decode(unquote_to_bytes(data)), head[5:].partition(";")[0])
        except ValueError:
            return url


def _plain(url: str) -> bytes:
    """Chromium escapes some characters that we leave alone."""
    return unquote_to_bytes(urls.without_fragment(url))


class Loaded:
    """One page's responses, by the address that the page asked for."""

    def __init__(self, responses: tuple[Response, ...]) -> None:
        self._responses = {_plain(one.url): one for one in responses if one.method == "GET"}

    def get(self, url: str | None) -> Response | None:
        for _ in range(20):
            response = self._responses.get(_plain(url or ""))
            if response is None or not (300 <= response.status < 400 and "location" in response.headers):
                return response if response and response.body is not None and response.status < 400 else None
            url = urls.resolve(response.headers["location"], response.url)
        return None
