"""Crawls that sign in, and the hosts that may get their credentials."""

import base64
import json
import os
import stat

import pytest

from tests.support.crawls import crawl, exported, run_cli, settings
from tests.support.members import FORM, LOGIN_STEPS, PASSWORD, MembersSite, stored_bytes
from tests.support.server import png, redirect, script

each_render_mode = pytest.mark.parametrize("render", [pytest.param("browser", marks=pytest.mark.browser), "http"])


# Login steps run in the browser in both modes.
@pytest.mark.browser
@pytest.mark.parametrize("render", ["browser", "http"])
def test_an_expired_session_is_renewed_and_its_pages_are_fetched_again(serve, tmp_path, monkeypatch, render):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    members = MembersSite(serve, lifetime=7)
    config = members.config(tmp_path, steps=LOGIN_STEPS)
    result = crawl(members.site, tmp_path / "out", render=render, politeness={"per_host": 2}, **config)
    assert result.fields("who") == ["member"] * 11 and len(members.sessions) > 1
    assert not [hit for hit in members.site.log if hit.path.startswith(("/bye", "/item"))]
    stored = stored_bytes(tmp_path / "out")
    assert not [secret for secret in ("c0rrect", *members.sessions, "/login") if secret.encode() in stored]
    if os.name == "posix":
        assert stat.S_IMODE((tmp_path / "s.json").stat().st_mode) == 0o600


@pytest.mark.browser
def test_a_wrong_password_stops_the_crawl(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", "wrong")
    members = MembersSite(serve)
    result = crawl(
        members.site,
        tmp_path / "out",
        render="http",
        browser={"timeout": 1.5},
        **members.config(tmp_path, steps=LOGIN_STEPS),
    )
    assert result.summary.state == "stopped" and "check the password" in result.summary.reason and not result.saved


@pytest.mark.slow
def test_without_login_steps_the_crawl_stops_and_resumes_with_new_cookies(serve, tmp_path):
    members, jar, config = MembersSite(serve), tmp_path / "cookies.txt", tmp_path / "site.yaml"
    values = settings(members.site, render="http", **members.config(tmp_path, cookies="cookies.txt"))
    config.write_text(json.dumps(values, default=str), encoding="utf-8")
    for lifetime, exit_code in ((4, 3), (100, 0)):
        members.lifetime = lifetime
        line = f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{members.new_session()}"
        jar.write_bytes(f"\ufeff# Netscape\r\n{line}\r\n".encode())
        assert run_cli("run", config, "--out", tmp_path / "out").returncode == exit_code
    assert [record["who"] for record in exported(tmp_path / "out", "records")] == ["member"] * 11


@pytest.mark.browser
def test_the_browser_sends_imported_cookies(serve, tmp_path):
    members, jar = MembersSite(serve), tmp_path / "cookies.txt"
    jar.write_text(f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{members.new_session()}", encoding="utf-8")
    result = crawl(members.site, tmp_path / "out", scope={"max_pages": 1}, **members.config(tmp_path, cookies=jar))
    assert result.fields("who") == ["member"]


@pytest.mark.browser
def test_signing_in_by_hand_keeps_the_session(serve, tmp_path, display):
    self_submitting_form = script(
        f"setTimeout(() => {{ document.forms[0].password.value = '{PASSWORD}'; document.forms[0].submit() }}, 200)",
        FORM,
    )
    members, config = MembersSite(serve, form=self_submitting_form), tmp_path / "site.yaml"
    config.write_text(json.dumps(settings(members.site, **members.config(tmp_path)), default=str), encoding="utf-8")
    assert run_cli("login", config).returncode == 0
    result = crawl(members.site, tmp_path / "out", scope={"max_pages": 3}, **members.config(tmp_path))
    assert set(result.fields("who")) == {"member"}


@each_render_mode
def test_credentials_go_only_to_trusted_hosts(serve, tmp_path, monkeypatch, render):
    monkeypatch.setenv("API_KEY", "k-123456789")
    other, api = serve({"*": png()}), serve({"*": png()})
    site = serve(
        {"/": f"<img src={other.url}a><img src=/hop><img src={api.url}b>k-123456789", "/hop": redirect(other.url)}
    )
    login = {"basic": {"username": "ann", "password": PASSWORD}, "hosts": api.origin, "session": tmp_path / "s.json"}
    crawl(site, tmp_path / "out", render=render, headers={"X-Key": "${API_KEY}"}, login=login)
    basic = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    assert set(credentials_sent_to(site) + credentials_sent_to(api)) == {("k-123456789", f"Basic {basic}")}
    assert credentials_sent_to(other) == [(None, None)] * 2
    stored = stored_bytes(tmp_path / "out")
    assert not [secret for secret in ("k-123456789", basic, PASSWORD) if secret.encode() in stored]


def credentials_sent_to(site):
    """Returns the X-Key and Authorization headers of each request."""
    requests = [{name.lower(): value for name, value in hit.headers.items()} for hit in site.log]
    return [(headers.get("x-key"), headers.get("authorization")) for headers in requests]
