"""The network settings that the browser and the HTTP client share: session, user agent, proxy and address guard."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version

from playwright.async_api import ProxySettings

from crawler.config import Config
from crawler.config.schema import PRODUCT
from crawler.fetch.auth.session import Session
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.proxies import Proxy, checked_proxy, system_proxy
from crawler.fetch.net.socks_relay import open_relay


@dataclass(frozen=True)
class Network:
    """How the requests of one run reach their sites."""

    session: Session
    guard: PrivateAddressGuard | None
    proxy: Proxy | None
    # The URL of the SOCKS relay that applies the guard to the browser. There is none with a proxy or over CDP.
    relay: str | None
    custom_user_agent: str | None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, config: Config, session: Session, guard: PrivateAddressGuard | None
    ) -> AsyncIterator["Network"]:
        # The system's proxy is used only for public sites. A crawl has a guard exactly when its sites count as public.
        proxy = checked_proxy(config) or (system_proxy() if guard else None)
        async with AsyncExitStack() as stack:
            relay = None
            if guard and not proxy and not config.browser.cdp_url:
                relay = await stack.enter_async_context(open_relay(guard))
            yield cls(session, guard, proxy, relay, config.politeness.user_agent)

    @property
    def browser_proxy(self) -> ProxySettings | None:
        if self.proxy:
            return self.proxy.for_browser
        # `<-loopback>` makes Chromium use the relay for loopback addresses too.
        return {"server": self.relay, "bypass": "<-loopback>"} if self.relay else None

    @property
    def checks_every_request(self) -> bool:
        """Whether every request of the browser must be intercepted, and not only those for documents."""
        return self.session.has_headers or (self.guard is not None and self.relay is None)

    def user_agent(self, browser_default: str = "Mozilla/5.0") -> str:
        return self.custom_user_agent or f"{browser_default} {PRODUCT}/{version(PRODUCT)}"
