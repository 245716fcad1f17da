"""Whether a URL may be requested now: by the scope, the guard against private addresses, and robots.txt."""

from crawler import urls
from crawler.config import Config
from crawler.errors import Refused
from crawler.fetch.net.network import Network
from crawler.frontier.robots import Robots, RobotsFile
from crawler.frontier.scope import Scope
from crawler.model import Lease
from crawler.urls import reasons


class AccessRules:
    """Each `check_` method raises Refused, with the name of the rule that forbids the request."""

    def __init__(self, config: Config, scope: Scope, robots: Robots, network: Network) -> None:
        self._scope = scope
        self._robots = robots if config.politeness.robots else None
        self._session = network.session
        self._guard = network.guard

    async def check_queued(self, lease: Lease) -> None:
        """The scope is checked again, because the config may have changed since the URL was queued."""
        if not lease.is_seed and (reason := self._scope.rejection_reason(lease.linked_as, lease.growth)):
            raise Refused(reason, lease.linked_as)
        if not lease.is_seed and self._session.redactor.has_known_token(lease.linked_as):
            raise Refused(reasons.TOKEN, lease.linked_as)
        if self._guard:
            await self._guard.check(lease.linked_as)

    def check_redirect(self, url: str, lease: Lease) -> None:
        if reason := self._scope.redirect_rejection_reason(url, lease.linked_as, from_seed=lease.is_seed):
            raise Refused(reason, url)
        if self._session.redactor.has_known_token(url):
            raise Refused(reasons.TOKEN, url)

    def check_probe_url(self, url: str) -> None:
        """A page that is loaded as a test is not saved, and is known to be harmless, so only its host is checked."""
        if not self._session.is_trusted(url):
            raise Refused(reasons.OTHER_HOST, url)

    def is_single_sign_on(self, url: str) -> bool:
        """Single sign-on redirects through hosts that are not crawled, and whose robots.txt forbids crawling."""
        return self._session.is_login_host(url) and not self._scope.covers(url)

    async def robots_for(self, url: str) -> RobotsFile | None:
        """Return None if the config turns robots.txt off."""
        return await self._robots.of(urls.without_fragment(url)) if self._robots else None
