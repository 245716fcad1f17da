"""A signed-in crawl leaves the site unchanged, and keeps its secrets out of the archive without losing a page."""

import pytest

from crawler.fetch.auth.redactor import CONTENT_CHANGED
from crawler.fetch.browser.write_guard import WriteGuard
from crawler.urls import reasons
from tests.support.crawls import both_renderers, crawl
from tests.support.members import stored_bytes
from tests.support.server import computed, links, redirect, text

pytestmark = pytest.mark.slow
NAMED, IN_FORM, REPEATED, KEY = "9f2a61c0de", "5be1c07a99d3f4e2", "Zx81Qw77Lp02Ab3k", "k3y-81f0a7c2d9"
SIGNED_IN = {"headers": {"X-Api-Key": KEY}}


def anchors(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


@both_renderers
def test_links_that_could_change_the_site_are_refused(serve, tmp_path, render):
    actions = [f"/c?do=spam&c=4&_nonce={NAMED}", f"/pin?c=4&k={IN_FORM}", f"/up?c=4&h={REPEATED}"]
    actions += [f"/down?c=4&h={REPEATED}", "/posts/4/edit", "/admin/users"]
    reads = ["/item?id=507f1f77bcf86cd799439011", "/a.txt?token=77ab01ce93f2", "/download/7", "/hop", "/later"]
    site = serve(
        {
            "/": f"<input type=hidden name=k value={IN_FORM}>{anchors(*actions, *reads)}",
            "/a.txt": text("signed"),
            "/download/7": redirect("/s/7?token=01ce93f277ab"),
            "/s/7": text("signed too"),
            "/hop": redirect(f"/c?do=spam&c=5&_nonce={NAMED}"),
            # Only the front page has shown that this value is a token.
            "/later": anchors(f"/star?k={IN_FORM}"),
            "*": "page",
        }
    )
    result = crawl(site, tmp_path, render=render, **SIGNED_IN)
    assert {hit.path for hit in site.page_hits()} == {"/", *reads, "/s/7?token=01ce93f277ab"}
    assert len(result.saved) == 5
    assert "6 with an anti-forgery token, 1 to editors, 1 to admin areas" in " ".join(result.summary.notices)
    stored = stored_bytes(tmp_path)
    assert not [token for token in (NAMED, IN_FORM, REPEATED) if token.encode() in stored]


def test_a_seed_opens_its_admin_area_and_only_allow_destructive_opens_token_links(serve, tmp_path):
    action = f"/admin/spam?c=4&csrf={NAMED}"
    site = serve({"/admin/": anchors("/admin/users", action), "*": "page"})
    config = {"seeds": [f"{site.url}admin/"], "render": "http", **SIGNED_IN}
    assert crawl(site, tmp_path / "a", **config).saved == {"/admin/", "/admin/users"}
    assert not site.hits(action)
    assert action in crawl(site, tmp_path / "b", scope={"allow_destructive": True}, **config).saved


@both_renderers
def test_a_link_with_a_secret_is_requested_whole_and_stored_masked(serve, tmp_path, render):
    site = serve({"/": anchors(f"/feed?k={KEY}", "/echo?q=redacted"), f"/feed?k={KEY}": "feed", "/echo": "echo"})
    result = crawl(site, tmp_path, render=render, **SIGNED_IN)
    assert result.saved == {"/", "/feed?k=redacted", "/echo?q=redacted"} and site.hits("/echo?q=redacted")
    assert result.pages["/"].warnings == [CONTENT_CHANGED]
    assert KEY.encode() not in stored_bytes(tmp_path)


def test_a_later_run_says_that_it_lacks_a_links_secret(serve, tmp_path):
    site = serve({"/": anchors(f"/feed?k={KEY}"), "*": "page"})
    crawl(site, tmp_path, render="http", scope={"max_pages": 1}, **SIGNED_IN)
    assert crawl(site, tmp_path, render="http", **SIGNED_IN).pages["/feed?k=redacted"].error == reasons.SECRET
    assert "/feed?k=redacted" in crawl(site, tmp_path, render="http", refresh=True, **SIGNED_IN).saved


def test_a_password_that_is_an_ordinary_word_changes_no_link_or_text(serve, tmp_path):
    site = serve({"/": f"<h1>Ask the admin</h1>{links('/admin/users')}", "*": "<h1>Password: admin</h1>"})
    login = {"basic": {"username": "ann", "password": "admin"}, "session": tmp_path / "s.json"}
    config = {"scope": {"include": "/admin/**"}, "rules": {"name": "r", "fields": {"h": "h1"}}}
    result = crawl(site, tmp_path / "out", render="http", login=login, **config)
    assert result.fields("h") == ["Ask the admin", "Password: redacted"]
    assert [result.pages[path].warnings for path in ("/", "/admin/users")] == [[], [CONTENT_CHANGED]]


def test_a_password_that_is_also_in_the_seed_changes_no_link(serve, tmp_path):
    site = serve({"/tea-2024/": links("/tea-2024/a"), "*": "page"})
    login = {"basic": {"username": "ann", "password": "tea-2024"}, "session": tmp_path / "s.json"}
    result = crawl(site, tmp_path / "out", seeds=[f"{site.url}tea-2024/"], render="http", login=login)
    assert result.saved == {"/tea-2024/", "/tea-2024/a"}


@pytest.mark.browser
@pytest.mark.parametrize("needs_dashboard", [False, True])
def test_signing_in_opens_the_dashboard_only_if_the_session_needs_it(serve, tmp_path, needs_dashboard):
    site = serve(
        {
            "/login": "<form method=post action=/enter><button>Go</button></form>",
            "/enter": redirect("/admin/", Set_Cookie="other=1" if needs_dashboard else "member=1"),
            "/admin/": "<script>document.cookie = 'member=1; path=/'</script><p class=me>Dashboard",
            "/": computed(lambda request: "<p class=me>Ann" if "member" in request.cookies else "<p>Guest"),
        }
    )
    steps = [{"click": "button"}, {"wait_for": ".me"}]
    login = {"url": f"{site.url}login", "steps": steps, "check": ".me", "session": tmp_path / "s.json"}
    assert crawl(site, tmp_path / "out", render="http", login=login).saved == {"/"}
    assert bool(site.hits("/admin/")) == needs_dashboard


def test_a_hash_in_a_hidden_field_is_masked_unless_a_rule_reads_it(serve, tmp_path):
    form = f"<input type=hidden name=_guard value={NAMED}><input type=hidden name=digest value={IN_FORM}>"
    site = serve({"/": form + anchors("/next"), "/next": anchors(f"/show/{NAMED}"), "*": "page"})
    rule = {"name": "r", "match": "/", "fields": {"digest": {"css": "[name=digest]", "attr": "value"}}}
    result = crawl(site, tmp_path, render="http", rules=rule, **SIGNED_IN)
    assert result.fields("digest") == [IN_FORM] and f"/show/{NAMED}" in result.saved
    assert f"value={NAMED}".encode() not in stored_bytes(tmp_path)


@pytest.mark.parametrize(("action", "is_allowed"), [("promote", False), ("load_more", True)])
def test_a_click_sends_a_token_only_to_read(action, is_allowed):
    guard = WriteGuard(refuses_tokens=True)
    guard.is_active = True
    assert guard.allows("GET", f"http://site.test/ajax?action={action}&nonce={NAMED}", None, "XHR") == is_allowed
