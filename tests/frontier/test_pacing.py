"""The pacing of one host, on a clock that the test moves."""

import pytest

from crawler.config.schema import Politeness
from crawler.errors import FetchError
from crawler.frontier.pacing import HostPacer

UNREACHABLE = FetchError("refused", retryable=True, unreachable=True)
TOO_MANY = FetchError("HTTP 429", retryable=True, status=429)


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


def fail(pacer, clock, error=UNREACHABLE, is_retry=False):
    """Fails a page that started after the previous failure."""
    clock.now += 1
    return pacer.back_off(error, clock.now, is_retry=is_retry)


def test_the_longer_of_the_configs_and_robots_delay_is_used(clock):
    pacer = HostPacer(Politeness(delay=0.5), clock)
    pacer.crawl_delay = 0.2
    assert pacer.delay == 0.5
    pacer.crawl_delay = 3
    assert pacer.delay == 3


def test_no_page_starts_while_all_slots_are_used_or_wanted(clock):
    pacer = HostPacer(Politeness(per_host=2, delay=0), clock)
    pacer.slots_in_use = 1
    assert pacer.ready_at() <= clock.now
    pacer.slots_wanted = 1
    assert pacer.ready_at() is None


@pytest.mark.parametrize(("delay", "may_start"), [(0, True), (1, False)])
def test_with_a_delay_only_one_page_waits_to_send_its_request(clock, delay, may_start):
    pacer = HostPacer(Politeness(per_host=4, delay=delay), clock)
    pacer.slots_in_use = pacer.pages_not_yet_requested = 1
    assert (pacer.ready_at() is not None) == may_start


def test_pauses_grow_up_to_a_limit_and_start_again_after_a_success(clock):
    pacer = HostPacer(Politeness(delay=0), clock)
    pauses = [fail(pacer, clock) for _ in range(10)]
    assert pauses[:3] == [1, 1.5, 2.25] and pauses[-1] == 20
    assert pacer.ready_at() == pytest.approx(clock.now + 20, abs=0.3)
    pacer.note_success(0.1)
    assert fail(pacer, clock) == 1


def test_pages_that_were_open_together_count_as_one_failure(clock):
    pacer = HostPacer(Politeness(), clock)
    started = clock.now
    clock.now += 1
    assert [pacer.back_off(UNREACHABLE, started, is_retry=False) for _ in range(5)] == [1] * 5


def test_a_host_that_keeps_failing_is_given_up(clock):
    pacer = HostPacer(Politeness(), clock)
    for _ in range(29):
        fail(pacer, clock)
    assert pacer.given_up is None
    fail(pacer, clock)
    assert (pacer.given_up, pacer.ready_at()) == ("refused", None)


@pytest.mark.parametrize(("retry_after", "given_up"), [(90, False), (7200, True)])
def test_retry_after_is_obeyed_up_to_an_hour(clock, retry_after, given_up):
    pacer = HostPacer(Politeness(), clock)
    assert (
        fail(pacer, clock, FetchError("HTTP 503", retryable=True, status=503, retry_after=retry_after)) == retry_after
    )
    assert bool(pacer.given_up) == given_up


def test_each_429_doubles_the_delay_and_successes_bring_it_back(clock):
    pacer = HostPacer(Politeness(delay=0), clock)
    delays = []
    for _ in range(8):
        fail(pacer, clock, TOO_MANY)
        delays.append(pacer.delay)
    assert delays == [0.25, 0.5, 1, 2, 4, 8, 10, 10]
    for _ in range(60):
        pacer.note_success(None)
    assert pacer.delay == 0


@pytest.mark.parametrize(("latencies", "delay"), [([0.1] * 5 + [2] * 3, 2), ([2] * 8, 0), ([0.1] * 5 + [2], 0)])
def test_only_a_host_that_has_become_slow_gets_a_longer_delay(clock, latencies, delay):
    pacer = HostPacer(Politeness(delay=0), clock)
    for latency in latencies:
        pacer.note_success(latency)
    assert pacer.delay == delay
