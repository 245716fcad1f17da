"""An HTTP client that uses the same session, proxy and private address guard as the browser."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http.cookies import CookieError, SimpleCookie
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch import RequestGate, conditional, statuses
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.network import Network
from crawler.fetch.redirects import MAX_REDIRECTS, is_redirect, too_many_redirects
from crawler.model import Response

# Given the headers of a response, returns the maximum number of bytes to read from its body.
SizeLimit = Callable[[dict[str, str]], int]


@dataclass(frozen=True)
class HttpResult:
    """The outcome of a request, after its redirects."""

    response: Response
    # The final URL. Unlike `response.url` it keeps its fragment, which may be a hash route.
    url: str
    redirects: tuple[Response, ...]
    # Whether the body was over the size limit. If so, `response.body` holds only its start.
    is_truncated: bool


class _GuardedResolver(aiohttp.ThreadedResolver):
    """Gives aiohttp only the addresses that the guard allows."""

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
    """Sends the requests that need no browser: robots.txt, sitemaps, and pages and assets with `render: http`."""

    def __init__(self, config: Config, network: Network) -> None:
        self._network = network
        headers = {"User-Agent": network.user_agent()}
        if config.browser.locale:
            headers["Accept-Language"] = config.browser.locale
        self._timeout = config.browser.timeout
        new_session = partial(
            aiohttp.ClientSession,
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=None),
            max_field_size=1 << 18,
            max_line_size=1 << 18,
        )
        resolver = _GuardedResolver(network.guard) if network.guard else None
        self._http = new_session(connector=aiohttp.TCPConnector(resolver=resolver, limit=0))
        # The guard does not apply to the proxy's own address, which is often private.
        self._proxied = None
        if network.proxy and network.proxy.is_socks:
            self._proxied = new_session(connector=ProxyConnector.from_url(network.proxy.url, rdns=True, limit=0))
        elif network.proxy:
            self._proxied = new_session(connector=aiohttp.TCPConnector(limit=0), proxy=network.proxy.url)
        self._copied_cookies: Any = None

    async def close(self) -> None:
        await self._http.close()
        if self._proxied:
            await self._proxied.close()

    def _session_for(self, url: str) -> aiohttp.ClientSession:
        proxy = self._network.proxy
        return self._proxied if self._proxied and proxy and proxy.applies_to(url) else self._http

    async def get(
        self, url: str, limit: SizeLimit, gate: RequestGate | None = None, stored: dict[str, Response] | None = None
    ) -> HttpResult:
        """Request a URL and follow its redirects, awaiting the gate before each request.

        A URL in `stored` is requested conditionally. If the server answers 304, the stored response is used.
        """
        self._copy_session_cookies()
        redirects: list[Response] = []
        while len(redirects) <= MAX_REDIRECTS:
            if self._network.guard:
                await self._network.guard.check(url)
            if gate:
                await gate(url)
            request_url = urls.without_fragment(url)
            previous = stored.get(request_url) if stored else None
            conditions = conditional.request_headers(previous) if previous else {}
            response, is_truncated = await self._request(request_url, limit, conditions)
            if previous and response.status == 304:
                response = previous
            if not is_redirect(response):
                return HttpResult(response, url, tuple(redirects), is_truncated)
            redirects.append(response)
            url = _redirect_target(response, url)
        raise too_many_redirects()

    def _copy_session_cookies(self) -> None:
        """Copy the session's cookies into aiohttp's jar, if they were replaced since the last copy."""
        cookies = self._network.session.state["cookies"]
        if cookies is self._copied_cookies:
            return
        for cookie in cookies:
            name, domain = cookie["name"], cookie["domain"]
            jar = SimpleCookie()
            try:
                jar[name] = ""
            except CookieError:
                continue
            # Passing the value as its own coded form stops SimpleCookie from adding quotes.
            jar[name].set(name, cookie["value"], cookie["value"])
            jar[name].update({"path": cookie["path"], "secure": cookie["secure"]})
            if domain.startswith("."):
                jar[name]["domain"] = domain
            self._http.cookie_jar.update_cookies(jar, URL.build(scheme="https", host=domain.lstrip(".").strip("[]")))
        self._copied_cookies = cookies

    async def _request(self, url: str, limit: SizeLimit, conditions: dict[str, str]) -> tuple[Response, bool]:
        """Send one request. Returns the response, and whether its body was over the limit."""
        timeout = self._timeout
        request_headers = self._network.session.headers_for(url) | conditions
        try:
            async with (
                asyncio.timeout(timeout) as deadline,
                self._session_for(url).get(
                    URL(url, encoded=True), allow_redirects=False, headers=request_headers
                ) as reply,
            ):
                headers = public_headers({name: _header_text(reply.headers.getall(name)) for name in reply.headers})
                body, max_bytes = bytearray(), limit(headers)
                while len(body) <= max_bytes and (chunk := await reply.content.readany()):
                    body += chunk
                    deadline.reschedule((deadline.when() or 0) + len(chunk) / statuses.MIN_DOWNLOAD_BYTES_PER_SECOND)
                return Response(url, reply.status, headers, "Document", bytes(body)), len(body) > max_bytes
        except TimeoutError:
            raise FetchError(f"no answer within browser.timeout ({timeout:g} s)", retryable=True) from None
        except (ProxyConnectionError, ProxyError, ProxyTimeoutError) as error:
            raise FetchError(f"the SOCKS proxy failed: {error}", retryable=True, unreachable=True) from None
        except (aiohttp.ClientError, ValueError) as error:
            is_permanent = isinstance(error, aiohttp.ClientSSLError | ValueError)
            message = str(error).replace(" ssl:default", "") or type(error).__name__
            unreachable = isinstance(error, aiohttp.ClientConnectorError)
            raise FetchError(message, retryable=not is_permanent, unreachable=unreachable) from None


def _redirect_target(response: Response, url: str) -> str:
    target = urls.resolve(response.headers["location"], url)
    if target is None or not urls.is_web(target):
        raise FetchError("redirects to something that is not a web address", status=response.status)
    if "#" in target:
        return target
    # As in a browser, a target without a fragment inherits the fragment of the URL that redirected.
    _, hash_sign, fragment = url.partition("#")
    return target + hash_sign + fragment


def _header_text(values: list[str]) -> str:
    """Join a header's values, and replace bytes that are not UTF-8. aiohttp's surrogates for them cannot be stored."""
    return "\n".join(values).encode(errors="surrogateescape").decode(errors="replace")
