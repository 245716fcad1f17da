"""The fetchers of a run and the network settings that they share, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from crawler import urls
from crawler.config import Config
from crawler.crawling.worker_settings import worker_pool_for
from crawler.fetch import FetchRequest
from crawler.fetch.auth.session import Session
from crawler.fetch.auto import AutoFetcher, RouteFetcher
from crawler.fetch.browser.browser_fetcher import BrowserFetcher
from crawler.fetch.browser.downloader import BrowserDownloader
from crawler.fetch.http.client import Downloader, HttpClient
from crawler.fetch.http.http_fetcher import HttpFetcher
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.network import Network
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.model import Fetched
from crawler.workers.worker_pool import WorkerPool


@dataclass(frozen=True)
class Fetchers:
    """Opening these is cheap, because no browser or worker process starts until one is needed."""

    render: str
    scope: Scope
    network: Network
    # Gets robots.txt and sitemaps by the same network stack as the pages.
    downloader: Downloader
    robots: Robots
    browser: BrowserFetcher
    http: HttpFetcher
    auto: AutoFetcher
    workers: WorkerPool

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, seed_sites: set[str]) -> AsyncIterator["Fetchers"]:
        scope = Scope(config, seed_sites)
        named_sites = set(scope.sites)
        if config.login:
            named_sites.update(config.login.hosts)
            if config.login.url:
                named_sites.add(urls.site(config.login.url))
        session = Session(config, scope.covers, named_sites)
        guard = await PrivateAddressGuard.if_needed(config.scope.allow_private, seed_sites, named_sites)
        async with AsyncExitStack() as stack:
            workers = stack.enter_context(worker_pool_for(config, beside_browser=config.render != "http"))
            network = await stack.enter_async_context(Network.open(config, session, guard))
            client = HttpClient(config, network)
            stack.push_async_callback(client.close)
            http = HttpFetcher(config, network, client, workers)
            stack.callback(http.close)
            browser = BrowserFetcher(config, network)
            stack.push_async_callback(browser.close)
            downloader = client if config.render == "http" else BrowserDownloader(config, network, browser.pool)
            robots = Robots(downloader, config.politeness.robot_name)
            stack.callback(robots.close)
            auto = AutoFetcher(config, browser.fetch, http.fetch, RouteFetcher(browser, http).fetch)
            stack.callback(auto.close)
            yield cls(config.render, scope, network, downloader, robots, browser, http, auto, workers)

    async def fetch(self, request: FetchRequest) -> Fetched:
        """Fetch with the fetcher that the config's `render` names."""
        by_mode = {"browser": self.browser.fetch, "auto": self.auto.fetch, "http": self.http.fetch}
        return await by_mode[self.render](self.network.session.redactor.restore(request))

    def redact(self, text: str) -> str:
        """Remove passwords and session tokens from a message."""
        return self.network.session.redactor.redact(text)
