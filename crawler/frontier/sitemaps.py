"""Sitemaps: plain, gzipped, as indexes, or named in robots.txt."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TypeVar

from lxml import etree

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, Refused, over_limit
from crawler.fetch import RequestGate, statuses
from crawler.fetch.http.client import HttpClient
from crawler.frontier.robots import Robots

T = TypeVar("T")
_MOST_SITEMAPS = 50_000


async def read_sitemaps(
    start: str, client: HttpClient, robots: Robots, gate: RequestGate, config: Config, failed: Callable[[str], None]
) -> AsyncIterator[list[str]]:
    """The URLs of each sitemap in turn. One that cannot be read is reported, and the others still are."""
    pending, limit = [start], config.limits.sitemap_bytes

    async def patiently(work: Callable[[], Awaitable[T]]) -> T:
        for attempt in range(config.politeness.retries):
            try:
                return await work()
            except FetchError as error:
                if not error.retryable:
                    raise
                await asyncio.sleep(min(error.retry_after or 2**attempt, 60))
        return await work()

    async def download(url: str) -> bytes:
        response = (await client.get(url, lambda _: limit, gate)).response
        if response.status >= 300:
            raise statuses.status_error(response.status, response.headers)
        return response.body or b""

    try:
        if urls.local_part(start) in ("/", "/robots.txt"):
            named = (await patiently(partial(robots.of, start))).sitemaps or ["/sitemap.xml"]
            pending = _resolved(named, start)
    except FetchError as error:
        failed(f"sitemap {start}: {error}")
        return
    seen = set(pending)
    for url in pending:
        try:
            pages, more = _parse(_unpacked(await patiently(partial(download, url)), limit))
        except (FetchError, Refused) as error:
            failed(f"sitemap {url}: {error}")
            continue
        more = [address for address in dict.fromkeys(_resolved(more, url)) if address not in seen]
        if len(seen) + len(more) > _MOST_SITEMAPS:
            failed(f"sitemap {url}: more than {_MOST_SITEMAPS:,} sitemaps")
        else:
            seen.update(more)
            pending += more
        yield _resolved(pages, url)


def _resolved(references: list[str], base: str) -> list[str]:
    return [url for reference in references if (url := urls.resolve(reference, base)) and urls.is_web(url)]


def _unpacked(body: bytes, limit: int) -> bytes:
    if len(body) <= limit and body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FetchError(f"its gzip is damaged: {error}") from None
    if len(body) > limit:
        raise FetchError(over_limit("its unpacked size", "sitemap_bytes", limit))
    return body.removeprefix(b"\xef\xbb\xbf").lstrip()


def _parse(body: bytes) -> tuple[list[str], list[str]]:
    """Pages, and further sitemaps."""
    if body.startswith(b"http"):
        return body.decode(errors="replace").split(), []
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    try:
        entries = etree.iterparse(io.BytesIO(body), tag=("{*}url", "{*}sitemap"), resolve_entities=False)
        for _, entry in entries:
            if address := (entry.findtext("{*}loc") or "").strip():
                found[etree.QName(entry).localname].append(address)
            entry.clear()
    except etree.XMLSyntaxError as error:
        raise FetchError(f"not a well-formed sitemap: {error.msg}") from None
    if entries.root is None or etree.QName(entries.root).localname not in ("urlset", "sitemapindex"):
        raise FetchError("not a sitemap: it has neither urlset nor sitemapindex")
    return found["url"], found["sitemap"]
