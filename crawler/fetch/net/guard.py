"""Keeps pages from steering a crawl of public sites to private addresses.

The browser connects through a SOCKS relay on loopback, so the address that is checked is the one
that is used: for every kind of request, and whatever a second DNS answer would have said.
"""

import asyncio
import ipaddress
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from crawler import urls
from crawler.errors import Refused
from crawler.urls import reasons

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_SEEDS_LOOKED_UP = 20


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        is_wrapped = ip in _NAT64 or int(ip) >> 32 == 0
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if is_wrapped else ip)
    return not ip.is_global or ip.is_multicast or getattr(ip, "is_site_local", False)


def _endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


async def _addresses(host: str, port: int) -> list[str]:
    name = "localhost" if host.rstrip(".").endswith(".localhost") else host
    found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _leads_to_private(host: str, port: int) -> bool:
    try:
        return all(map(is_private, await _addresses(host, port)))
    except (OSError, UnicodeError):
        return False


class PrivateAddressGuard:
    """A host that the user named may be private, if it is so when first met."""

    def __init__(self, named_sites: set[str]) -> None:
        self._named = named_sites
        self._exempt: dict[tuple[str, int], bool] = {}

    @classmethod
    async def if_needed(
        cls, allow_private: bool | None, seeds: Iterable[str], named: set[str]
    ) -> "PrivateAddressGuard | None":
        if allow_private is None:
            sample = [_endpoint(f"http://{site}") for site in sorted(seeds)]
            checks = (_leads_to_private(*endpoint) for endpoint in sample[:_SEEDS_LOOKED_UP])
            allow_private = len(sample) <= _SEEDS_LOOKED_UP and all(await asyncio.gather(*checks))
        return None if allow_private else cls(named)

    async def allowed_addresses(self, host: str, port: int) -> list[str]:
        addresses = await _addresses(host, port)
        public = [address for address in addresses if not is_private(address)]
        name = f"[{host}]" if ":" in host else host.removeprefix("www.")
        is_named = f"{name}:{port}" in self._named or (port in (80, 443) and name in self._named)
        if is_named and self._exempt.setdefault((host, port), not public):
            return addresses
        if not public:
            raise Refused(reasons.PRIVATE, f"{host}:{port}")
        return public

    async def check(self, url: str) -> None:
        """A name that does not resolve here is left to fail, or to be resolved by a proxy."""
        if urls.is_web(url):
            try:
                await self.allowed_addresses(*_endpoint(url))
            except Refused:
                raise Refused(reasons.PRIVATE, url) from None
            except (OSError, UnicodeError):
                pass

    @asynccontextmanager
    async def relay(self) -> AsyncIterator[str]:
        tasks: set[asyncio.Task[None]] = set()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
            task.add_done_callback(tasks.discard)

        server = await asyncio.start_server(accept, "127.0.0.1", 0)
        try:
            yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            for task in tasks:
                task.cancel()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """RFC 1928, as much as Chromium speaks: no authentication, and CONNECT to a name."""
        try:
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\x05\x00")
            host = (await reader.readexactly((await reader.readexactly(5))[4])).decode().strip("[]")
            port = int.from_bytes(await reader.readexactly(2))
            far_reader, far_writer = await _connect(await self.allowed_addresses(host, port), port)
            writer.write(b"\x05\x00\x00\x01" + bytes(6))
            await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))
        except (OSError, EOFError, UnicodeError, Refused):
            writer.write(b"\x05\x02\x00\x01" + bytes(6))
        finally:
            writer.close()


async def _connect(addresses: list[str], port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), 3)
    return await asyncio.open_connection(addresses[-1], port)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
