"""Stops pages from leading a crawl of public sites to private addresses (server-side request forgery)."""

import asyncio
import ipaddress
import socket
from collections.abc import Iterable

from crawler import urls
from crawler.errors import Refused
from crawler.urls import reasons

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_MAX_SEED_LOOKUPS = 20


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        # Several kinds of IPv6 address contain an IPv4 address, which decides where they lead.
        if embedded := ip.ipv4_mapped or ip.sixtofour:
            ip = embedded
        elif ip in _NAT64 or int(ip) >> 32 == 0:
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
    return not ip.is_global or ip.is_multicast or getattr(ip, "is_site_local", False)


async def _resolve(host: str, port: int) -> list[str]:
    name = "localhost" if host.rstrip(".").endswith(".localhost") else host
    entries = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in entries))


async def _resolves_to_private(host: str, port: int) -> bool:
    try:
        return all(map(is_private, await _resolve(host, port)))
    except (OSError, UnicodeError):
        return False


class PrivateAddressGuard:
    """Refuses connections to private addresses.

    A site that the config names is exempt if it has only private addresses when it is first resolved. So an intranet
    seed works, but a public site cannot switch its DNS record to a private address later.
    """

    def __init__(self, named_sites: set[str]) -> None:
        self._named_sites = named_sites
        self._exempt: dict[tuple[str, int], bool] = {}

    @classmethod
    async def if_needed(
        cls, allow_private: bool | None, seeds: Iterable[str], named: set[str]
    ) -> "PrivateAddressGuard | None":
        """Return a guard, or None if private addresses are allowed.

        If `scope.allow_private` is not set, they are allowed when there are few seed sites and all are private.
        """
        if allow_private is None:
            endpoints = [urls.host_and_port(f"http://{site}") for site in sorted(seeds)]
            checks = (_resolves_to_private(*endpoint) for endpoint in endpoints[:_MAX_SEED_LOOKUPS])
            allow_private = len(endpoints) <= _MAX_SEED_LOOKUPS and all(await asyncio.gather(*checks))
        return None if allow_private else cls(named)

    async def allowed_addresses(self, host: str, port: int) -> list[str]:
        """Resolve a host, and return the addresses that may be used. Raises Refused if there are none."""
        addresses = await _resolve(host, port)
        public = [address for address in addresses if not is_private(address)]
        name = f"[{host}]" if ":" in host else host.removeprefix("www.")
        is_named = f"{name}:{port}" in self._named_sites or (port in (80, 443) and name in self._named_sites)
        if is_named and self._exempt.setdefault((host, port), not public):
            return addresses
        if not public:
            raise Refused(reasons.PRIVATE, f"{host}:{port}")
        return public

    async def check(self, url: str) -> None:
        """Raise Refused if a URL leads only to private addresses.

        A name that does not resolve here passes: either the request fails later, or a proxy resolves the name.
        """
        if urls.is_web(url):
            try:
                await self.allowed_addresses(*urls.host_and_port(url))
            except Refused:
                raise Refused(reasons.PRIVATE, url) from None
            except (OSError, UnicodeError):
                pass
