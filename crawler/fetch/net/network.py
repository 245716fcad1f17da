"""How the browser and the HTTP client reach sites: as whom, through what, and never to where."""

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


@dataclass(frozen=True)
class Network:
    session: Session
    guard: PrivateAddressGuard | None
    proxy: str | None
    relay: str | None
    custom_user_agent: str | None

    @classmethod
    @asynccontextmanager
    async def open(
        cls, config: Config, session: Session, guard: PrivateAddressGuard | None
    ) -> AsyncIterator["Network"]:
        # The system's proxy is for public sites, which are those that get a guard.
        system = getproxies() if guard else {}
        proxy = checked_proxy(config) or system.get("https") or system.get("http")
        async with AsyncExitStack() as stack:
            relay = await stack.enter_async_context(guard.relay()) if guard and not proxy else None
            yield cls(session, guard, proxy, relay, config.politeness.user_agent)

    @property
    def browser_proxy(self) -> ProxySettings | None:
        if not self.proxy:
            return {"server": self.relay, "bypass": "<-loopback>"} if self.relay else None
        parts = urlsplit(self.proxy)
        server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if parts.username is None:
            return {"server": server}
        return {"server": server, "username": unquote(parts.username), "password": unquote(parts.password or "")}

    @property
    def checks_every_request(self) -> bool:
        """Whether all requests must pass through us, and not only those for documents."""
        return self.session.has_headers or (self.guard is not None and self.relay is None)

    def user_agent(self, browsers_own: str = "Mozilla/5.0") -> str:
        return self.custom_user_agent or f"{browsers_own} {PRODUCT}/{version(PRODUCT)}"


def checked_proxy(config: Config) -> str | None:
    proxy = config.proxy and expand(config.proxy)
    if proxy and not re.fullmatch(r"https?://([^/]*@)?[^/@:]+(:\d{1,5})?/?", re.sub(r"\[[\da-f:]+\]", "v6", proxy)):
        raise ConfigError("proxy: write http://host:port, or http://user:password@host:port")
    return proxy
