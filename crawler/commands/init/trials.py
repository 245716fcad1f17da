"""Visits pages with a rule that is being tried. Every click is made under the guard that blocks writes."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from crawler import urls
from crawler.config import Config, load_config
from crawler.crawling.fetchers import Fetchers
from crawler.errors import FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.model import Fetched, Record, Response
from crawler.rules import PageView
from crawler.rules.challenges import challenge_in_page
from crawler.rules.destructive import is_destructive_url
from crawler.rules.records import RecordReader
from crawler.rules.suggest.proposals import Spec

# The guard blocks a GET only if its name says that it writes.
_WRITING_METHODS = ("GET", "PUT", "PATCH", "DELETE")
_BLOCKED = re.compile(r"a click was kept from sending (.+), which may change the site")


@dataclass(frozen=True)
class Trial:
    """One visit. A visit that clicks through a list comes in several parts."""

    config: Config
    parts: list[Fetched]

    @property
    def url(self) -> str:
        return self.parts[-1].final_url

    @property
    def views(self) -> list[PageView]:
        return [view for part in self.parts for view in PageView.of(self.config, part)]

    @property
    def list_views(self) -> list[PageView]:
        """The captures that do not show a dialog."""
        return [view for view in self.views if view.dialog_id is None]

    @property
    def responses(self) -> list[Response]:
        return [response for part in self.parts for response in part.responses]

    @property
    def blocked(self) -> list[str]:
        """The requests that a click would have sent, and that may change the site."""
        return [match[1] for warning in self.parts[-1].warnings if (match := _BLOCKED.match(warning))]

    @property
    def tried_to_write(self) -> bool:
        """Whether a blocked request surely writes. Any other POST may only be a counter, or a read with an odd name."""
        words = [word for request in self.blocked for word in request.split()]
        return any(word in _WRITING_METHODS or ("://" in word and is_destructive_url(word)) for word in words)

    def records(self, config: Config) -> list[Record]:
        reader = RecordReader(config, None)
        records: list[Record] = []
        for part in self.parts:
            found = reader.read(PageView.of(config, part), is_last=part is self.parts[-1])
            for position, record in found.revised.items():
                records[position] = records[position].completed_by(record)
            records += found.records
        return records


class Trials:
    """`shared` gives robots.txt and the scope. A browser is set up for one config, so each trial starts its own."""

    def __init__(self, config: Config, shared: Fetchers, seed: str) -> None:
        self.can_click = config.render != "http"
        self.scrolls_by_default = config.scroll
        self.covers = shared.scope.covers
        self._config = config
        self._robots = shared.robots
        self._sites = {urls.site(seed)}

    def config_with(self, rule: Spec | None) -> Config:
        settings = self._config.model_dump(by_alias=True, exclude_unset=True) | {"rules": [rule] if rule else []}
        # The rows may be in the JSON that the page loads, which is kept only for replay.
        replay = {"snapshot.assets": True, "snapshot.replay": True}
        return load_config(settings, replay | {"discover": False, "scroll": self.scrolls_by_default})

    async def visit(self, url: str, rule: Spec | None = None) -> Trial:
        config = self.config_with(rule)
        async with Fetchers.open(config, self._sites) as fetchers:
            return await self._visit(url, config, fetchers)

    async def visit_details(self, detail_urls: list[str], actions: list[Spec]) -> dict[str, Trial]:
        """A page that cannot be fetched is left out."""
        config = self.config_with({"name": "detail", "actions": actions})
        trials = {}
        async with Fetchers.open(config, self._sites) as fetchers:
            for url in detail_urls:
                with suppress(FetchError, Refused):
                    trials[url] = await self._visit(url, config, fetchers)
        return trials

    async def _visit(self, url: str, config: Config, fetchers: Fetchers) -> Trial:
        try:
            return await self._attempt(url, config, fetchers)
        except FetchError as error:
            if not (error.retryable or isinstance(error, RetryWithoutPenalty)):
                raise
            return await self._attempt(url, config, fetchers)

    async def _attempt(self, url: str, config: Config, fetchers: Fetchers) -> Trial:
        parts: list[Fetched] = []

        async def save_part(part: Fetched) -> None:
            parts.append(part)

        fetched = await fetchers.fetch(FetchRequest(url, self._gate, save_part=save_part, read_only=True))
        if challenge := challenge_in_page(fetched):
            raise FetchError(challenge)
        if not fetched.captures:
            raise FetchError(f"{url} is a file, not a web page")
        return Trial(config, [*parts, fetched])

    async def _gate(self, url: str) -> None:
        if self._config.politeness.robots and not (await self._robots.of(url)).allows(url):
            raise Refused("robots.txt forbids", url)
        await asyncio.sleep(self._config.politeness.delay)
