"""Groups a site's pages by the template that made them, as far as their URLs and their structure show it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from crawler.fetch.auto.comparison import is_similar
from crawler.urls.patterns import UrlPattern

Shortcut = Literal["http", "route"]
SHORTCUTS: tuple[Shortcut, ...] = ("http", "route")
MAX_TEMPLATES = 40
_REQUIRED_CHECKS = 3
# With this many folders of one structure, the folders' names are taken to be data, such as the names of users.
_MAX_SIMILAR_TEMPLATES = 3
_MAX_PARAMETERS = 20
_MAX_VERIFIED_PARTS = 1000


@dataclass(eq=False)
class Template:
    """A group of pages, and what the checks of the shortcuts have shown for it."""

    pattern: UrlPattern
    structure: frozenset[str]
    page_count: int = 0
    passed_checks: Counter[Shortcut] = field(default_factory=Counter)
    rejected: set[Shortcut] = field(default_factory=set)
    # The shortcuts whose first check has started.
    tried: set[Shortcut] = field(default_factory=set)
    # The dynamic parts of the pages for which `http` gave the right result.
    verified_parts: set[int] = field(default_factory=set)
    pages_since_check: int = 0
    pages_by_method: Counter[str] = field(default_factory=Counter)

    def allows(self, shortcut: Shortcut) -> bool:
        return shortcut not in self.rejected

    def has_passed(self, shortcut: Shortcut) -> bool:
        return self.allows(shortcut) and self.passed_checks[shortcut] > 0

    def trusts(self, shortcut: Shortcut) -> bool:
        return self.allows(shortcut) and self.passed_checks[shortcut] >= _REQUIRED_CHECKS

    def record_check(self, shortcut: Shortcut, *, has_passed: bool) -> None:
        self.tried.add(shortcut)
        if has_passed:
            self.passed_checks[shortcut] += 1
        else:
            self.rejected.add(shortcut)

    def add_verified_parts(self, parts: set[int]) -> None:
        if len(self.verified_parts) < _MAX_VERIFIED_PARTS:
            self.verified_parts |= parts

    def covers_path(self, pattern: UrlPattern) -> bool:
        ours, theirs = self.pattern.folders, pattern.folders
        return len(ours) == len(theirs) and all(our in ("*", their) for our, their in zip(ours, theirs, strict=True))

    def covers(self, pattern: UrlPattern) -> bool:
        return self.covers_path(pattern) and set(pattern.query) <= set(self.pattern.query)

    def widen(self, pattern: UrlPattern) -> None:
        """For example, `/red-kettle/p/*` and `/blue-mug/p/*?tab` give `/*/p/*?tab`."""
        pairs = zip(self.pattern.folders, pattern.folders, strict=True)
        query = self.pattern.query
        if len(query) < _MAX_PARAMETERS:
            query = tuple(sorted({*query, *pattern.query}))
        self.pattern = replace(
            pattern, folders=tuple(our if our == their else "*" for our, their in pairs), query=query
        )


class Templates:
    """The templates of one site. When there are too many, the one with the fewest pages is forgotten."""

    def __init__(self) -> None:
        self.all: list[Template] = []

    def predict(self, url: str) -> Template | None:
        """Returns the likeliest template of a page that has not been fetched: the narrowest, and then the largest."""
        pattern = _pattern_of(url)
        covering = (template for template in self.all if template.covers(pattern))
        return min(covering, key=_narrowest_first, default=None)

    def add_page(self, url: str, structure: frozenset[str]) -> tuple[Template, bool]:
        """Returns the template of a fetched page, and whether that covered the page's URL already."""
        pattern = _pattern_of(url)
        similar = [
            template
            for template in self.all
            if len(template.pattern.folders) == len(pattern.folders) and is_similar(template.structure, structure)
        ]
        known = min((template for template in similar if template.covers(pattern)), key=_narrowest_first, default=None)
        template = known or _widened(similar, pattern) or self._add(Template(pattern, structure))
        template.page_count += 1
        return template, known is not None

    def _add(self, template: Template) -> Template:
        if len(self.all) >= MAX_TEMPLATES:
            self.all.remove(min(self.all, key=lambda other: other.page_count))
        self.all.append(template)
        return template


def _pattern_of(url: str) -> UrlPattern:
    return UrlPattern.of(url).without_values().without_ids().with_any_name()


def _narrowest_first(template: Template) -> tuple[int, int]:
    return template.pattern.folders.count("*"), -template.page_count


def _widened(similar: list[Template], pattern: UrlPattern) -> Template | None:
    """Widens one of the templates with the page's structure, unless the page seems to start a section of its own.

    A folder with several pages, such as `/posts/`, is a section, and another section may have other scripts behind
    the same layout. A folder with one page is more likely that page's name.
    """
    template = next((template for template in similar if template.covers_path(pattern)), None)
    if template is None and similar:
        smallest = min(similar, key=lambda other: other.page_count)
        if smallest.page_count == 1 or len(similar) >= _MAX_SIMILAR_TEMPLATES:
            template = smallest
    if template:
        template.widen(pattern)
    return template
