"""What one run has learnt about timers reaches the next run, and expires."""

from crawler.fetch.browser.readiness_stats import ReadinessStats
from crawler.fetch.browser.site_histories import SiteHistories

DAY = 24 * 3600


def run_on(day, stored=None):
    histories = SiteHistories(clock=lambda: day * DAY)
    histories.load(stored)
    return histories


def page(histories, url="/", site="tea.test"):
    return ReadinessStats(histories.of(site), url)


def learnt(*urls, path="/beat"):
    histories = run_on(0)
    for url in urls:
        page(histories, url).record_endless_sources([("clock", path, 2, False)])
        page(histories, url).record_timer_requests([("counter", False)])
    return histories.to_store(lambda text: text.replace("secret", "*"))


def test_a_verdict_holds_for_its_own_site_in_the_next_run():
    histories = run_on(1, learnt("/a", "/b"))
    assert page(histories).endless_sources() == {"clock": {"usefulRuns": 2, "requestPath": "/beat"}}
    assert page(histories).sources_with_empty_requests() == ["counter"]
    assert page(histories, site="other.test").endless_sources() == {}


def test_what_one_page_saw_is_not_stored():
    assert learnt("/a") == []


def test_using_a_verdict_does_not_renew_it():
    histories = run_on(6, learnt("/a", "/b"))
    assert page(histories).endless_sources()
    assert page(run_on(8, histories.to_store(str))).endless_sources() == {}


def test_one_page_with_content_ends_a_verdict():
    histories = run_on(1, learnt("/a", "/b"))
    page(histories).record_timer_requests([("counter", True)])
    assert page(histories).sources_with_empty_requests() == []
    assert page(run_on(2, histories.to_store(str))).sources_with_empty_requests() == []


def test_a_secret_is_not_stored():
    assert [verdict["source"] for verdict in learnt("/a", "/b", path="/secret")] == ["counter"]
