"""Adds to a fetched page the files that its snapshot needs, but that loading the page did not bring."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, Refused
from crawler.fetch import FetchRequest
from crawler.fetch.http.asset_loader import AssetDownloader, ResponseChain
from crawler.fetch.http.file_finder import FileFinder
from crawler.fetch.http.media import MediaDownloader
from crawler.model import Fetched, Response
from crawler.rules.destructive import is_destructive_url
from crawler.rules.loaded_responses import is_file, saved_files
from crawler.workers.worker_pool import WorkerPool

_MAX_IMAGES_PER_PAGE = 300
_MAX_MEDIA_FILES_PER_PAGE = 20
_MAX_FIELD_FILES_PER_PAGE = 1000


class ExtraAssets:
    """Wraps a fetcher, and downloads each page's video and audio, images for other screens and fields' files."""

    def __init__(
        self,
        config: Config,
        fetch: Callable[[FetchRequest], Awaitable[Fetched]],
        images: AssetDownloader,
        media: MediaDownloader,
        redact: Callable[[str], str],
        workers: WorkerPool,
    ) -> None:
        self._fetch = fetch
        self._config = config
        self._images = images
        self._media = media
        self._redact = redact
        self._finder = workers.share(FileFinder, config)

    async def fetch(self, request: FetchRequest) -> Fetched:
        if request.skip_actions:
            return await self._fetch(request)
        save_part = request.save_part

        async def save_completed_part(part: Fetched) -> None:
            assert save_part
            await save_part(await self._complete(part, request))

        fetched = await self._fetch(replace(request, save_part=save_completed_part) if save_part else request)
        return await self._complete(fetched, request)

    async def _complete(self, fetched: Fetched, request: FetchRequest) -> Fetched:
        return await self._add_field_files(await self._add_to(fetched, request.conditional), request)

    async def _add_field_files(self, fetched: Fetched, request: FetchRequest) -> Fetched:
        """Download the files that fields of type `file` name, unless the page has loaded them itself."""
        if not self._config.saves_files:
            return fetched
        named = await self._finder.run(fetched.final_url, FileFinder.for_fields, fetched.for_rules(), request.detail_of)
        saved = saved_files(fetched)
        responses: list[Response] = []
        warnings = []
        for position, url in enumerate(url for url in named if saved.get(url) is None):
            try:
                if position >= _MAX_FIELD_FILES_PER_PAGE:
                    raise FetchError(f"the page has more than {_MAX_FIELD_FILES_PER_PAGE:,}")
                responses += await self._download_file(url, fetched.final_url, request)
            except (FetchError, Refused) as error:
                reason = error.reason if isinstance(error, Refused) else error
                warnings.append(f"file not saved ({reason}): {url[:300]}")
        return self._with(fetched, responses, warnings)

    async def _download_file(self, url: str, page_url: str, request: FetchRequest) -> list[Response]:
        """No browser would ask for this file by itself, so robots.txt and the host's delay apply, as to a page."""
        if not urls.is_web(url):
            raise FetchError("it has no web address")
        if not self._is_allowed(url):
            raise FetchError("it is blocked, or its address looks as if it changes the site")
        chain = await self._images.get(url, "File", request.conditional, page_url, request.file_gate or request.gate)
        if not is_file(chain[-1]):
            raise FetchError("the server sent a web page" if chain[-1].status == 200 else f"HTTP {chain[-1].status}")
        return [replace(response, kind="File") for response in chain]

    async def _add_to(self, fetched: Fetched, conditional: dict[str, Response]) -> Fetched:
        if not self._config.snapshot.assets or not fetched.captures:
            return fetched
        stylesheets = [response for response in fetched.responses if response.kind == "Stylesheet" and response.body]
        loaded = {response.url for response in fetched.responses}
        named = await self._finder.run(
            fetched.final_url, FileFinder.for_snapshot, fetched.captures, stylesheets, loaded
        )
        responses = await self._download_images(named.images, fetched, conditional)
        warnings = []
        wanted = [url for url in named.media if not url.startswith("data:") and self._is_allowed(url)]
        for position, url in enumerate(wanted):
            try:
                if position >= _MAX_MEDIA_FILES_PER_PAGE:
                    raise FetchError(f"the page has more than {_MAX_MEDIA_FILES_PER_PAGE}")
                responses += await self._media.get(url, fetched.final_url, conditional)
            except (FetchError, Refused) as error:
                reason = error.reason if isinstance(error, Refused) else error
                warnings.append(f"video or audio not saved ({reason}): {url[:300]}")
        return self._with(fetched, responses, warnings)

    def _with(self, fetched: Fetched, responses: list[Response], warnings: list[str]) -> Fetched:
        if not responses and not warnings:
            return fetched
        # The page has been redacted already, but a redirect or a header of these responses may repeat a secret.
        responses = [self._redacted(response) for response in responses]
        warnings = [self._redact(warning) for warning in warnings[: _MAX_MEDIA_FILES_PER_PAGE + 1]]
        return replace(fetched, responses=(*fetched.responses, *responses), warnings=(*fetched.warnings, *warnings))

    async def _download_images(
        self, named: list[str], fetched: Fetched, conditional: dict[str, Response]
    ) -> list[Response]:
        """The page is complete on the crawl's own screen without these, so one that fails is not worth a warning."""
        requested = {urls.readable(response.url) for response in (fetched.document, *fetched.responses)}
        failed = " ".join(fetched.warnings)
        wanted = [
            url
            for url in named
            if urls.is_web(url) and urls.readable(url) not in requested and url not in failed and self._is_allowed(url)
        ]
        if not wanted:
            return []
        chains: dict[str, ResponseChain] = dict.fromkeys(wanted[:_MAX_IMAGES_PER_PAGE], ())

        async def download(url: str) -> None:
            with suppress(FetchError, Refused):
                chains[url] = await self._images.get(url, "Image", conditional, fetched.final_url)

        with suppress(TimeoutError):
            async with asyncio.timeout(self._config.browser.timeout):
                await asyncio.gather(*map(download, chains))
        return [response for chain in chains.values() if chain and is_file(chain[-1]) for response in chain]

    def _redacted(self, response: Response) -> Response:
        url, headers = self._redact(response.url), {name: self._redact(text) for name, text in response.headers.items()}
        # An unchanged response keeps its digest, which would otherwise be computed again for every page.
        return (
            response
            if (url, headers) == (response.url, response.headers)
            else replace(response, url=url, headers=headers)
        )

    def _is_allowed(self, url: str) -> bool:
        if self._config.browser.is_blocked(url):
            return False
        # The address of an icon may hold a word such as "delete", but such an address has no query.
        return "?" not in url or not is_destructive_url(url)
