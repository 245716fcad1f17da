"""One page at a time, with no archive."""

import asyncio
import json

import pytest

import crawler
from tests.support.crawls import in_thread, run_cli
from tests.support.members import LOGIN_STEPS, PASSWORD, MembersSite
from tests.support.server import in_turn, redirect, reply, script, text

HTTP = {"render": "http", "politeness": {"delay": 0, "retries": 0}}
PAGE = "<title>Tea</title><main><h1>龙井</h1><p>A <b>green</b> tea.</p><a href=/more>More</a></main>"


def test_the_command_prints_each_format_and_leaves_no_file(serve, tmp_path):
    site = serve({"/": redirect("/tea"), "/tea": PAGE})
    (tmp_path / "c.yaml").write_text("render: http\npoliteness: {delay: 0}\nrules: {name: tea, fields: {name: h1}}")

    def scrape(*options):
        return run_cli("scrape", site.url, "--config", "c.yaml", *options, cwd=tmp_path).stdout

    assert scrape().startswith("# 龙井\n\nA **green** tea.")
    assert "A green tea." in scrape("--format", "text") and "<b>green</b>" in scrape("--format", "html")
    page = json.loads(scrape("--format", "json"))
    assert (page["url"], page["title"], page["links"]) == (f"{site.url}tea", "Tea", [f"{site.url}more"])
    assert [record["name"] for record in page["records"]] == ["龙井"]
    assert [path.name for path in tmp_path.iterdir()] == ["c.yaml"] and not site.hits("/more")


def test_a_page_that_cannot_be_scraped_raises_with_the_cause(serve):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /private"), "/private": PAGE})
    with crawler.Scraper(HTTP) as scraper:
        for url, cause in ((f"{site.url}none", "404"), (f"{site.url}private", "robots.txt"), ("tea", "no scheme")):
            with pytest.raises(crawler.CrawlerError, match=cause):
                scraper.scrape(url)
    assert not site.hits("/private")
    with pytest.raises(crawler.CrawlerError, match="inside `with"):
        scraper.scrape(site.url)


def test_headers_go_only_to_the_hosts_of_the_configs_seeds(serve):
    own, other = serve({"/": PAGE}), serve({"/": PAGE})
    with crawler.Scraper({**HTTP, "seeds": own.url, "headers": {"X-Key": "a-long-secret"}}) as scraper:
        scraper.scrape(own.url), scraper.scrape(other.url)
    assert ["X-Key" in site.hits("/")[0].headers for site in (own, other)] == [True, False]


def test_the_blocking_form_works_inside_an_event_loop(serve):
    async def notebook_cell():
        return crawler.scrape(serve({"/": PAGE}).url, HTTP).title

    assert in_thread(asyncio.run, notebook_cell()) == "Tea"


@pytest.mark.browser
def test_a_warm_scraper_signs_in_once_and_fetches_everything_again(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    members = MembersSite(serve)
    site = members.site
    site.files["/price"] = in_turn(*(reply(price, "text/plain", Cache_Control="max-age=999") for price in ("17", "23")))
    site.files["/tea"] = script("fetch('/price').then(r => r.text()).then(price => out.textContent = price)")
    config = {**members.config(tmp_path, steps=LOGIN_STEPS), "politeness": {"delay": 0}}

    async def scrape_all():
        async with crawler.Scraper(config) as scraper:
            pages = await asyncio.gather(*(scraper.scrape_async(site.url + path) for path in ("", "p2", "p4")))
            return pages, [(await scraper.scrape_async(f"{site.url}tea")).text for _ in range(2)]

    pages, prices = in_thread(asyncio.run, scrape_all())
    assert [page.records[0]["who"] for page in pages] == ["member"] * 3 and len(members.sessions) == 1
    assert prices == ["17", "23"] and PASSWORD not in pages[0].text
