"""All that is needed to reach a config's site, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from crawler import urls
from crawler.config import Config
from crawler.fetch import FetchRequest
from crawler.fetch.auth.session import Session
from crawler.fetch.auto import AutoFetcher
from crawler.fetch.browser.browser_fetcher import BrowserFetcher
from crawler.fetch.http.client import HttpClient
from crawler.fetch.http.http_fetcher import HttpFetcher
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.network import Network
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.model import Fetched


@dataclass(frozen=True)
class Fetchers:
    """No browser starts until a page needs one."""

    render: str
    scope: Scope
    network: Network
    client: HttpClient
    robots: Robots
    browser: BrowserFetcher
    http: HttpFetcher
    auto: AutoFetcher

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, seed_sites: set[str]) -> AsyncIterator["Fetchers"]:
        scope, login = Scope(config, seed_sites), config.login
        named = scope.sites | ({*login.hosts, *([urls.site(login.url)] if login.url else [])} if login else set())
        session = Session(config, scope.covers, named)
        guard = await PrivateAddressGuard.if_needed(config.scope.allow_private, seed_sites, named)
        async with AsyncExitStack() as stack:
            network = await stack.enter_async_context(Network.open(config, session, guard))
            stack.push_async_callback((client := HttpClient(config, network)).close)
            stack.callback((robots := Robots(client, config.politeness.robot_name)).close)
            stack.callback((http := HttpFetcher(config, network, client)).close)
            stack.push_async_callback((browser := BrowserFetcher(config, network)).close)
            stack.callback((auto := AutoFetcher(config, browser.fetch, http.fetch, browser.change_route)).close)
            yield cls(config.render, scope, network, client, robots, browser, http, auto)

    async def fetch(self, request: FetchRequest) -> Fetched:
        ways = {"browser": self.browser.fetch, "auto": self.auto.fetch, "http": self.http.fetch}
        return await ways[self.render](request)
