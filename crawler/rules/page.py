"""One capture of a page, together with everything else that rules may read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from crawler import tree, urls
from crawler.archive.file_paths import file_path
from crawler.config import Config, Rule
from crawler.config.values import first_match
from crawler.model import Capture, Fetched, Row
from crawler.rules.json_values import parse_json
from crawler.rules.loaded_responses import LoadedResponses, is_file, saved_files
from crawler.tree.inner_text import HEADING_TAGS
from crawler.tree.selectors import select


@dataclass
class PageView:
    """One capture of a fetched page. A page has several captures if it never shows all its content at once."""

    config: Config
    fetched: Fetched
    capture: Capture
    # If this is set, a field of type `file` adds its URL here and gives that URL. The file need not be saved yet.
    file_urls: dict[str, None] | None = None

    @classmethod
    def of(cls, config: Config, fetched: Fetched) -> list["PageView"]:
        return [cls(config, fetched, capture) for capture in fetched.captures]

    @property
    def root(self) -> tree.Element:
        return self.capture.root

    @cached_property
    def rules(self) -> list[Rule]:
        """The rules that apply to this capture."""
        by_url = self.config.rules_for(urls.split_anchor(self.fetched.final_url)[0])
        return [rule for rule in by_url if rule.when is None or select(self.root, rule.when)]

    @cached_property
    def state(self) -> Row:
        """The `as` fields that were in force, such as the label of the open tab."""
        return next((value for value in parse_json(self.root.get("_state", "")) if isinstance(value, dict)), {})

    @property
    def dialog_id(self) -> str | None:
        """If the capture shows a dialog or a panel that a click opened, the id by which `_opens` refers to it."""
        return self.root.get("_detail")

    @property
    def detail_scopes(self) -> list[tree.Element]:
        """The elements of the dialog or panel that the capture shows. If none is marked, the whole page counts."""
        return self.root.findall(".//*[@_opened]") or [self.root]

    @cached_property
    def cache(self) -> dict[object, Any]:
        """Results that both the records and the links need."""
        return {}

    @cached_property
    def gone(self) -> str | None:
        """The `gone_if` selector that matches, if any."""
        return next((rule.gone_if for rule in self.rules if rule.gone_if and select(self.root, rule.gone_if)), None)

    @cached_property
    def now(self) -> datetime:
        """The time of the fetch, in the browser's time zone. Relative dates count from it."""
        zone = self.config.browser.timezone
        return datetime.fromisoformat(self.fetched.fetched_at).astimezone(ZoneInfo(zone) if zone else UTC)

    @cached_property
    def has_frames(self) -> bool:
        return self.capture.xml.count(b' _url="') > 1

    def document_of(self, element: tree.Element) -> tree.Element:
        return tree.document_of(element) if self.has_frames else self.root

    def resolve(self, reference: str, at: tree.Element | None = None) -> str | None:
        """Make a URL absolute, relative to the document that holds the element `at`."""
        document = self.root if at is None else self.document_of(at)
        return urls.resolve(reference.strip(), document.get("_base"), document.get("_charset", "utf-8"))

    def split_anchor(self, url: str) -> tuple[str, str]:
        """Split a URL into the page and the anchor.

        Sites with hash routes write an anchor as `#/guide?id=setup`. That counts as an anchor if the route is this
        page's and one of its headings has that id.
        """
        route, marker, name = url.rpartition("?id=")
        is_this_route = marker and "#/" in route and route == self.root.get("_url", "").partition("?id=")[0]
        if is_this_route and unquote(name) in self._heading_ids:
            return route, name
        return urls.split_anchor(url)

    @cached_property
    def _heading_ids(self) -> set[str]:
        ids = (heading.get("id", "") for heading in self.root.iter(*HEADING_TAGS))
        return {name for name in ids if not name.isdigit()}

    @cached_property
    def forbids_following(self) -> bool:
        """Whether meta robots or X-Robots-Tag says nofollow, to all robots or to this one by name."""
        names = ("robots", self.config.politeness.robot_name.lower())
        tags = (tag for tag in self.root.iter("meta") if tag.get("name", "").lower() in names)
        directives = [tag.get("content", "") for tag in tags if self.document_of(tag) is self.root]
        for line in self.fetched.document.headers.get("x-robots-tag", "").lower().splitlines():
            applies_to_us = True
            for directive in line.split(","):
                agent, colon, rest = directive.partition(":")
                if colon and not agent.strip().startswith(("max-", "unavailable_after")) and " " not in agent.strip():
                    applies_to_us, directive = agent.strip() in names, rest
                if applies_to_us:
                    directives.append(directive)
        return any({"nofollow", "none"} & set(re.split(r"(?<!:)[\s,;]+", text.lower())) for text in directives)

    @cached_property
    def linked_data(self) -> list[dict[str, Any]]:
        """Every object of the page's JSON-LD that has a type, with the outermost first."""
        scripts = (node for node in self.root.iter("script") if "ld+json" in node.get("type", "").lower())
        pending = [value for script in scripts for value in parse_json(script.text or "")]
        found = []
        for value in pending:
            if isinstance(value, dict):
                if "@type" in value:
                    found.append(value)
                pending.extend(value.values())
            elif isinstance(value, list):
                pending.extend(value)
        return found

    def saved_file(self, url: str) -> str:
        """Return the path of a file in the archive. Raise ValueError if it was not saved with this page."""
        if self.file_urls is not None:
            self.file_urls[urls.without_fragment(url)] = None
            return url
        response = self._files.get(url)
        if response is None or not is_file(response):
            raise ValueError("it was not saved")
        return file_path(response, response.url)

    @cached_property
    def _files(self) -> LoadedResponses:
        return saved_files(self.fetched)

    def json_responses(self, pattern: str) -> Iterator[Any]:
        for response in self.fetched.responses:
            if response.body and response.status < 300 and first_match([pattern], response.url):
                yield from parse_json(response.text)
