"""What is learnt from pages about requests and timers that never end."""

import pytest

from crawler.fetch.browser.evidence import LIFETIME_SECONDS
from crawler.fetch.browser.readiness_stats import ReadinessStats, SiteHistory, endpoint_of, without_cache_busters

API = "http://example.com/api"


@pytest.fixture
def stats():
    return ReadinessStats()


@pytest.mark.parametrize("query", ["?t=1", "?_=1700000000000", "?random=0.1234567", "?callback=jsonp7"])
def test_cache_busters_are_removed(query):
    assert without_cache_busters(API + query) == API


def test_a_real_parameter_is_kept():
    assert without_cache_busters(f"{API}?page=2&t=5") == f"{API}?page=2"


def test_an_endpoint_has_no_ids_and_no_query():
    assert endpoint_of(f"{API}/items/17?full=1") == endpoint_of(f"{API}/items/42")
    assert endpoint_of(f"{API}/items/17") != endpoint_of(f"{API}/users/17")
    assert endpoint_of("blob:http://example.com/1") == "blob"


def test_one_hung_request_says_nothing_about_its_endpoint(stats):
    stats.record_hung(f"{API}?q=a")
    assert stats.never_responds(f"{API}?q=a")
    assert not stats.never_responds(f"{API}?q=b")


def test_two_hung_requests_mark_their_endpoint_until_it_responds(stats):
    stats.record_hung(f"{API}?q=a")
    stats.record_hung(f"{API}?q=b")
    assert stats.never_responds(f"{API}?q=c")
    stats.record_response(f"{API}?q=d")
    assert not stats.never_responds(f"{API}?q=c")
    assert stats.never_responds(f"{API}?q=a")


def test_an_endpoint_is_reliable_only_while_none_of_its_requests_hangs(stats):
    assert not stats.always_responds(API)
    stats.record_response(f"{API}?q=a")
    assert stats.always_responds(API)
    stats.record_hung(f"{API}?q=b")
    assert not stats.always_responds(API)
    stats.record_response(f"{API}?q=b")
    assert stats.always_responds(API) and not stats.never_responds(f"{API}?q=b")


def test_repeating_is_known_by_request_or_by_endpoint(stats):
    first, second = f"{API}?q=a", f"{API}?q=b"
    stats.record_repeating(first)
    assert stats.is_repeating(first, first) and not stats.is_repeating(second, second)
    stats.record_repeating(endpoint_of(API))
    assert stats.is_repeating(second, second)


def test_quick_responses_and_lasting_errors_apply_to_the_endpoint(stats):
    stats.record_quick_response(f"{API}/items/1")
    stats.record_failing(f"{API}/users/1")
    assert stats.has_responded_quickly(f"{API}/items/2") and not stats.has_responded_quickly(f"{API}/users/2")
    assert stats.keeps_failing(f"{API}/users/2") and not stats.keeps_failing(f"{API}/items/2")


VERDICTS = {
    "hung": (lambda stats: stats.record_hung(API), lambda stats: stats.never_responds(API)),
    "repeating": (lambda stats: stats.record_repeating(API), lambda stats: stats.is_repeating(API, API)),
    "failing": (lambda stats: stats.record_failing(API), lambda stats: stats.keeps_failing(API)),
    "blocked": (lambda stats: stats.block({API}), lambda stats: API in stats.blocked_urls),
    "endless": (
        lambda stats: stats.record_endless_sources([("clock", "", 0, False)]),
        lambda stats: "clock" in stats.endless_sources(),
    ),
}


@pytest.mark.parametrize(("record", "holds"), VERDICTS.values(), ids=VERDICTS)
def test_a_verdict_needs_two_pages_and_expires(record, holds):
    now = 0
    history = SiteHistory(lambda: now)
    first, second, third = (ReadinessStats(history, url) for url in "abc")
    record(first)
    record(first)
    assert holds(first) and not holds(third)
    record(second)
    assert holds(third)
    now += LIFETIME_SECONDS + 1
    assert not holds(third)
    record(first)
    assert not holds(third)


def test_an_endless_source_gets_the_most_runs_that_were_ever_useful(stats):
    stats.record_useful_runs([("timer", 4), ("finite timer", 2)])
    stats.record_endless_sources([("timer", "", 1, False), ("clock", "", 0, False)])
    assert {name: source["usefulRuns"] for name, source in stats.endless_sources().items()} == {"timer": 4, "clock": 0}


def test_a_polling_source_is_endless_for_one_path_until_it_is_for_a_second(stats):
    stats.record_endless_sources([("poll", "/a", 0, False)])
    assert stats.endless_sources()["poll"]["requestPath"] == "/a"
    stats.record_endless_sources([("poll", "/b", 0, False)])
    assert stats.endless_sources()["poll"]["requestPath"] == ""


def test_a_source_may_bring_content_if_it_did_before_or_never_did_anything():
    history = SiteHistory()
    sources = [("feed", "", 3, False), ("silent", "", 0, True), ("clock", "", 0, False)]
    ReadinessStats(history, "a").record_endless_sources(sources)
    assert [ReadinessStats(history, "b").may_bring_content(name) for name, *_ in sources] == [True, True, False]


@pytest.mark.slow
def test_the_oldest_sources_are_forgotten(stats):
    stats.record_endless_sources((f"timer {number}", "", 0, False) for number in range(5000))
    sources = stats.endless_sources()
    assert len(sources) == 2000
    assert "timer 4999" in sources and "timer 0" not in sources
