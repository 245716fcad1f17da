"""Signed-in crawls, and where credentials and requests may go."""

import base64
import json
import secrets
import stat
import subprocess

import aiohttp
import pytest
import zstandard
from aiohttp import web

from crawler.fetch.net.guard import is_private
from tests.support.crawls import COMMAND, command, crawl, settings
from tests.support.server import links, png, redirect, reply, script

both_ways = pytest.mark.parametrize("render", ["browser", "http"])
PASSWORD = "c0rrect&horse"
FORM = "<form method=post action=/login><input name=user><input name=password type=password><button>Go</button></form>"
STEPS = [
    {"fill": "[name=user]", "value": "ann"},
    {"fill": "[name=password]", "value": "${SITE_PASSWORD}"},
    {"click": "button"},
]


class Members:
    """Signed out, a page shows a teaser and no error. A session lasts for `lifetime` pages."""

    def __init__(self, serve, lifetime=1000, form=FORM):
        self.sessions, self.lifetime, self.form = {}, lifetime, form
        self.site = serve({"*": self.page, "/login": self.login})

    def new_session(self):
        self.sessions[token := secrets.token_hex(16)] = self.lifetime
        return token

    async def login(self, request):
        if (await request.post()).get("password") != PASSWORD:
            return await reply(self.form)(request)
        return await redirect("/", Set_Cookie=f"sid={self.new_session()}; HttpOnly")(request)

    async def page(self, request):
        token = request.cookies.get("sid")
        if self.sessions.get(token, 0) <= 0:
            return await reply("<h1>teaser</h1>")(request)
        self.sessions[token] -= request.path != "/"
        bar = (
            '<a class=logout href="/bye">退出</a>' + links("/item/delete?id=1")
            if request.path[-1] not in "13579"
            else ""
        )
        return await reply(f"<h1>member</h1>{bar}{links(*(f'/p{n}' for n in range(10)))}<p>{token} {PASSWORD}")(request)

    def config(self, folder, **login):
        login = {"url": f"{self.site.url}login", "check": "a.logout", "session": folder / "s.json", **login}
        return {"login": login, "rules": {"name": "r", "fields": {"who": "h1"}}}


def everything_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(
        zstandard.decompress(path.read_bytes()) if path.suffix == ".zst" else path.read_bytes() for path in files
    )


@both_ways
def test_a_lapsed_session_is_renewed_and_its_pages_redone(serve, tmp_path, monkeypatch, render):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    members = Members(serve, lifetime=7)
    config = members.config(tmp_path, steps=STEPS)
    result = crawl(members.site, tmp_path / "out", render=render, politeness={"per_host": 2}, **config)
    assert result.fields("who") == ["member"] * 11 and len(members.sessions) > 1
    assert not [hit for hit in members.site.log if hit.path.startswith(("/bye", "/item"))]
    stored = everything_in(tmp_path / "out")
    assert not [secret for secret in ("c0rrect", *members.sessions, "/login") if secret.encode() in stored]
    assert stat.S_IMODE((tmp_path / "s.json").stat().st_mode) == 0o600


