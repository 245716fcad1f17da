"""Which URLs are the same page."""

from crawler.urls.identity import Identity


def test_tracking_parameters_sessions_and_anchors_are_removed():
    url = f"http://example.com/a;jsessionid=1?UTM_source=x&id=7&sid={'f' * 32}#top"
    assert Identity(version=1).clean(url) == "http://example.com/a?id=7"
    assert Identity().clean(url) == f"http://example.com/a?id=7&sid={'f' * 32}"
    assert Identity().clean("http://example.com/a?sid=redacted&gad_source=1&mtm_kwd=x") == "http://example.com/a"


def test_a_short_session_parameter_and_a_hash_route_are_kept():
    assert Identity().clean("http://example.com/?sid=12#/talks#top") == "http://example.com/?sid=12#/talks"


def test_keep_wins_over_drop():
    identity = Identity(drop=["s*"], keep=["size", "utm_id"])
    assert identity.clean("http://example.com/?sort=a&size=9&utm_id=1") == "http://example.com/?size=9&utm_id=1"


def test_the_scheme_and_www_matter_only_without_merge_www():
    urls = ["http://www.example.com/%61", "https://example.com/a"]
    assert len(set(map(Identity().key, urls))) == 1
    assert len(set(map(Identity(merge_www=False).key, urls))) == 2
