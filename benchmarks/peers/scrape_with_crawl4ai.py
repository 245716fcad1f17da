"""Fetches each URL of the command line to Markdown, and prints the time at which each was done."""

import asyncio
import os
import sys
import time

from crawl4ai_setup import new_crawler, run_config


async def main() -> None:
    config = run_config()
    async with new_crawler(os.environ["CRAWLER_BROWSER"]) as crawler:
        for url in sys.argv[1:]:
            result = await crawler.arun(url, config=config)
            assert result.markdown, url
            print(time.time())


asyncio.run(main())
