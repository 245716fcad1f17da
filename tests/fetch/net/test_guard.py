"""The guard against private addresses."""

import pytest

from crawler.fetch.net.guard import is_private
from tests.support.crawls import crawl
from tests.support.members import stored_bytes
from tests.support.server import links, png, redirect, script

each_render_mode = pytest.mark.parametrize("render", [pytest.param("browser", marks=pytest.mark.browser), "http"])


@each_render_mode
def test_pages_cannot_lead_a_guarded_crawl_to_private_addresses(serve, tmp_path, monkeypatch, render):
    # A guarded crawl uses the system's proxy, and this test must reach only its own servers.
    monkeypatch.setattr("crawler.fetch.net.proxies.getproxies", dict)
    inner = serve({"*": png()})
    inner_by_name = inner.url.replace("127.0.0.1", "localhost")
    (secret := tmp_path / "secret.txt").write_text("on-" + "disk")
    body = f"<img src={inner.url}a><img src=/hop><iframe src={inner_by_name}></iframe><iframe src={secret.as_uri()}></iframe>"
    site = serve({
        "/": script(f"fetch('{inner.url}'); new WebSocket('{inner.url}')", body + links("/hop", "/file", secret.as_uri())),
        "/hop": redirect(inner.url), "/file": redirect(secret.as_uri()),
    })  # fmt: skip
    result = crawl(site, tmp_path / "out", render=render, scope={"allow_private": False})
    assert result.saved == {"/"} and not inner.log and b"on-disk" not in stored_bytes(tmp_path / "out")
    assert (
        result.pages["/hop"].error.startswith("private address") and "private address" in result.pages["/"].warnings[0]
    )


@pytest.mark.parametrize("address", ["127.0.0.9", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "::", "fe80::1%eth0", "fc00::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::", "224.0.0.1"])  # fmt: skip
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_public_addresses(address):
    assert not is_private(address)
