"""Crawl4AI as every benchmark runs it: on the same browser as ours, with no cache and no log."""

import os
from typing import Any

# Without this, LiteLLM, which Crawl4AI uses, downloads a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig
from crawl4ai.browser_manager import BrowserManager


def new_crawler(browser_path: str) -> AsyncWebCrawler:
    # Crawl4AI has no setting for the browser's path.
    launch_args = BrowserManager._build_browser_args
    BrowserManager._build_browser_args = lambda self: launch_args(self) | {"executable_path": browser_path}
    return AsyncWebCrawler(config=BrowserConfig(verbose=False))


def run_config(**options: Any) -> CrawlerRunConfig:
    return CrawlerRunConfig(cache_mode=CacheMode.BYPASS, verbose=False, **options)
