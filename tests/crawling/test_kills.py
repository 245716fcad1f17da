"""A crawl that is killed at random moments gives the same archive as one that is not."""

import random

import pytest

from benchmarks.kills import kill_and_resume


@pytest.mark.browser
def test_kills_at_random_moments(tmp_path):
    report = kill_and_resume(tmp_path, kills=4, pages=32, rng=random.Random(1))
    assert report["kills"] == 4 and report["faults"] == []
