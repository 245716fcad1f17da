"""All that is needed to reach a config's site, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from crawler import urls
from crawler.config import Config
from crawler.fetch import Errand
from crawler.fetch.auto import AutoFetcher
from crawler.fetch.browser import BrowserFetcher
from crawler.fetch.client import Client
from crawler.fetch.guard import Guard
from crawler.fetch.network import Network
from crawler.fetch.plain import PlainFetcher
from crawler.fetch.session import Session
from crawler.frontier.robots import Robots
from crawler.frontier.scope import Scope
from crawler.model import Fetched


@dataclass(frozen=True)
class Outfit:
    """No browser starts until a page needs one."""

    scope: Scope
    network: Network
    client: Client
    robots: Robots
    browser: BrowserFetcher
    plain: PlainFetcher
    auto: AutoFetcher

    @classmethod
    @asynccontextmanager
    async def open(cls, config: Config, seed_sites: set[str]) -> AsyncIterator["Outfit"]:
        scope, login = Scope(config, seed_sites), config.login
        named = scope.sites | ({*login.hosts, *([urls.site(login.url)] if login.url else [])} if login else set())
        session = Session(config, scope.covers, named)
        guard = await Guard.if_needed(config.scope.allow_private, seed_sites, named)
        async with AsyncExitStack() as stack:
            network = await stack.enter_async_context(Network.open(config, session, guard))
            stack.push_async_callback((client := Client(network)).close)
            stack.callback((robots := Robots(client, config.politeness.robot_name)).close)
            stack.callback((plain := PlainFetcher(network, client)).close)
            stack.push_async_callback((browser := BrowserFetcher(network)).close)
            stack.callback((auto := AutoFetcher(config, browser.fetch, plain.fetch, browser.change_route)).close)
            yield cls(scope, network, client, robots, browser, plain, auto)

    async def fetch(self, errand: Errand) -> Fetched:
        ways = {"browser": self.browser.fetch, "auto": self.auto.fetch, "http": self.plain.fetch}
        return await ways[self.network.config.render](errand)
