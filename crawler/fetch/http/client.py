"""An HTTP client that uses the same session, proxy and private address guard as the browser."""

import asyncio
import io
import re
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, Protocol

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError
from crawler.fetch import RequestGate, conditional, statuses
from crawler.fetch.auth.secrets import public_headers
from crawler.fetch.http.cookie_jar import CookieJar
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.fetch.net.network import Network
from crawler.fetch.redirects import MAX_REDIRECTS, is_redirect, redirect_target, too_many_redirects
from crawler.model import Response

# Given the headers of a response, returns the maximum number of bytes to read from its body.
SizeLimit = Callable[[dict[str, str]], int]
# Sends one request. Returns the response, and whether its body was over the size limit.
SendRequest = Callable[[str], Awaitable[tuple[Response, bool]]]
_MAX_HEADERS = 2048
# aiohttp gives each byte of a header that is not UTF-8 as one of these.
_SURROGATE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class HttpResult:
    """The outcome of a request, after its redirects."""

    response: Response
    # The final URL. Unlike `response.url` it keeps its fragment, which may be a hash route.
    url: str
    redirects: tuple[Response, ...]
    # Whether the body was over the size limit. If so, `response.body` holds only its start.
    is_truncated: bool


class Downloader(Protocol):
    """Gets a URL's bytes without rendering them, by the HTTP client or by the browser."""

    async def get(self, url: str, limit: SizeLimit, gate: RequestGate | None = None) -> HttpResult: ...