def test_a_wrong_password_stops_the_crawl(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", "wrong")
    members = Members(serve)
    result = crawl(members.site, tmp_path / "out", browser={"timeout": 2}, **members.config(tmp_path, steps=STEPS))
    assert result.summary.state == "stopped" and "check the password" in result.summary.reason and not result.saved


def test_without_a_script_the_crawl_stops_and_resumes_with_new_cookies(serve, tmp_path):
    members, jar, config = Members(serve, lifetime=4), tmp_path / "cookies.txt", tmp_path / "site.yaml"
    config.write_text(
        json.dumps(settings(members.site, **members.config(tmp_path, cookies="cookies.txt")), default=str)
    )
    for lifetime, code in ((4, 3), (100, 0)):
        members.lifetime = lifetime
        jar.write_text(f"\ufeff# Netscape\r\n#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\t{members.new_session()}\r\n")
        assert command("run", config, "--out", tmp_path / "out").returncode == code
    assert [json.loads(line)["who"] for line in command("export", tmp_path / "out", "records").stdout.splitlines()] == [
        "member"
    ] * 11


def test_signing_in_by_hand_keeps_the_session(serve, tmp_path, display):
    typist = script(
        f"setTimeout(() => {{ document.forms[0].password.value = '{PASSWORD}'; document.forms[0].submit() }}, 500)",
        FORM,
    )
    members, config = Members(serve, form=typist), tmp_path / "site.yaml"
    config.write_text(json.dumps(settings(members.site, **members.config(tmp_path)), default=str))
    assert subprocess.run([*COMMAND, "login", config], timeout=90).returncode == 0
    assert set(crawl(members.site, tmp_path / "out", **members.config(tmp_path)).fields("who")) == {"member"}


@both_ways
def test_credentials_go_only_to_trusted_hosts(serve, tmp_path, monkeypatch, render):
    monkeypatch.setenv("API_KEY", "k-123456789")
    other, api = serve({"*": png()}), serve({"*": png()})
    site = serve(
        {"/": f"<img src={other.url}a><img src=/hop><img src={api.url}b>k-123456789", "/hop": redirect(other.url)}
    )
    login = {"basic": {"username": "ann", "password": PASSWORD}, "hosts": api.origin, "session": tmp_path / "s.json"}
    crawl(site, tmp_path / "out", render=render, headers={"X-Key": "${API_KEY}"}, login=login)
    basic = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    assert {(hit.headers["X-Key"], hit.headers["Authorization"]) for hit in (*lower(site), *lower(api))} == {
        ("k-123456789", f"Basic {basic}")
    }
    assert len(other.log) == 2 and not any(
        "X-Key" in hit.headers or "Authorization" in hit.headers for hit in lower(other)
    )
    assert not [
        secret for secret in ("k-123456789", basic, PASSWORD) if secret.encode() in everything_in(tmp_path / "out")
    ]


def lower(site):
    for hit in site.log:
        hit.headers = {name.title(): value for name, value in hit.headers.items()}
    return site.log


@both_ways
def test_a_proxy_carries_everything(serve, tmp_path, render):
    site = serve({"/": "<img src=/g.png>", "/g.png": png()})

    async def forward(request):
        if request.headers.get("Proxy-Authorization") != f"Basic {base64.b64encode(b'ann:p@ss1234').decode()}":
            return web.Response(status=407, headers={"Proxy-Authenticate": 'Basic realm="x"'})
        async with aiohttp.request("GET", site.origin + request.url.path, headers={"Via": "proxy"}) as answer:
            return web.Response(body=await answer.read(), status=answer.status, content_type=answer.content_type)

    proxy = serve({"*": forward})
    result = crawl(site, tmp_path, render=render, proxy=f"http://ann:p%40ss1234@127.0.0.1:{proxy.port}")
    assert result.saved == {"/"} and {hit.path: hit.headers.get("Via") for hit in site.log} == dict.fromkeys(
        ("/robots.txt", "/", "/g.png"), "proxy"
    )


@both_ways
def test_pages_cannot_steer_a_guarded_crawl_to_private_addresses(serve, tmp_path, render):
    inner = serve({"*": png()})
    named = inner.url.replace("127.0.0.1", "localhost")
    (secret := tmp_path / "secret.txt").write_text("on-" + "disk")
    body = f"<img src={inner.url}a><img src=/hop><iframe src={named}></iframe><iframe src={secret.as_uri()}></iframe>"
    site = serve({
        "/": script(f"fetch('{inner.url}'); new WebSocket('{inner.url}')", body + links("/hop", "/file", secret.as_uri())),
        "/hop": redirect(inner.url), "/file": redirect(secret.as_uri()),
    })  # fmt: skip
    result = crawl(site, tmp_path / "out", render=render, scope={"allow_private": False})
    assert result.saved == {"/"} and not inner.log and b"on-disk" not in everything_in(tmp_path / "out")
    assert (
        result.pages["/hop"].error.startswith("private address") and "private address" in result.pages["/"].warnings[0]
    )


@pytest.mark.parametrize("address", ["127.0.0.9", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "::", "fe80::1%eth0", "fc00::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::", "224.0.0.1"])  # fmt: skip
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_public_addresses(address):
    assert not is_private(address)
