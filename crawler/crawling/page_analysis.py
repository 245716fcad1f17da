"""All that a crawl learns from one fetched page without the archive or earlier pages. It runs in a worker process."""

from dataclasses import dataclass, replace

from crawler import rules
from crawler.config import Config
from crawler.errors import FetchError
from crawler.frontier.content_first import comparable_lines, content_scorer_for
from crawler.frontier.copy_traps import PossibleCopy, as_possible_copy
from crawler.frontier.duplicates import fingerprint_of
from crawler.frontier.focus import TopicScorer
from crawler.frontier.scope import Scope
from crawler.frontier.series_traps import SeriesPage, as_series_page
from crawler.model import Extraction, Fetched, Row
from crawler.rules import PageView
from crawler.rules.challenges import challenge_in_page
from crawler.rules.details import read_detail_page
from crawler.rules.unused_controls import find_controls
from crawler.text.near_duplicates import Fingerprint
from crawler.urls import reasons


@dataclass(frozen=True)
class AnalysisRequest:
    """`carried` and `growth` come from the page's queue entry, and `controls` are the kinds of control to look for."""

    carried: Row | None
    growth: int
    detail_of: tuple[str, ...]
    controls: frozenset[str]
    # This is false if `on_link` has to see the links first. It runs in the user's own process.
    checks_links: bool
    needs_lines: bool


@dataclass(frozen=True)
class CheckedLinks:
    """An extraction whose links have the scope's verdict and a score, and what the trap detectors need to know."""

    extraction: Extraction
    series: SeriesPage | None
    copy: PossibleCopy | None


@dataclass(frozen=True)
class Analysis:
    request: AnalysisRequest
    found: CheckedLinks | Extraction
    details: dict[str, tuple[Row, list[str]]]
    controls: list[str]
    lines: list[str] | None
    fingerprint: Fingerprint | None


class PageAnalyser:
    def __init__(self, config: Config, scope: Scope) -> None:
        self._config = config
        self._scope = scope
        self._content_scorer = content_scorer_for(config)
        self._topic_scorer = TopicScorer(config) if config.order == "focused" else None

    def analyse(self, fetched: Fetched, request: AnalysisRequest) -> Analysis:
        """Raises what `check_content` raises."""
        config = self._config
        self.check_content(fetched)
        extraction = rules.read(config, fetched, request.carried)
        detail_of = [rule.name for rule in config.rules if rule.detail and rule.name in request.detail_of]
        return Analysis(
            request,
            found=self.check_links(fetched, extraction, request.growth) if request.checks_links else extraction,
            details={name: read_detail_page(config, name, [fetched]) for name in detail_of},
            controls=find_controls(config, fetched, request.controls),
            lines=comparable_lines(fetched) if request.needs_lines else None,
            fingerprint=fingerprint_of(fetched) if config.scope.duplicates else None,
        )

    def check_content(self, fetched: Fetched) -> None:
        """Raise FetchError if the page is a bot challenge, or says that its content is gone."""
        if challenge := challenge_in_page(fetched):
            raise FetchError(challenge, status=fetched.document.status)
        if fetched.captures and any(rule.gone_if for rule in self._config.rules):
            selector = PageView(self._config, fetched, fetched.captures[0]).gone
            if selector:
                raise FetchError(f"{reasons.GONE}: gone_if {selector} matches", status=fetched.document.status)

    def check_links(self, fetched: Fetched, extraction: Extraction, growth: int) -> CheckedLinks:
        links = tuple(self._scope.check_link(link, fetched.final_url, growth) for link in extraction.links)
        extraction = replace(extraction, links=links)
        if self._content_scorer:
            extraction = self._content_scorer.score_page(fetched, extraction)
        if self._topic_scorer:
            extraction = self._topic_scorer.score_page(fetched, extraction)
        return CheckedLinks(extraction, as_series_page(fetched, links), as_possible_copy(fetched, links))
