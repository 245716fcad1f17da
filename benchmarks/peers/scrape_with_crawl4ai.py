"""Fetches each URL of the command line to Markdown, and prints the time at which each was done."""

import asyncio
import os
import sys
import time

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig
from crawl4ai.browser_manager import BrowserManager

# Crawl4AI has no setting for the browser's path.
launch_args = BrowserManager._build_browser_args
BrowserManager._build_browser_args = lambda self: launch_args(self) | {"executable_path": os.environ["CRAWLER_BROWSER"]}


async def main() -> None:
    config = CrawlerRunConfig(cache_mode=CacheMode.BYPASS, verbose=False)
    async with AsyncWebCrawler(config=BrowserConfig(verbose=False)) as crawler:
        for url in sys.argv[1:]:
            result = await crawler.arun(url, config=config)
            assert result.markdown, url
            print(time.time())


asyncio.run(main())
