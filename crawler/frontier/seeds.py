"""The URLs that a config names: directly, as number ranges, or in files."""

import math
from collections.abc import Iterator

from crawler import urls
from crawler.config import Config
from crawler.config.schema import RANGE
from crawler.config.values import web_url
from crawler.errors import ConfigError, over_limit
from crawler.frontier.seed_files import urls_in_file


def seed_urls(config: Config) -> Iterator[str]:
    """Raise ConfigError, with the line number, for a seed that is not a URL."""
    for seed in config.seeds:
        if seed.file:
            found = urls_in_file(config.path(seed.file), seed.column)
        elif seed.url:
            found = _from_range(seed.url, config.limits.seeds)
        else:
            continue
        for url in found:
            if len(url) > config.limits.url_length:
                raise ConfigError(over_limit(f"the seed {url[:60]}…", "url_length", config.limits.url_length))
            yield url


def seed_sites(config: Config) -> set[str]:
    return set(map(urls.site, seed_urls(config))) | {urls.site(seed.sitemap) for seed in config.seeds if seed.sitemap}


def first_url(config: Config) -> str:
    return next(seed_urls(config), None) or f"{urls.origin(config.seeds[0].sitemap or '')}/"


def _from_range(template: str, limit: int) -> Iterator[str]:
    ranges = []
    for first, last, step in RANGE.findall(template):
        direction = 1 if int(first) <= int(last) else -1
        width = len(first) if first.startswith("0") else 0
        ranges.append((range(int(first), int(last) + direction, direction * int(step or 1)), width))
    if math.prod((numbers.stop - numbers.start) // numbers.step for numbers, _ in ranges) > limit:
        raise ConfigError(over_limit(f"the range {template}", "seeds", limit))
    literals = RANGE.split(template)[::4]

    def fill(start: str, position: int) -> Iterator[str]:
        if position == len(ranges):
            yield start
        else:
            numbers, width = ranges[position]
            for number in numbers:
                yield from fill(f"{start}{number:0{width}}{literals[position + 1]}", position + 1)

    try:
        yield from map(web_url, fill(literals[0], 0))
    except ValueError as error:
        raise ConfigError(f"the range {template}: {error}") from None
