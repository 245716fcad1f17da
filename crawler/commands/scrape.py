"""Fetching single pages as a crawl would, but with no queue and no archive."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from crawler import rules, urls
from crawler.config import Config, load_config
from crawler.config.load import Source
from crawler.config.values import web_url
from crawler.crawling.fetchers import Fetchers
from crawler.crawling.run import check_before_starting
from crawler.crawling.session_monitor import SessionMonitor
from crawler.errors import ConfigError, CrawlerError, FetchError, Refused, RetryWithoutPenalty
from crawler.fetch import FetchRequest
from crawler.fetch.backoff import with_retries
from crawler.fetch.net.guard import PrivateAddressGuard
from crawler.frontier.access import AccessRules
from crawler.frontier.host_gate import HostGate
from crawler.model import Fetched, Row
from crawler.rules.challenges import challenge_in_page
from crawler.text.files import UnreadableFile, read_document
from crawler.text.page_text import PageText, page_text_of
from crawler.tree.markup import document_html
from crawler.urls import reasons

# A config needs a seed to be checked, before any URL is known.
_PLACEHOLDER_SEED = "http://placeholder.invalid/"


@dataclass(frozen=True)
class ScrapedPage:
    """One page. `url` is its address after redirects. A file, such as a PDF, has text but no HTML."""

    url: str
    title: str
    html: str = field(repr=False)
    text: str = field(repr=False)
    markdown: str = field(repr=False)
    links: list[str] = field(repr=False)
    records: list[Row]
    warnings: list[str]


class PageScraper:
    """Opens fetchers when a URL first needs them, and keeps them until it is closed."""

    def __init__(self, source: Source | None, overrides: Mapping[str, Any] | None, hooks: object) -> None:
        self._load = partial(load_config, {} if source is None else source, overrides)
        self._config = self._load(default_seed=_PLACEHOLDER_SEED).with_hooks(hooks)
        self._clients: dict[object, _Client] = {}
        self._opening = asyncio.Lock()
        self._stack = AsyncExitStack()

    async def scrape(self, url: str) -> ScrapedPage:
        try:
            url = web_url(url)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        client = await self._client_for(url)
        try:
            fetched = await with_retries(partial(client.fetch, url), client.config.politeness.retries)
        except (FetchError, Refused) as error:
            cause = f"refused by {error}" if isinstance(error, Refused) else error
            raise CrawlerError(client.fetchers.redact(f"{url} could not be scraped: {cause}")) from None
        return await asyncio.to_thread(_read, client.config, fetched)

    async def _client_for(self, url: str) -> "_Client":
        """URLs share a browser, unless they differ in their credentials or in their access to private addresses."""
        site, base = urls.site(url), self._config
        has_credentials = bool(base.login or base.headers)
        # Credentials belong to the config's own seeds, and must not go to whichever URL is scraped.
        keeps_seeds = has_credentials and base.seeds[0].url != _PLACEHOLDER_SEED
        if keeps_seeds:
            key: object = None
        elif has_credentials:
            key = site
        else:
            key = await PrivateAddressGuard.if_needed(base.scope.allow_private, {site}, {site}) is None
        async with self._opening:
            if key not in self._clients:
                update: dict[str, Any] = {"name": self._load(default_seed=url).name}
                if not keeps_seeds:
                    update["seeds"] = load_config(url).seeds
                config = base.model_copy(update=update)
                self._clients[key] = await self._open(config)
        return self._clients[key]

    async def _open(self, config: Config) -> "_Client":
        # The shortcuts of `auto` are learnt from a crawl's many pages.
        render = "http" if config.render == "http" else "browser"
        config = config.model_copy(update={"render": render, "storage": None})
        sites = await check_before_starting(config)
        async with AsyncExitStack() as stack:
            client = _Client(config, await stack.enter_async_context(Fetchers.open(config, sites)))
            if client.monitor:
                stack.callback(client.monitor.close)
                await client.monitor.ensure_signed_in()
            self._stack.push_async_exit(stack.pop_all())
        return client

    async def close(self) -> None:
        self._clients, self._opening = {}, asyncio.Lock()
        await self._stack.aclose()


class _Client:
    """One set of fetchers, with its politeness and its login."""

    def __init__(self, config: Config, fetchers: Fetchers) -> None:
        self.config = config
        self.fetchers = fetchers
        self._access = AccessRules(config, fetchers.scope, fetchers.robots, fetchers.network)
        self._hosts = HostGate(config, self._access)
        self.monitor = SessionMonitor(config, fetchers, self._hosts, lambda _: None) if config.login else None

    async def fetch(self, url: str) -> Fetched:
        monitor = self.monitor
        session_number = monitor.session_number if monitor else 0
        result: Fetched | Refused | FetchError
        try:
            async with self._hosts.host_slot(urls.site(url)):
                result = await self.fetchers.fetch(FetchRequest(url, partial(self._gate, url), bypasses_cache=True))
        except (Refused, FetchError) as error:
            result = error
        if monitor and not await monitor.session_was_valid(url, result, session_number, check_now=True):
            raise RetryWithoutPenalty("the session ends whenever this page is open")
        if not isinstance(result, Fetched):
            raise result
        if challenge := challenge_in_page(result):
            raise FetchError(challenge)
        return result

    async def _gate(self, first_url: str, url: str) -> None:
        """Unlike in a crawl, a redirect may lead to another host."""
        if urls.without_fragment(url) != urls.without_fragment(first_url):
            if self._access.is_single_sign_on(url):
                return
            reason = self.fetchers.scope.redirect_rejection_reason(url, first_url, from_seed=True)
            if reason and reason != reasons.OTHER_HOST:
                raise Refused(reason, url)
        if guard := self.fetchers.network.guard:
            await guard.check(url)
        await self._hosts.gate(url)


def _read(config: Config, fetched: Fetched) -> ScrapedPage:
    url, extraction = fetched.final_url, rules.read(config, fetched)
    warnings = [*fetched.warnings, *extraction.warnings]
    try:
        text = page_text_of(fetched.captures) if fetched.captures else read_document(fetched.document, config.limits)
    except UnreadableFile as error:
        text = PageText("file")
        warnings.append(f"the file's text cannot be read: {error}")
    if hooks := config.loaded_hooks:
        extraction = hooks.with_links_checked(extraction, url)
        records = hooks.with_records_changed(extraction.records, url, fetched.fetched_at)
    else:
        records = [record.as_row(url, fetched.fetched_at) for record in extraction.records]
    return ScrapedPage(
        url=url,
        title=text.title_or_file_name(url),
        html=document_html(fetched.captures[0].root) if fetched.captures else "",
        text=text.text,
        markdown=text.markdown,
        links=list(dict.fromkeys(link.target for link in extraction.links)),
        records=records,
        warnings=warnings,
    )
