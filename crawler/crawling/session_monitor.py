"""Keeping a crawl signed in. No page is committed until the session is known to have held for it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crawler import urls
from crawler.config import Config
from crawler.errors import CrawlerError, FetchError, Refused, StopCrawl
from crawler.fetch import FetchRequest
from crawler.fetch.browser.pool import BrowserPool
from crawler.fetch.browser.sign_in import shows_signed_in, sign_in
from crawler.fetch.net.network import Network
from crawler.frontier.frontier import Frontier
from crawler.frontier.seeds import first_url
from crawler.model import Fetched

Outcome = Fetched | CrawlerError


@dataclass
class _Batch:
    """Pages that wait for one test of the session."""

    size: int = 0
    is_urgent: bool = False
    test: "asyncio.Task[int | None] | None" = None


class SessionMonitor:
    """`epoch` counts sign-ins. A test vouches only for pages that began in its own epoch."""

    def __init__(
        self,
        config: Config,
        network: Network,
        pool: BrowserPool,
        frontier: Frontier,
        fetch: Callable[[FetchRequest], Awaitable[Fetched]],
        notify: Callable[[str], None],
    ) -> None:
        assert config.login
        self._config = config
        self._network = network
        self._login = config.login
        self._pool = pool
        self._frontier = frontier
        self._fetch = fetch
        self._notify = notify
        self._check = self._login.check
        self._test_url = (self._check and self._check.url) or first_url(config)
        self._batch = _Batch()
        self._tests: set[asyncio.Task[int | None]] = set()
        self._testing = asyncio.Lock()
        self.epoch = 0

    async def begin(self) -> None:
        has_session = any(self._network.session.state.values())
        needs_script = self._login.steps and not (self._check and has_session)
        if needs_script or (self._check and not await self._is_signed_in()):
            await self._sign_in()

    def _sign(self, url: str, outcome: Outcome) -> bool | None:
        """Whether the page shows that we are signed in, that we are not, or neither."""
        if isinstance(outcome, FetchError):
            return False if outcome.status == 401 else None
        reached = outcome.final_url if isinstance(outcome, Fetched) else getattr(outcome, "url", url)
        if reached != url and self._is_login_page(reached) and not self._is_login_page(url):
            return False
        if isinstance(outcome, Refused):
            return None if reached != url else True
        return shows_signed_in(self._check, outcome) if self._check and isinstance(outcome, Fetched) else None

    def _is_login_page(self, url: str) -> bool:
        login_url = self._login.url or ""
        is_elsewhere = self._network.session.is_login_host(url) and urls.site(url) != urls.site(self._test_url)
        return is_elsewhere or (url.partition("?")[0] == login_url.partition("?")[0] != self._test_url)

    async def session_was_valid(self, url: str, outcome: Outcome, epoch: int, *, alone: bool) -> bool:
        sign = self._sign(url, outcome)
        if sign or (sign is None and not self._check):
            return True
        batch = self._batch
        batch.size += 1
        batch.is_urgent |= alone or sign is False or batch.size >= (self._check.every if self._check else 1)
        if batch.test is None:
            self._tests.add(test := asyncio.create_task(self._test(batch)))
            test.add_done_callback(self._tests.discard)
            batch.test = test
        return await asyncio.shield(batch.test) == epoch

    async def _test(self, batch: _Batch) -> int | None:
        """The epoch in which the session held, or None if it had lapsed."""
        idle = 0.0
        while not batch.is_urgent and idle < self._config.politeness.delay + 0.1:
            await asyncio.sleep(0.05)
            idle = 0 if self._frontier.is_fetching else idle + 0.05
        self._batch = _Batch()
        async with self._testing:
            if await self._is_signed_in():
                return self.epoch
            self._notify("The session has lapsed.")
            await self._sign_in()
            return None

    async def _is_signed_in(self) -> bool:
        outcome: Outcome
        for attempt in range(4):
            try:
                async with self._frontier.at_host(urls.site(self._test_url)):
                    outcome = await self._fetch(
                        FetchRequest(self._test_url, self._frontier.test_gate, skip_actions=True)
                    )
            except (FetchError, Refused) as error:
                outcome = error
            if not (isinstance(outcome, FetchError) and outcome.retryable):
                sign = self._sign(self._test_url, outcome)
                needs_proof = self._check is not None and self._check.present is not None
                return isinstance(outcome, Fetched) and (sign is True if needs_proof else sign is not False)
            await asyncio.sleep(min(outcome.retry_after or 2**attempt, 60))
        raise StopCrawl(f"could not test the session at {self._test_url}: {outcome}")

    async def _sign_in(self) -> None:
        if not self._login.steps:
            fix = (
                "check login.basic"
                if self._login.basic
                else "run `crawler login` with this config, or renew login.cookies"
            )
            raise StopCrawl(f"not signed in at {self._test_url}; {fix}")
        with self._frontier.held():
            await sign_in(self._config, self._pool, self._network, self._login.url or self._test_url)
            self.epoch += 1
            if not await self._is_signed_in():
                raise StopCrawl(f"login.steps ran, but {self._test_url} does not pass login.check; check the password")

    def close(self) -> None:
        for test in self._tests:
            test.cancel()