async def follow_redirects(
    url: str, send: SendRequest, guard: PrivateAddressGuard | None, gate: RequestGate | None
) -> HttpResult:
    """Request a URL and the targets of its redirects. Each request must first pass the guard and the gate."""
    redirects: list[Response] = []
    while len(redirects) <= MAX_REDIRECTS:
        if guard:
            await guard.check(url)
        if gate:
            await gate(url)
        response, is_truncated = await send(urls.without_fragment(url))
        if not is_redirect(response):
            statuses.check_not_partial(response)
            return HttpResult(response, url, tuple(redirects), is_truncated)
        redirects.append(response)
        url = redirect_target(response, url)
    raise too_many_redirects()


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
    """Sends all requests of `render: http`, and those of the `http` shortcut of `render: auto`."""

    def __init__(self, config: Config, network: Network) -> None:
        self._network = network
        headers = {"User-Agent": network.user_agent()}
        if config.browser.locale:
            headers["Accept-Language"] = config.browser.locale
        self._timeout = config.browser.timeout
        new_session = partial(
            aiohttp.ClientSession,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=None),
            max_field_size=1 << 18,
            max_line_size=1 << 18,
            max_headers=_MAX_HEADERS,
        )
        resolver = _GuardedResolver(network.guard) if network.guard else None
        self._http = new_session(connector=aiohttp.TCPConnector(resolver=resolver, limit=0))
        # The guard does not apply to the proxy's own address, which is often private.
        self._proxied = None
        if network.proxy and network.proxy.is_socks:
            self._proxied = new_session(connector=ProxyConnector.from_url(network.proxy.url, rdns=True, limit=0))
        elif network.proxy:
            self._proxied = new_session(connector=aiohttp.TCPConnector(limit=0), proxy=network.proxy.url)
        self._checks_certificates = not config.browser.ignore_https_errors
        self._cookies = CookieJar()
        self._copied_cookies: Any = None

    async def close(self) -> None:
        await self._http.close()
        if self._proxied:
            await self._proxied.close()

    def _session_for(self, url: str) -> aiohttp.ClientSession:
        proxy = self._network.proxy
        return self._proxied if self._proxied and proxy and proxy.applies_to(url) else self._http

    async def get(
        self,
        url: str,
        limit: SizeLimit,
        gate: RequestGate | None = None,
        stored: dict[str, Response] | None = None,
        *,
        page_url: str | None = None,
        file: BinaryIO | None = None,
    ) -> HttpResult:
        """Request a URL and follow its redirects, awaiting the gate before each request.

        A URL in `stored` is requested conditionally. If the server answers 304, the stored response is used.
        `page_url` is the page that names the URL. With `file`, the body of a 200 response is written there.
        """

        async def send(url: str) -> tuple[Response, bool]:
            previous = stored.get(url) if stored else None
            headers = conditional.request_headers(previous) if previous else {}
            if page_url:
                # Many sites serve their images and videos only to their own pages.
                headers["Referer"] = f"{urls.origin(page_url)}/"
            response, is_truncated = await self._request(url, limit, headers, file)
            if previous and response.status == 304:
                response = previous
            return response, is_truncated

        self._copy_session_cookies()
        return await follow_redirects(url, send, self._network.guard, gate)

    def cookies_for(self, url: str) -> list[dict[str, str]]:
        """Return the name and the value of each cookie that a request for this URL would have."""
        pairs = (pair.partition("=") for pair in self._cookies.pairs_for(url))
        return [{"name": name, "value": value} for name, _, value in pairs]

    def _copy_session_cookies(self) -> None:
        """Copy the session's cookies into the jar, if they were replaced since the last copy."""
        cookies = self._network.session.state["cookies"]
        if cookies is not self._copied_cookies:
            self._cookies.add_from_browser(cookies)
            self._copied_cookies = cookies

    def _with_cookies(self, url: str, headers: dict[str, str]) -> dict[str, str]:
        """Add the jar's cookies. They replace those of the same name in a Cookie header from the config."""
        pairs = self._cookies.pairs_for(url)
        if not pairs:
            return headers
        key = next((name for name in headers if name.lower() == "cookie"), "Cookie")
        names = {pair.partition("=")[0] for pair in pairs}
        configured = (pair.strip() for pair in headers.get(key, "").split(";"))
        kept = [pair for pair in configured if pair and pair.partition("=")[0] not in names]
        return headers | {key: "; ".join(kept + pairs)}

    async def _request(
        self, url: str, limit: SizeLimit, extra_headers: dict[str, str], file: BinaryIO | None
    ) -> tuple[Response, bool]:
        """Send one request. Returns the response, and whether its body was over the limit."""
        timeout = self._timeout
        request_headers = self._with_cookies(url, self._network.session.headers_for(url) | extra_headers)
        try:
            async with (
                asyncio.timeout(timeout) as deadline,
                self._session_for(url).get(
                    URL(url, encoded=True),
                    allow_redirects=False,
                    headers=request_headers,
                    ssl=self._checks_certificates,
                ) as reply,
            ):
                for set_cookie in reply.headers.getall("set-cookie", ()):
                    self._cookies.add_from_header(url, set_cookie)
                names = dict.fromkeys(name.lower() for name in reply.headers)
                headers = public_headers({name: _header_text(name, reply.headers.getall(name)) for name in names})
                body, max_bytes = io.BytesIO(), limit(headers)
                target = file if file and reply.status == 200 else body
                while target.tell() <= max_bytes and (chunk := await reply.content.readany()):
                    target.write(chunk)
                    deadline.reschedule((deadline.when() or 0) + len(chunk) / statuses.MIN_DOWNLOAD_BYTES_PER_SECOND)
                return Response(url, reply.status, headers, "Document", body.getvalue()), target.tell() > max_bytes
        except TimeoutError:
            raise statuses.timeout_error(timeout) from None
        except (ProxyConnectionError, ProxyError, ProxyTimeoutError) as error:
            raise FetchError(f"the SOCKS proxy failed: {error}", retryable=True, unreachable=True) from None
        except aiohttp.ClientConnectorCertificateError as error:
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            raise statuses.certificate_error(f"bad certificate: {reason}") from None
        except (aiohttp.ClientError, ValueError) as error:
            is_permanent = isinstance(error, aiohttp.ClientSSLError | ValueError)
            message = str(error).replace(" ssl:default", "") or type(error).__name__
            unreachable = isinstance(error, aiohttp.ClientConnectorError)
            raise FetchError(message, retryable=not is_permanent, unreachable=unreachable) from None


def _header_text(name: str, values: list[str]) -> str:
    """Join a header's values, and replace bytes that are not UTF-8. aiohttp's surrogates for them cannot be stored."""
    text = "\n".join(values)
    if name == "location":
        # A browser sends these bytes back as they are, such as a path in GBK.
        return _SURROGATE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
    return text.encode(errors="surrogateescape").decode(errors="replace")
