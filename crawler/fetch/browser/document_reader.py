"""Reads the response to a navigation, and decides whether it is a page, a file or an error."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from crawler.config.schema import Limits
from crawler.errors import FetchError, over_limit
from crawler.fetch import not_found, statuses
from crawler.fetch.browser.deadline import Deadline
from crawler.fetch.browser.interception import InterceptedRequest
from crawler.mime.headers import charset_label
from crawler.model import Response

_NO_CONTENT_STATUSES = (204, 205)
# A body up to this size is copied in one CDP message. A larger one is read as a stream.
_MAX_COPIED_BYTES = 5_000_000
_ERROR_BODY_TIMEOUT_SECONDS = 3


@dataclass(frozen=True)
class PageResponse:
    """A page for the tab to show. If the browser no longer has its body, it must be sent `replacement` instead."""

    response: Response
    replacement: Response | None = None


@dataclass(frozen=True)
class FileResponse:
    """A complete download that is not a page, such as a PDF."""

    response: Response


class DocumentReader:
    """Reads as much of a document's body as is needed, within the size limits."""

    def __init__(self, limits: Limits, deadline: Deadline) -> None:
        self._limits = limits
        self._deadline = deadline

    async def read(
        self, intercepted: InterceptedRequest, response: Response, *, has_page: bool
    ) -> PageResponse | FileResponse | None:
        """Raises FetchError for an error status or a body that is too large.

        `has_page` says that the visit has already loaded a page. An empty response, or a download that this page
        starts, is then ignored, and the result is None.
        """
        if response.status in _NO_CONTENT_STATUSES and has_page:
            return None
        if response.status in _NO_CONTENT_STATUSES or response.status >= 400:
            return await _read_error(intercepted, response, has_page=has_page)
        if statuses.is_page(response.headers) or response.status == 304:
            statuses.check_not_partial(response)
            return await self._read_page(intercepted, response)
        if has_page and response.media_type:
            return None
        statuses.check_not_partial(response)
        response = await self._with_body(intercepted, response, "file_bytes")
        if statuses.is_untyped_markup(response):
            return PageResponse(response, replace(response, headers=response.headers | {"content-type": "text/html"}))
        return FileResponse(response)

    async def _read_page(self, intercepted: InterceptedRequest, response: Response) -> PageResponse:
        """Later, the browser gives only decoded text. So the bytes of a page that is not UTF-8 must be read here."""
        size = self._checked_content_length(response, "dom_bytes")
        if response.body is None:
            if charset_label(response.headers) == "utf-8" or response.status == 304:
                return PageResponse(response)
            if 0 < size < _MAX_COPIED_BYTES and "content-encoding" not in response.headers:
                return PageResponse(replace(response, body=await intercepted.copy_body()))
        response = await self._with_body(intercepted, response, "dom_bytes")
        return PageResponse(response, replacement=response)

    async def _with_body(self, intercepted: InterceptedRequest, response: Response, limit_name: str) -> Response:
        if response.body:
            return response
        limit = getattr(self._limits, limit_name)
        self._checked_content_length(response, limit_name)
        body = await intercepted.take_body(limit, self._allow_time_for)
        if len(body) > limit:
            raise size_error(limit_name, limit, response.status)
        check_length(response, body)
        return replace(response, body=body)

    def _allow_time_for(self, received_bytes: int) -> None:
        """A download that keeps up a minimum speed may take longer than the timeout."""
        self._deadline.extend(received_bytes / statuses.MIN_DOWNLOAD_BYTES_PER_SECOND)

    def _checked_content_length(self, response: Response, limit_name: str) -> int:
        """Returns the declared size, or 0 if there is none. Raises FetchError if it is over the limit."""
        size = _content_length(response)
        limit = getattr(self._limits, limit_name)
        if size > limit:
            raise size_error(limit_name, limit, response.status)
        return size


def _content_length(response: Response) -> int:
    declared = response.headers.get("content-length", "")
    return int(declared[:20]) if declared.isdecimal() else 0


def check_length(response: Response, body: bytes) -> None:
    """Raises FetchError if the body is shorter than declared. The browser's stream ends without an error then."""
    if len(body) < _content_length(response) and "content-encoding" not in response.headers:
        raise FetchError("the connection broke in mid-download", retryable=True)


def size_error(limit_name: str, limit: int, status: int) -> FetchError:
    return FetchError(over_limit("its size", limit_name, limit), status=status)


async def _read_error(intercepted: InterceptedRequest, response: Response, *, has_page: bool) -> PageResponse:
    """Raises the response's error, unless it is a 404 that the tab should run, to see whether it draws a route."""
    may_be_route = response.status == 404 and not has_page
    body = await _error_body(intercepted, not_found.MAX_PAGE_BYTES if may_be_route else statuses.MAX_ERROR_BODY_BYTES)
    response = replace(response, body=body)
    if may_be_route and not_found.may_draw_route(response):
        return PageResponse(response, replacement=response)
    raise statuses.status_error(response.status, response.headers, body)


async def _error_body(intercepted: InterceptedRequest, limit: int) -> bytes:
    """Returns the start of an error page, which may show that the error is a bot challenge."""
    with suppress(FetchError, TimeoutError):
        return await asyncio.wait_for(intercepted.take_body(limit), _ERROR_BODY_TIMEOUT_SECONDS)
    return b""
