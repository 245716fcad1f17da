"""Which URLs belong to a crawl. Each rejection has a reason that names its rule."""

from dataclasses import replace
from functools import lru_cache

from crawler import urls
from crawler.config import Config
from crawler.config.values import first_match
from crawler.frontier import traps
from crawler.model import Link
from crawler.rules.destructive import is_destructive_label, is_destructive_url
from crawler.rules.editing_areas import EditingAreas
from crawler.rules.forgery_tokens import has_token, is_download
from crawler.urls import reasons
from crawler.urls.parts import UrlParts


class Scope:
    def __init__(self, config: Config, seed_sites: set[str]) -> None:
        self._config = config
        self._rules = config.scope
        self.sites = seed_sites | set(config.scope.hosts)
        # This is cached, because most links of a page are on every other page too.
        self.rejection_reason = lru_cache(maxsize=8192)(self._rejection_reason)
        self._only_reads = config.only_reads
        self._editing_areas = EditingAreas(config)

    def __reduce__(self) -> tuple[type["Scope"], tuple[Config, set[str]]]:
        """A worker process builds its own scope, with an empty cache."""
        return Scope, (self._config, self.sites)

    def covers(self, url: str) -> bool:
        """Whether the URL's host is one of the crawl's."""
        if not urls.is_web(url):
            return False
        site = urls.site(url)
        while site not in self.sites and self._rules.subdomains and "." in site:
            site = site.partition(".")[2]
        return site in self.sites

    def redirect_rejection_reason(self, url: str, source: str, *, from_seed: bool) -> str | None:
        """`scope.include` and the trap limits apply only to links, so they are not checked for a redirect."""
        reason = self._common_rejection_reason(url)
        if reason == reasons.TOKEN and is_download(UrlParts.of(source)) and not has_token(url, by_any_name=False):
            # A download often redirects to a signed URL, whose own words do not show what it is.
            return None
        return None if from_seed and reason == reasons.ADMIN_AREA else reason

    def _common_rejection_reason(self, url: str) -> str | None:
        if len(url) > self._config.limits.url_length:
            return reasons.URL_LENGTH
        if not self.covers(url):
            return reasons.OTHER_HOST
        if pattern := first_match(self._rules.exclude, url):
            return f"{reasons.EXCLUDE}: {pattern}"
        if not self._only_reads:
            return None
        if is_destructive_url(url):
            return reasons.DESTRUCTIVE
        return reasons.TOKEN if has_token(url) else self._editing_areas.rejection_reason(url)

    def _rejection_reason(self, url: str, growth: int = 0) -> str | None:
        if reason := self._common_rejection_reason(url):
            return reason
        if self._rules.include and not first_match(self._rules.include, url):
            return reasons.INCLUDE
        return traps.trap_in_url(url, growth, self._rules.traps)

    def check_link(self, link: Link, source: str, growth: int) -> Link:
        """Return the link with the scope's verdict. `growth` is that of the page `source`, which the link is on.

        A rejected URL on the crawl's hosts gets a `skip_reason`, so it is listed as a skipped page. A URL on another
        host gets a `reason`, so it is listed only among the links.
        """
        if link.reason:
            return link
        growth = growth + 1 if traps.only_lengthens(source, link.target) else 0
        reason = self.rejection_reason(link.target, growth)
        if reason == reasons.URL_LENGTH:
            return replace(link, target=link.target[: self._config.limits.url_length], reason=reason)
        if reason == reasons.OTHER_HOST:
            return replace(link, reason=reason)
        if not reason and self._only_reads and is_destructive_label(link.text):
            return replace(link, reason=reasons.DESTRUCTIVE)
        return replace(link, skip_reason=reason, growth=growth) if reason or growth else link
