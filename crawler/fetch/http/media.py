"""Downloads the video and audio files that a page plays. They go to disk as they arrive, and never into memory."""

import asyncio
import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from cachetools import LRUCache

from crawler import urls
from crawler.errors import FetchError, over_limit
from crawler.fetch.http.asset_loader import ResponseChain
from crawler.fetch.http.client import HttpClient
from crawler.model import BodyFile, Response

# Given an open file and its digest, this puts the file into the archive.
StoreFile = Callable[[BinaryIO, str], Awaitable[BodyFile]]

_MAX_REMEMBERED_FILES = 10_000
_PLAYLIST_TYPES = ("mpegurl", "dash+xml")
_IS_STREAM = "it is a stream"


class MediaDownloader:
    """Requests each file once in a run, and one file at a time from each site."""

    def __init__(self, client: HttpClient, max_bytes: int, store: StoreFile, temporary_folder: Path | None) -> None:
        self._client = client
        self._max_bytes = max_bytes
        self._store = store
        self._temporary_folder = temporary_folder
        self._results: LRUCache[str, ResponseChain | str] = LRUCache(_MAX_REMEMBERED_FILES)
        self._site_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, url: str, page_url: str, conditional: dict[str, Response]) -> ResponseChain:
        """Raises FetchError with the reason if the file cannot be saved."""
        if not urls.is_web(url):
            raise FetchError(_IS_STREAM)
        if url not in self._results:
            async with self._site_locks[urls.site(url)]:
                if url not in self._results:
                    try:
                        self._results[url] = await self._download(url, page_url, conditional)
                    except FetchError as error:
                        if error.retryable:
                            raise
                        self._results[url] = str(error)
        result = self._results[url]
        if isinstance(result, str):
            raise FetchError(result)
        return result

    async def _download(self, url: str, page_url: str, conditional: dict[str, Response]) -> ResponseChain:
        with tempfile.TemporaryFile(dir=self._temporary_folder) as file:
            result = await self._client.get(url, self._bytes_to_read, None, conditional, page_url=page_url, file=file)
            response = result.response
            if response.body_file:
                # The server has said that the file of an earlier crawl is still valid.
                return (*result.redirects, response)
            if response.status != 200:
                raise FetchError(f"HTTP {response.status}", retryable=response.status >= 429)
            if _is_stream(response.headers):
                raise FetchError(_IS_STREAM)
            if result.is_truncated:
                raise FetchError(over_limit("its size", "media_bytes", self._max_bytes))
            if response.media_type == "text/html":
                raise FetchError("the server sent a web page")
            file.seek(0)
            digest = await asyncio.to_thread(hashlib.file_digest, file, "sha256")
            body_file = await self._store(file, digest.hexdigest())
        return (*result.redirects, replace(response, kind="Media", body=None, body_file=body_file))

    def _bytes_to_read(self, headers: dict[str, str]) -> int:
        length = headers.get("content-length", "")
        is_too_large = length.isdecimal() and int(length) > self._max_bytes
        return 0 if is_too_large or _is_stream(headers) else self._max_bytes


def _is_stream(headers: dict[str, str]) -> bool:
    """A playlist names the parts of a stream. Internet radio sends `icy-` headers and a body that never ends."""
    is_playlist = any(kind in headers.get("content-type", "").lower() for kind in _PLAYLIST_TYPES)
    return is_playlist or any(name.startswith("icy-") for name in headers)
