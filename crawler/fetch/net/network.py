"""The network settings that the browser and the HTTP client share: session, user agent, proxy and address guard."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from playwright.async_api import ProxySettings

from crawler.config import Config
from crawler.config.schema import PRODUCT
from crawler.config.values import expand
from crawler.errors import ConfigError
from crawler.fetch.auth.session import Session
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.socks_relay import open_relay


@dataclass(frozen=True)
class Network:
    """How the requests of one run reach their sites."""

    session: Session
    guard: PrivateAddressGuard | None
    proxy: str | None
    # The URL of the SOCKS relay that applies the guard to the browser. There is none if a proxy is used.
    relay: str | None
    custom_user_agent: str | None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, config: Config, session: Session, guard: PrivateAddressGuard | None
    ) -> AsyncIterator["Network"]:
        # The system's proxy is used only for public sites. A crawl has a guard exactly when its sites count as public.
        system_proxies = getproxies() if guard else {}
        proxy = checked_proxy(config) or system_proxies.get("https") or system_proxies.get("http")
        async with AsyncExitStack() as stack:
            relay = None
            if guard and not proxy:
                relay = await stack.enter_async_context(open_relay(guard))
            yield cls(session, guard, proxy, relay, config.politeness.user_agent)

    @property
    def browser_proxy(self) -> ProxySettings | None:
        if not self.proxy:
            # `<-loopback>` makes Chromium use the relay for loopback addresses too.
            return {"server": self.relay, "bypass": "<-loopback>"} if self.relay else None
        parts = urlsplit(self.proxy)
        server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if parts.username is None:
            return {"server": server}
        return {"server": server, "username": unquote(parts.username), "password": unquote(parts.password or "")}

    @property
    def checks_every_request(self) -> bool:
        """Whether every request of the browser must be intercepted, and not only those for documents."""
        return self.session.has_headers or (self.guard is not None and self.relay is None)

    def user_agent(self, browser_default: str = "Mozilla/5.0") -> str:
        return self.custom_user_agent or f"{browser_default} {PRODUCT}/{version(PRODUCT)}"


def checked_proxy(config: Config) -> str | None:
    """Return the config's proxy with its variables expanded. Raises ConfigError if it is not a proxy URL."""
    if not config.proxy:
        return None
    proxy = expand(config.proxy)
    without_ipv6 = re.sub(r"\[[\da-f:]+\]", "v6", proxy)
    if proxy and not re.fullmatch(r"https?://([^/]*@)?[^/@:]+(:\d{1,5})?/?", without_ipv6):
        raise ConfigError("proxy: write http://host:port, or http://user:password@host:port")
    return proxy
