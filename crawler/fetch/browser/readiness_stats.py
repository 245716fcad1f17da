"""What a site's pages have shown never to end, so that later pages do not wait for it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from crawler import urls
from crawler.urls.patterns import UrlPattern

_MOST_REMEMBERED = 2000
_CACHE_BUSTER = re.compile(r"(?i)[?&](t|ts|_|_t|r|rand\w*|time\w*|nonce|sid|cb|callback)=[^&]*|\d{10,}|0\.\d{6,}")


@lru_cache(maxsize=512)
def exact(url: str) -> str:
    return _CACHE_BUSTER.sub("", url)[:500]


@lru_cache(maxsize=512)
def endpoint(url: str) -> str:
    """The same for every call of one API, whatever it is asked about."""
    if not urls.is_web(url):
        return url.partition(":")[0]
    return str(UrlPattern.of(url).without_query().without_ids())


@dataclass
class ReadinessStats:
    hung: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    answering: set[str] = field(default_factory=set)
    quick: set[str] = field(default_factory=set)
    repeating: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)
    unreachable: set[str] = field(default_factory=set)
    _useful: dict[str, int] = field(default_factory=dict)
    _endless: dict[str, set[str]] = field(default_factory=dict)

    def never_answers(self, call: str) -> bool:
        """One call is learnt at once; its endpoint when a second call of it has hung too."""
        hung = self.hung.get(endpoint(call), ())
        return call in hung or (len(hung) > 1 and endpoint(call) not in self.answering)

    def has_answered(self, url: str) -> bool:
        return endpoint(url) in self.answering and not self.hung.get(endpoint(url))

    def note_hung(self, call: str) -> None:
        if len(self.hung) < _MOST_REMEMBERED and len(self.hung[endpoint(call)]) < 50:
            self.hung[endpoint(call)].add(call)

    def note_answering(self, call: str) -> None:
        if len(self.answering) < _MOST_REMEMBERED:
            self.answering.add(endpoint(call))
        self.hung.get(endpoint(call), set()).discard(call)

    def note_loops(self, useful: list[tuple[str, int]], endless: list[tuple[str, str, int]]) -> None:
        if len(self._useful) > _MOST_REMEMBERED:
            return
        for name, ticks in (*useful, *((name, ticks) for name, _, ticks in endless)):
            self._useful[name] = max(ticks, self._useful.get(name, 0))
        for name, asked, _ in endless:
            self._endless.setdefault(name, set()).add(asked)

    def confirm(self, loops: list[tuple[str, str]]) -> None:
        """A loop that asks a second page's server for the same thing need not be heard out again."""
        for name, asked in loops:
            if asked in self._endless.get(name, ()):
                self._endless[name].add("")

    def excused_loops(self) -> dict[str, int]:
        """For each loop that never ends, the ticks that are worth waiting for.

        One that makes requests is first known only by its address, as the same code may poll for content
        on another page.
        """
        return {
            name if "" in asked or len(asked) > 1 else f"{name} {min(asked)}": self._useful[name]
            for name, asked in self._endless.items()
        }
