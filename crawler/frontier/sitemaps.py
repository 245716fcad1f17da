"""Downloading sitemaps: plain, gzipped, as indexes, or named in robots.txt."""

import gzip
import io
import zlib
from collections.abc import AsyncIterator, Callable
from functools import partial

from crawler import urls
from crawler.config import Config
from crawler.errors import FetchError, Refused, over_limit
from crawler.fetch import RequestGate, statuses
from crawler.fetch.backoff import with_retries
from crawler.fetch.http.client import Downloader
from crawler.frontier.robots import Robots
from crawler.frontier.sitemap_formats import parse_sitemap

_MAX_SITEMAPS = 50_000


async def read_sitemaps(
    start: str,
    downloader: Downloader,
    robots: Robots,
    gate: RequestGate,
    config: Config,
    report_error: Callable[[str], None],
) -> AsyncIterator[list[str]]:
    """Yield the page URLs of each sitemap. If one cannot be read, report it and go on with the others."""
    pending, limit, retries = [start], config.limits.sitemap_bytes, config.politeness.retries

    async def download(url: str) -> bytes:
        response = (await downloader.get(url, lambda _: limit, gate)).response
        if response.status >= 300:
            raise statuses.status_error(response.status, response.headers)
        return response.body or b""

    try:
        if urls.local_part(start) in ("/", "/robots.txt"):
            named = (await with_retries(partial(robots.of, start), retries)).sitemaps or ["/sitemap.xml"]
            pending = _resolved(named, start)
    except FetchError as error:
        report_error(f"sitemap {start}: {error}")
        return
    seen = set(pending)
    for url in pending:
        try:
            sitemap = parse_sitemap(_decompressed(await with_retries(partial(download, url), retries), limit))
        except (FetchError, Refused) as error:
            report_error(f"sitemap {url}: {error}")
            continue
        if sitemap.error:
            count = len(sitemap.pages) + len(sitemap.sitemaps)
            kept = f"; kept the {count:,} URLs before that" if count else ""
            report_error(f"sitemap {url}: {sitemap.error}{kept}")
        more = [address for address in dict.fromkeys(_resolved(sitemap.sitemaps, url)) if address not in seen]
        if len(seen) + len(more) > _MAX_SITEMAPS:
            report_error(f"sitemap {url}: more than {_MAX_SITEMAPS:,} sitemaps")
        else:
            seen.update(more)
            pending += more
        yield _resolved(sitemap.pages, url)


def _resolved(references: list[str], base: str) -> list[str]:
    return [url for reference in references if (url := urls.resolve(reference, base)) and urls.is_web(url)]


def _decompressed(body: bytes, limit: int) -> bytes:
    if len(body) <= limit and body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FetchError(f"its gzip is damaged: {error}") from None
    if len(body) > limit:
        raise FetchError(over_limit("its unpacked size", "sitemap_bytes", limit))
    return body.removeprefix(b"\xef\xbb\xbf").lstrip()
