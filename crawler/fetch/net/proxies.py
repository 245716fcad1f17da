"""Chooses a crawl's proxy: the one in the config, or else the system's."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from playwright.async_api import ProxySettings

from crawler import urls
from crawler.config import Config
from crawler.config.values import expand
from crawler.errors import ConfigError

# Chromium always lets a SOCKS5 proxy resolve names, which is what curl calls `socks5h`.
_SCHEME_ALIASES = {"socks": "socks5", "socks5h": "socks5"}
_PROXY_URL = re.compile(r"(https?|socks[45])://([^/]*@)?(\[[\da-fA-F:]+\]|[^/@:]+)(:\d{1,5})?/?")
_DEFAULT_SOCKS_PORT = 1080


@dataclass(frozen=True)
class Proxy:
    """`bypass` holds the entries of `no_proxy`: domains and addresses, which may have a port, and address ranges."""

    url: str
    bypass: tuple[str, ...] = ()

    @property
    def is_socks(self) -> bool:
        return self.url.startswith("socks")

    def applies_to(self, url: str) -> bool:
        host, port = urls.host_and_port(url)
        return not any(_matches(entry, host, port) for entry in self.bypass)

    @property
    def for_browser(self) -> ProxySettings:
        parts = urlsplit(self.url)
        settings: ProxySettings = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
        if parts.username is not None:
            settings["username"] = unquote(parts.username)
            settings["password"] = unquote(parts.password or "")
        if self.bypass:
            settings["bypass"] = ",".join(rule for entry in self.bypass for rule in _chromium_rules(entry))
        return settings


def checked_proxy(config: Config) -> Proxy | None:
    """Return the config's proxy with its variables expanded. Raises ConfigError if it is not a proxy URL."""
    url = expand(config.proxy or "")
    return Proxy(_checked_url(url, "proxy")) if url else None


def system_proxy() -> Proxy | None:
    """Return the proxy that `https_proxy`, `http_proxy`, `all_proxy` or the system's settings name."""
    settings = getproxies()
    kind = next((kind for kind in ("https", "http", "all") if settings.get(kind, "").strip()), None)
    entries = settings.get("no", "").lower().replace(",", " ").split()
    if kind is None or "*" in entries:
        return None
    url = settings[kind].strip()
    if "://" not in url:
        url = f"http://{url}"
    bypass = filter(None, (entry.lstrip("*.") for entry in entries))
    return Proxy(_checked_url(url, f"the system's proxy ({kind}_proxy)"), tuple(bypass))


def _checked_url(url: str, source: str) -> str:
    scheme, separator, rest = url.partition("://")
    url = _SCHEME_ALIASES.get(scheme.lower(), scheme.lower()) + separator + rest
    match = _PROXY_URL.fullmatch(url)
    if match is None or int((match[4] or ":0")[1:]) > 65535:
        raise ConfigError(f"{source}: write http://host:port, http://user:password@host:port or socks5://host:port")
    if url.startswith("socks") and match[2]:
        raise ConfigError(f"{source}: Chromium cannot sign in to a SOCKS proxy; use the proxy's HTTP port")
    if url.startswith("socks") and not match[4]:
        return f"{url.rstrip('/')}:{_DEFAULT_SOCKS_PORT}"
    return url


def _matches(entry: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    name = entry.removesuffix(f":{port}").strip("[]")
    return host == name or host.endswith(f".{name}")


def _chromium_rules(entry: str) -> list[str]:
    """In `no_proxy` a domain includes its subdomains. Chromium needs a rule for each of the two."""
    with suppress(ValueError):
        return [str(ipaddress.ip_network(entry, strict=False))]
    return [entry, f"*.{entry}"]
