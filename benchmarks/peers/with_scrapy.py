from collections.abc import AsyncIterator, Iterator
from urllib.parse import urljoin

import scrapy
from job import BROWSER, args, save
from scrapy.crawler import CrawlerProcess
from scrapy_playwright.page import PageMethod

ORIGIN = urljoin(args.seed, "/")


def request(url: str) -> scrapy.Request:
    waits = [PageMethod("wait_for_selector", args.wait)] if args.wait else []
    return scrapy.Request(url, meta={"playwright": not args.no_browser, "playwright_page_methods": waits})


class Site(scrapy.Spider):
    name = "site"

    async def start(self) -> AsyncIterator[scrapy.Request]:
        yield request(args.seed)

    def parse(self, response: scrapy.http.Response) -> Iterator[scrapy.Request]:
        if not hasattr(response, "text"):
            return
        save(response.request.url, response.url, response.text)
        for href in response.css("a::attr(href)").getall():
            if (url := response.urljoin(href)).startswith(ORIGIN):
                yield request(url)


process = CrawlerProcess(
    {
        "DOWNLOAD_HANDLERS": {}
        if args.no_browser
        else {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": BROWSER},
        "CONCURRENT_REQUESTS": args.tabs,
        "CONCURRENT_REQUESTS_PER_DOMAIN": args.tabs,
        "CLOSESPIDER_PAGECOUNT": args.pages,
        "DOWNLOAD_DELAY": 0,
        "RETRY_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
    }
)
process.crawl(Site)
process.start()
