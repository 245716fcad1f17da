"""Shorter readiness limits, for crawls in this process that would otherwise wait five seconds for a hung request.

A test asks for the fixture `short_readiness_limits`. A module-scoped fixture uses `with use_short_readiness_limits():`.
"""

from unittest import mock

import pytest

from crawler.fetch.browser import pool
from crawler.fetch.browser.readiness_limits import ReadinessLimits

# With limits much shorter than these, a page that is only slow on a busy machine would be taken for an endless one.
SHORT_LIMITS = ReadinessLimits(
    no_progress_timeout=2, max_growth_time=4, quick_response_time=0.4, max_timer_delay=1.6, min_script_timeout=2
)
# The delay, in milliseconds, of a timer that is too long to be waited for, but that fires before the crawler gives up.
LONG_TIMER_MS = 1800


def use_readiness_limits(limits):
    return mock.patch.object(pool, "DEFAULT_READINESS_LIMITS", limits)


def use_short_readiness_limits():
    return use_readiness_limits(SHORT_LIMITS)


@pytest.fixture
def short_readiness_limits():
    with use_short_readiness_limits():
        yield
