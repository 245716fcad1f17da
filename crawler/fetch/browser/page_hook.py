"""Runs the user's `on_page` in a visit."""

import asyncio
import json
from collections.abc import Awaitable, Callable

from playwright.async_api import Page

from crawler import tree, urls
from crawler.errors import HookError, RetryWithoutPenalty
from crawler.fetch.browser.deadline import Deadline
from crawler.hooks import Hooks
from crawler.model import Capture


class PageHook:
    """`on_page` gets this as its second argument. `capture` and `enqueue` are part of the public API."""

    def __init__(self, page: Page, deadline: Deadline, keep_state: Callable[[dict[str, str]], Awaitable[None]]) -> None:
        self._page = page
        self._deadline = deadline
        self._keep_state = keep_state
        self._capture_error: Exception | None = None
        self.queued_urls: list[str] = []
        self.has_captured = False

    async def capture(self, **fields: object) -> None:
        """Wait until the page has settled, and keep its state. `fields` are added to the records of that state."""
        self._timeout.reschedule(None)
        self._deadline.restart()
        try:
            await self._keep_state({name: str(value) for name, value in fields.items()})
        except Exception as error:
            self._capture_error = error
            raise
        finally:
            self._deadline.restart()
            self._timeout.reschedule(self._time_limit())
        self.has_captured = True

    def enqueue(self, url: str) -> None:
        """Treat a URL, which may be relative, as a link of this page."""
        target = urls.resolve(url, self._page.url)
        if target is None or not urls.is_web(target):
            raise ValueError(f"{url!r} is not an http:// or https:// URL")
        self.queued_urls.append(target)

    def with_queued_urls(self, captures: tuple[Capture, ...]) -> tuple[Capture, ...]:
        """Note the URLs in the last capture, so that they are found again whenever the page's links are read."""
        if not self.queued_urls or not captures:
            return captures
        root = tree.parse(captures[-1].xml)
        root.set("_queued", json.dumps(self.queued_urls))
        return (*captures[:-1], Capture(tree.serialise(root)))

    async def run(self, hooks: Hooks) -> None:
        self._deadline.restart()
        self._timeout = asyncio.timeout_at(self._time_limit())
        try:
            await hooks.on_page(self._page, self, self._timeout)
        except HookError as error:
            if self._capture_error and error.__cause__ is self._capture_error:
                raise self._capture_error from None
            browser = self._page.context.browser
            if browser and not browser.is_connected():
                raise RetryWithoutPenalty("the browser died") from None
            raise
        self._deadline.restart()

    def _time_limit(self) -> float:
        return asyncio.get_running_loop().time() + self._deadline.timeout
