"""A static host answers 404 for an application's deep links. Their routes are saved, and real 404s stay."""

from contextlib import ExitStack

import pytest

from tests.support.crawls import Result, crawl
from tests.support.server import Site, links, reply, script

pytestmark = pytest.mark.browser

# A missing page shows words that the crawler does not know.
DRAW = "say({'/': 'Home', '/guide': 'Brewing guide', '/指南': '泡茶指南'}[decodeURI(location.pathname)] ?? 'Hups')"
RESTORE = "if (sessionStorage.route) history.replaceState(null, '', sessionStorage.route)"
APP = script(f"{RESTORE}; {DRAW}", f"<p id=out></p>{links('/guide', '/指南', '/missing')}")
CHINESE_PATH = "/%E6%8C%87%E5%8D%97"
FALLBACK_PAGES = {
    "application": APP,
    "bounce": "<script>sessionStorage.route = location.href</script><meta http-equiv=refresh content='0;url=/'>",
}


def static_host(fallback_page):
    return {"/": APP, "*": reply(fallback_page, status=404)}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """The probe needs a tab, and this crawl has only one."""
    folder = tmp_path_factory.mktemp("deep")
    with ExitStack() as stack:
        sites = {name: stack.enter_context(Site(static_host(page))) for name, page in FALLBACK_PAGES.items()}
        seeds = [site.url for site in sites.values()]
        crawl(sites["bounce"], folder, seeds=seeds, browser={"tabs": 1})
    return {name: (site, Result(folder, site.origin)) for name, site in sites.items()}


@pytest.mark.parametrize("name", FALLBACK_PAGES)
def test_routes_are_saved_under_their_own_urls_and_a_missing_page_fails(crawled, name):
    site, result = crawled[name]
    assert ">Home<" in result.html("/")
    assert ">Brewing guide<" in result.html("/guide") and ">泡茶指南<" in result.html(CHINESE_PATH)
    assert result.pages["/guide"].status == 404 and "answered 404" in result.pages["/guide"].warnings[0]
    assert (result.pages["/missing"].outcome, result.pages["/missing"].error) == ("failed", "HTTP 404 Not Found")
    assert len(site.hits("/snapshot-crawler-probe")) == 1


def test_render_auto_saves_routes_and_a_refresh_visits_them_without_a_link(serve, tmp_path):
    site = serve(static_host(APP))
    routes = {"/", "/guide", CHINESE_PATH}
    assert crawl(site, tmp_path, render="auto").saved == routes
    site.files["/"] = "No links"
    assert crawl(site, tmp_path, render="auto", refresh=True).saved == routes
