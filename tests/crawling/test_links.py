"""Which URLs a crawl finds, and which of them count as the same page."""

import pytest

from tests.support.crawls import both_renderers, crawl
from tests.support.server import links, png, redirect, reply, script


@pytest.mark.slow
@both_renderers
def test_links_are_resolved_as_a_browser_does(serve, tmp_path, render):
    site = serve({
        "/": '<base href="/app/"><map><area href="area"></map><svg><a xlink:href="svg"/></svg><link rel=next href=next>'
             + links(" a\n ", "a#part", "a?utm_source=x", "%61", "b?z=1&amp;a=%2f", "../gbk", "mailto:a@b.c", "http://[", "../frame"),
        "/gbk": reply('<a href="电?q=脑">x</a>'.encode("gbk"), "text/html; charset=gbk"),
        "/frame": '<iframe src="/in/frame"></iframe><iframe src=""></iframe>', "/in/frame": links("deep"), "*": "leaf",
    })  # fmt: skip
    result = crawl(site, tmp_path, render=render)
    inner = {f"/app/{name}" for name in ("area", "svg", "next", "a", "b?z=1&a=%2f")}
    assert result.saved == {"/", "/gbk", "/%E7%94%B5?q=%C4%D4", "/frame", "/in/deep"} | inner
    assert site.hits("/app/b?z=1&a=%2f") and len(site.hits("/frame")) == 1
    assert [(link["followed"], link["reason"]) for link in result.links if "mailto" in link["target"]] == [
        (False, "not http or https")
    ]


@both_renderers
def test_urls_that_browsers_escape_in_their_own_way(serve, tmp_path, render):
    unusual = ["/a|b^c", "/x[1]`{y}?q=a|b^'c'`", "/%41%zz~", "/q?"]
    site = serve(
        {
            "/": links(*unusual),
            "*": "<img src='/i|1^.png'>",
            "/i%7C1%5E.png": png(),
            "/i|1%5E.png": png(),
            "/i|1^.png": png(),
        }
    )
    site.files["/"] += links(f"http://ann:pw@127.0.0.1:{site.port}/in")
    result = crawl(site, tmp_path, render=render)
    assert len(result.pages) == len(result.saved) == 6
    assert all("assets/" in result.html(path) for path in result.saved - {"/"})


@pytest.mark.browser
def test_replace_state_changes_no_identity_and_heading_ids_are_anchors(serve, tmp_path):
    body = f"<h2 id=setup>Setup</h2>{links('#/guide', '#/guide?id=setup', '#/item?id=7')}"
    site = serve({"/": script("if (!location.hash) history.replaceState(0, '', '/#/guide')", body)})
    result = crawl(site, tmp_path, scope={"max_depth": 1})
    assert result.saved == {"/", "/#/guide", "/#/item?id=7"}


@pytest.mark.browser
def test_www_is_the_same_site_and_another_host_is_not(serve, tmp_path):
    other = serve({"*": "other"})
    site = serve({"/away": redirect(other.url), "/a": "a"})
    bare, www = f"http://shop.localhost:{site.port}/", f"http://www.shop.localhost:{site.port}/"

    async def home(request):
        if "www" not in request.host:
            return await redirect(www)(request)
        return await reply(links(f"{bare}a", f"{www}a", f"http://m.shop.localhost:{site.port}/a"))(request)

    site.files["/"] = home
    result = crawl(site, tmp_path / "a", seeds=[bare, f"{bare}away"], politeness={"robots": False})
    assert result.saved == {bare, f"{bare}a"} and not other.log
    assert "on another host" in result.summary.notices[0]
    wider = crawl(site, tmp_path / "b", seeds=[bare], scope={"subdomains": True}, politeness={"robots": False})
    assert len(wider.saved) == 3
