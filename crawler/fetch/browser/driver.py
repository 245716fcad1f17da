"""Playwright's driver: the Node.js process through which every call to a browser passes."""

import asyncio
import logging
from contextlib import suppress

from playwright.async_api import Playwright, async_playwright

# A driver that is only busy must not be taken for a dead one, because all open pages would start again.
_REPLY_TIMEOUT_SECONDS = 15


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """When the driver dies, Playwright leaves an error in a private future, and asyncio logs it as never retrieved.

    This happens whenever SIGTERM goes to the whole process group, as it does from `timeout` and systemd.
    """
    message = record.getMessage()
    return not (message.startswith("Future exception was never retrieved") and "reading from the driver" in message)


logging.getLogger("asyncio").addFilter(_is_worth_logging)


class Driver:
    """One driver process. It starts in the background as soon as this object is made."""

    def __init__(self) -> None:
        self._start_task = asyncio.create_task(async_playwright().start())
        self._is_dead = False

    @classmethod
    async def launched(cls) -> "Driver":
        """Returns once the event loop has had time to create the process, which then starts without the loop."""
        driver = cls()
        await asyncio.sleep(0.005)
        return driver

    async def playwright(self) -> Playwright:
        return await asyncio.shield(self._start_task)

    async def is_dead(self) -> bool:
        """Playwright sends no event when its driver dies, so this makes a call that needs no browser."""
        if not self._is_dead:
            try:
                async with asyncio.timeout(_REPLY_TIMEOUT_SECONDS):
                    playwright = await self.playwright()
                    await (await playwright.request.new_context()).dispose()
            except Exception:
                # Playwright reports a lost connection as a plain Exception.
                self._is_dead = True
        return self._is_dead

    async def stop(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for((await self._start_task).stop(), 2)
