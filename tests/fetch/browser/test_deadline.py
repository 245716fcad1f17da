"""A visit's deadline."""

import asyncio
import time

from crawler.fetch.browser.deadline import Deadline
from tests.support.crawls import in_thread


def test_a_deadline_can_be_extended_and_restarted():
    deadline = Deadline(60)
    deadline.extend(-61)
    assert deadline.has_expired
    deadline.restart()
    assert not deadline.has_expired and deadline.seconds_left > 50


def test_a_paused_deadline_does_not_expire_and_gets_the_time_back():
    deadline = Deadline(0)
    with deadline.paused():
        time.sleep(0.1)
        assert not deadline.has_expired
        seconds_left_in_pause = deadline.seconds_left
    assert deadline.seconds_left > seconds_left_in_pause


def test_progress_and_pauses_keep_a_visit_from_being_overdue():
    async def scenario():
        deadline = Deadline(60)
        deadline.extend(-100)
        overdue = asyncio.create_task(deadline.wait_until_overdue(10))
        with deadline.paused():
            await asyncio.sleep(0.01)
        deadline.restart()
        await asyncio.sleep(0.15)
        assert not overdue.done()
        deadline.extend(-100)
        await deadline.wait_until_overdue(10)

    in_thread(asyncio.run, scenario())
