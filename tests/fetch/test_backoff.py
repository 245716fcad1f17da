"""Back-off delays, and retries of requests that are not in the queue."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from crawler.errors import FetchError
from crawler.fetch import backoff
from tests.support.crawls import in_thread

BUSY = FetchError("busy", retryable=True)


@pytest.fixture
def sleep(monkeypatch):
    sleep = AsyncMock()
    monkeypatch.setattr(backoff, "asyncio", SimpleNamespace(sleep=sleep))
    return sleep


def retry(outcomes, retries):
    return in_thread(asyncio.run, backoff.with_retries(AsyncMock(side_effect=outcomes), retries))


def delays(sleep):
    return [call.args[0] for call in sleep.await_args_list]


def test_the_delay_grows_to_its_limit_and_never_overflows():
    policy = backoff.Backoff(0.5, 2.0, 3)
    assert [policy.delay(failures) for failures in (0, 1, 2, 3, 5000)] == [0.5, 1, 2, 3, 3]


def test_a_retryable_error_is_retried_after_growing_delays(sleep):
    assert retry([BUSY, BUSY, "body"], retries=3) == "body"
    assert delays(sleep) == [1, 2]


def test_retry_after_is_obeyed_up_to_a_minute(sleep):
    errors = [FetchError("busy", retryable=True, retry_after=seconds) for seconds in (7, 3600)]
    assert retry([*errors, "body"], retries=2) == "body"
    assert delays(sleep) == [7, 60]


@pytest.mark.parametrize(("error", "expected_delays"), [(BUSY, [1, 2]), (FetchError("gone"), [])])
def test_an_error_is_raised_if_it_is_permanent_or_retries_run_out(sleep, error, expected_delays):
    with pytest.raises(FetchError, match=str(error)):
        retry([error] * 3, retries=2)
    assert delays(sleep) == expected_delays
