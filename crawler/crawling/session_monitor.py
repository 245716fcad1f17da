"""Keeping a crawl signed in. No page is committed until we know that the session was valid when it was fetched.

Often a page itself shows whether we are signed in. A page that does not waits for a session check, which loads the
config's check URL. Many pages share one check. If it fails, we sign in again, and those pages are fetched again.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from crawler import urls
from crawler.config import Config
from crawler.crawling.fetchers import Fetchers
from crawler.errors import FetchError, Refused, StopCrawl
from crawler.fetch import FetchRequest
from crawler.fetch.backoff import with_retries
from crawler.fetch.browser.sign_in import shows_signed_in, sign_in
from crawler.frontier.host_gate import HostGate
from crawler.frontier.seeds import first_url
from crawler.model import Fetched

FetchResult = Fetched | Refused | FetchError
_CHECK_RETRIES = 3
_POLL_SECONDS = 0.05


@dataclass
class _Batch:
    """The pages that wait for one session check."""

    size: int = 0
    is_due: bool = False
    check: "asyncio.Task[int | None] | None" = None


class SessionMonitor:
    def __init__(self, config: Config, fetchers: Fetchers, frontier: HostGate, notify: Callable[[str], None]) -> None:
        assert config.login
        self._config = config
        self._login = config.login
        self._check = config.login.check
        self._check_url = self._check.url if self._check and self._check.url else first_url(config)
        self._fetchers = fetchers
        self._session = fetchers.network.session
        self._frontier = frontier
        self._notify = notify
        self._batch = _Batch()
        self._running_checks: set[asyncio.Task[int | None]] = set()
        self._check_lock = asyncio.Lock()
        # This goes up with each sign-in. A check says nothing about a page that started under an earlier session.
        self.session_number = 0

    async def ensure_signed_in(self) -> None:
        has_stored_session = any(self._session.state.values())
        can_reuse_session = self._check is not None and has_stored_session
        must_run_steps = bool(self._login.steps) and not can_reuse_session
        if must_run_steps or (self._check and not await self._is_signed_in()):
            await self._sign_in()

    async def session_was_valid(self, url: str, result: FetchResult, session_number: int, *, check_now: bool) -> bool:
        """`session_number` is the one from when the fetch began. With `check_now`, wait for no other pages."""
        if self.needs_no_check(url, result):
            return True
        signed_in = self._shows_signed_in(url, result)
        batch = self._batch
        batch.size += 1
        is_full = batch.size >= (self._check.every if self._check else 1)
        batch.is_due |= check_now or signed_in is False or is_full
        if batch.check is None:
            batch.check = asyncio.create_task(self._check_batch(batch))
            self._running_checks.add(batch.check)
            batch.check.add_done_callback(self._running_checks.discard)
        return await asyncio.shield(batch.check) == session_number

    def needs_no_check(self, url: str, result: FetchResult) -> bool:
        """Whether the result may be committed without a session check."""
        signed_in = self._shows_signed_in(url, result)
        return signed_in or (signed_in is None and not self._check)

    def _shows_signed_in(self, url: str, result: FetchResult) -> bool | None:
        """Return None if the result does not tell."""
        if isinstance(result, FetchError):
            return False if result.status == 401 else None
        reached = result.final_url if isinstance(result, Fetched) else result.url
        if reached != url and self._is_login_page(reached) and not self._is_login_page(url):
            return False
        if isinstance(result, Refused):
            # A URL that was refused before any request does not depend on the session.
            return True if reached == url else None
        return shows_signed_in(self._check, result) if self._check else None

    def _is_login_page(self, url: str) -> bool:
        if self._session.is_login_host(url) and urls.site(url) != urls.site(self._check_url):
            return True
        login_page = (self._login.url or "").partition("?")[0]
        return url.partition("?")[0] == login_page and login_page != self._check_url

    async def _check_batch(self, batch: _Batch) -> int | None:
        """Return the number of the session that was valid, or None if it had expired."""
        # Wait for more pages to join, unless no page has been fetched for longer than the delay between two.
        idle_seconds = 0.0
        while not batch.is_due and idle_seconds < self._config.politeness.delay + 2 * _POLL_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            idle_seconds = 0 if self._frontier.is_fetching else idle_seconds + _POLL_SECONDS
        self._batch = _Batch()
        async with self._check_lock:
            if await self._is_signed_in():
                return self.session_number
            self._notify("The session has expired.")
            await self._sign_in()
            return None

    async def _is_signed_in(self) -> bool:
        try:
            fetched = await with_retries(self._fetch_check_url, _CHECK_RETRIES)
        except (Refused, FetchError) as error:
            if isinstance(error, FetchError) and error.retryable:
                raise StopCrawl(f"could not test the session at {self._check_url}: {error}") from None
            return False
        signed_in = self._shows_signed_in(self._check_url, fetched)
        needs_proof = self._check is not None and self._check.present is not None
        return signed_in is True if needs_proof else signed_in is not False

    async def _fetch_check_url(self) -> Fetched:
        request = FetchRequest(self._check_url, self._frontier.probe_gate, skip_actions=True)
        async with self._frontier.host_slot(urls.site(self._check_url)):
            return await self._fetchers.fetch(request)

    async def _sign_in(self) -> None:
        if not self._login.steps:
            advice = "run `crawler login` with this config, or renew login.cookies"
            if self._login.basic:
                advice = "check login.basic"
            raise StopCrawl(f"not signed in at {self._check_url}; {advice}")
        with self._frontier.paused():
            login_url = self._login.url or self._check_url
            run_steps = partial(sign_in, self._config, self._fetchers.browser.pool, self._fetchers.network, login_url)
            # Only a check can show that the session works without the page that the site redirects to.
            stopped_early = await run_steps(stop_early=self._config.only_reads and self._check is not None)
            self.session_number += 1
            is_signed_in = await self._is_signed_in()
            if stopped_early and not is_signed_in:
                await run_steps()
                is_signed_in = await self._is_signed_in()
            if not is_signed_in:
                raise StopCrawl(f"login.steps ran, but {self._check_url} does not pass login.check; check the password")

    def close(self) -> None:
        for check in self._running_checks:
            check.cancel()
