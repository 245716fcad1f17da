"""Playwright's driver process."""

import asyncio
import gc

import psutil
import pytest

from crawler.fetch.browser.driver import Driver
from tests.support.crawls import in_thread


@pytest.mark.slow
def test_a_driver_that_a_signal_has_ended_logs_no_error(caplog):
    async def end_driver():
        others = set(psutil.Process().children())
        driver = Driver()
        await driver.playwright()
        (process,) = set(psutil.Process().children()) - others
        process.kill()
        assert await driver.is_dead()
        await driver.stop()

    in_thread(lambda: asyncio.run(end_driver()))
    gc.collect()
    assert "from the driver" not in caplog.text
