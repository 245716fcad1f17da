"""Plain HTTP, with the browser's session and guards."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import dataclass
from http.cookies import CookieError, SimpleCookie
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch import RequestGate, conditional, statuses
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.network import Network
from crawler.model import Response

# The most bytes to read of a response with these headers.
Limit = Callable[[dict[str, str]], int]


@dataclass(frozen=True)
class Answer:
    """`url` keeps its hash route. `is_cut` says that the body was over the limit, and is only its start."""

    response: Response
    url: str
    hops: tuple[Response, ...]
    is_cut: bool


class _GuardedResolver(aiohttp.ThreadedResolver):
    def __init__(self, guard: PrivateAddressGuard) -> None:
        super().__init__()
        self._guard = guard

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        addresses = await self._guard.allowed_addresses(host, port)
        return [
            {"hostname": host, "host": address, "port": port, "family": 0, "proto": 0, "flags": socket.AI_NUMERICHOST}
            for address in addresses
        ]


class HttpClient:
    def __init__(self, config: Config, network: Network) -> None:
        self._network = network
        resolver = _GuardedResolver(network.guard) if network.guard and not network.proxy else None
        locale = config.browser.locale
        self._timeout = config.browser.timeout
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, limit=0),
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
            headers={"User-Agent": network.user_agent(), **({"Accept-Language": locale} if locale else {})},
            timeout=aiohttp.ClientTimeout(total=None),
            max_field_size=1 << 18,
            max_line_size=1 << 18,
        )
        self._cookies: Any = None

    async def close(self) -> None:
        await self._http.close()

    def _share_cookies(self) -> None:
        cookies = self._network.session.state["cookies"]
        for cookie in cookies if cookies is not self._cookies else ():
            jar = SimpleCookie()
            try:
                jar[cookie["name"]] = ""
            except CookieError:
                continue
            jar[cookie["name"]].set(cookie["name"], cookie["value"], cookie["value"])
            domain = cookie["domain"] if cookie["domain"].startswith(".") else ""
            jar[cookie["name"]].update({"path": cookie["path"], "domain": domain, "secure": cookie["secure"]})
            self._http.cookie_jar.update_cookies(
                jar, URL.build(scheme="https", host=cookie["domain"].lstrip(".").strip("[]"))
            )
        self._cookies = cookies

    async def get(
        self, url: str, limit: Limit, gate: RequestGate | None = None, known: dict[str, Response] | None = None
    ) -> Answer:
        """Follows redirects, asking the gate before each request."""
        self._share_cookies()
        hops: list[Response] = []
        while len(hops) <= statuses.MOST_HOPS:
            if self._network.guard:
                await self._network.guard.check(url)
            if gate:
                await gate(url)
            before = (known or {}).get(urls.without_fragment(url))
            response, is_cut = await self._request(
                urls.without_fragment(url), limit, conditional.conditions(before) if before else {}
            )
            response = before if before and response.status == 304 else response
            if response.status not in statuses.REDIRECTS or "location" not in response.headers:
                return Answer(response, url, tuple(hops), is_cut)
            hops.append(response)
            target = urls.resolve(response.headers["location"], url)
            if target is None or not urls.is_web(target):
                raise FetchError("redirects to something that is not a web address", status=response.status)
            url = target if "#" in target else target + "".join(url.partition("#")[1:])
        raise FetchError(f"more than {statuses.MOST_HOPS} redirects")

    async def _request(self, url: str, limit_for: Limit, conditions: dict[str, str]) -> tuple[Response, bool]:
        timeout = self._timeout
        options = {"headers": self._network.session.headers_for(url) | conditions, "proxy": self._network.proxy}
        try:
            async with (
                asyncio.timeout(timeout) as deadline,
                self._http.get(URL(url, encoded=True), allow_redirects=False, **options) as reply,  # type: ignore[arg-type]
            ):
                headers = public_headers({name: _text(reply.headers.getall(name)) for name in reply.headers})
                body, limit = bytearray(), limit_for(headers)
                while len(body) <= limit and (chunk := await reply.content.readany()):
                    body += chunk
                    deadline.reschedule((deadline.when() or 0) + len(chunk) / statuses.SLOWEST_DOWNLOAD)
                return Response(url, reply.status, headers, "Document", bytes(body)), len(body) > limit
        except TimeoutError:
            raise FetchError(f"no answer within browser.timeout ({timeout:g} s)", retryable=True) from None
        except (aiohttp.ClientError, ValueError) as error:
            is_lasting = isinstance(error, aiohttp.ClientSSLError | ValueError)
            message = str(error).replace(" ssl:default", "") or type(error).__name__
            unreachable = isinstance(error, aiohttp.ClientConnectorError)
            raise FetchError(message, retryable=not is_lasting, unreachable=unreachable) from None


def _text(values: list[str]) -> str:
    """aiohttp keeps a header's stray bytes as surrogates, which cannot be stored."""
    return "\n".join(values).encode(errors="surrogateescape").decode(errors="replace")
