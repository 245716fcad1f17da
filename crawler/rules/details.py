"""Reads `detail.fields` from what an item led to: a page of its own, or a dialog in the list's captures."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from crawler.config import Config, Field, Rule
from crawler.config.values import first_match
from crawler.model import Fetched, Row
from crawler.rules.detect import DetectedValues
from crawler.rules.merged_fields import MergedFields
from crawler.rules.page import PageView
from crawler.tree import Element


class _DetailFields:
    """The fields of one detail, both the written and the detected ones."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._kind = rule.detail.detect if rule.detail else None
        self._written = MergedFields(_fields_of(rule))
        self._detected = DetectedValues(self._kind)
        self._was_read = False

    def read(self, scope: Element, page: PageView) -> None:
        self._was_read = True
        self._written.read(scope, page)
        self._detected.read(scope, page)

    def row(self) -> Row:
        """A field that the list's row has is not replaced by a detected one."""
        row = self._detected.joined_with(self._written.row(), _fields_of(self._rule))
        of_item = MergedFields(self._rule.fields).row()
        return {name: value for name, value in row.items() if name not in of_item}

    def problems(self) -> list[str]:
        problems = self._written.problems()
        if self._was_read and not self._detected.is_found:
            problems.append(f"detect: no {self._kind} was found")
        return problems


def empty_detail(rule: Rule) -> Row:
    """Return the fields of a detail that has not been read."""
    return _DetailFields(rule).row()


def _fields_of(rule: Rule) -> dict[str, Field]:
    return rule.detail.fields if rule.detail else {}


def read_detail_page(config: Config, rule_name: str, parts: Iterable[Fetched]) -> tuple[Row, list[str]]:
    """Return the fields that a rule reads on a detail page, and any warnings."""
    merged = _DetailFields(next(rule for rule in config.rules if rule.name == rule_name))
    for part in parts:
        for page in PageView.of(config, part):
            merged.read(page.root, page)
    return merged.row(), [f"{rule_name}.detail.{problem}" for problem in merged.problems()]


class Dialogs:
    """The captures of dialogs and panels in one part of a page, by their ids."""

    def __init__(self, views: list[PageView]) -> None:
        self._views: dict[str, list[PageView]] = defaultdict(list)
        for page in views:
            if page.dialog_id is not None:
                self._views[page.dialog_id].append(page)

    def read(self, rule: Rule, ids: list[str], problems: list[str]) -> Row | None:
        """Return None if none of these dialogs was captured."""
        captured = [name for name in ids if name in self._views]
        if not captured:
            return None
        merged = _DetailFields(rule)
        for name in captured:
            for page in self._views[name]:
                page = self._with_own_responses(rule, page, name, problems)
                for scope in page.detail_scopes:
                    merged.read(scope, page)
        problems += [f"detail.{problem}" for problem in merged.problems()]
        return merged.row()

    def _with_own_responses(self, rule: Rule, page: PageView, name: str, problems: list[str]) -> PageView:
        """The responses of all dialogs are stored together. If each loaded one, their order tells whose it is."""
        patterns = {spec.response for spec in _fields_of(rule).values() if spec.response}
        if not patterns:
            return page
        own = []
        for pattern in sorted(patterns):
            matching = [response for response in page.fetched.responses if first_match([pattern], response.url)]
            if len(matching) == len(self._views):
                own.append(matching[list(self._views).index(name)])
            else:
                problems.append(f"detail: the dialogs did not each load one response {pattern}; read the dialog's text")
        return replace(page, fetched=replace(page.fetched, responses=tuple(own)))
