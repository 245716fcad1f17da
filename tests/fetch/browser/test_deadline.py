"""A visit's deadline."""

import time

from crawler.fetch.browser.deadline import Deadline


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
