"""Runs a job on its first rows and pages, and then chooses its source, its detail's fields and its key."""

import re
from collections.abc import Callable
from dataclasses import replace

from crawler.commands.init.job import ANY_DETAIL_FIELD, RULE_NAME, Job
from crawler.commands.init.trials import Trial, Trials
from crawler.model import DETAIL_URL, Row
from crawler.rules import PageView
from crawler.rules.details import read_detail_page
from crawler.rules.items import dialog_ids, read_items
from crawler.rules.suggest.detail_fields import Example, detail_actions, detail_fields
from crawler.rules.suggest.item_fields import key_fields
from crawler.rules.suggest.json_rows import JsonRows, find_json_rows
from crawler.rules.suggest.proposals import Spec
from crawler.tree import Element, text_of

_MAX_EXAMPLES = 3
# A grid may count its header among its rows, or leave it out.
_TOTAL_TOLERANCE = 1.05


class SampleRun:
    def __init__(self, trials: Trials, job: Job, report: Callable[[str], None]) -> None:
        self.job = job
        self.notes: list[str] = []
        self._trials = trials
        self._report = report
        self._lists: list[Trial] = []
        self._detail_pages: dict[str, Trial] = {}

    async def complete_job(self, first: Trial, second_page: Trial | None) -> None:
        if self.job.opener or self.job.detail_link:
            self.job.detail_fields = ANY_DETAIL_FIELD
        self._lists = [first, second_page] if second_page else [first]
        await self._run()
        self._drop_wrong_types()
        examples = self._dialogs()
        if examples:
            self.job.detail_actions = detail_actions(examples[0])
            if self.job.detail_actions:
                await self._run()
                examples = self._dialogs()
        else:
            self._prefer_json()
            examples = await self._pages()
        self.job.detail_fields = detail_fields(examples) if examples else {}
        if not self.job.detail_fields and (self.job.opener or self.job.detail_link):
            self.notes.append("The details of the items gave no fields, so the config does not open them.")
            self.job.opener = None
        if self.job.has_undrawn_rows and self.job.opener:
            self.notes.append("The list draws only the rows in view, so only some rows will get their details.")
        if self.job.detail_actions:
            blocked = [request for trial in (self._lists[0], *self._detail_pages.values()) for request in trial.blocked]
            self.notes += [
                f"A click in the detail was kept from sending {request}, so a field may be empty above. "
                "A crawl will send it. If it changes the site, remove the detail's actions."
                for request in blocked[:1]
            ]
        self.job.key = key_fields(self.job.fields, self._rows(self.job))

    @property
    def detail_pages(self) -> list[Trial]:
        return list(self._detail_pages.values())

    def records(self) -> list[Row]:
        """Return what the finished job gives for the pages that were visited."""
        rows = self._rows(self.job)
        config = self._trials.config_with(self.job.trial_rule())
        for row in rows:
            if trial := self._detail_pages.get(row.get(DETAIL_URL, "")):
                row |= read_detail_page(config, RULE_NAME, trial.parts)[0]
        return rows

    async def _run(self) -> None:
        rule = self.job.trial_rule(rows=1 if self.job.tabs and self.job.next_button else 2)
        if "actions" in rule:
            self._report("Trying the whole config")
            self._lists[0] = await self._trials.visit(self._lists[0].url, rule)

    def _rows(self, job: Job) -> list[Row]:
        config = self._trials.config_with(job.trial_rule())
        return [record.fields for trial in self._lists for record in trial.records(config)]

    def _rows_as_text(self, job: Job) -> list[Row]:
        return self._rows(replace(job, fields={name: _as_text(spec) for name, spec in job.fields.items()}))

    def _drop_wrong_types(self) -> None:
        """A column of numbers may say "negotiable" on the second page. It then stays text."""
        typed, texts = self._rows(self.job), self._rows_as_text(self.job)
        for name, spec in self.job.fields.items():
            filled = sum(bool(re.search(r"\w", str(row[name] or ""))) for row in texts)
            if len(typed) == len(texts) and sum(row[name] is not None for row in typed) < filled:
                self.job.fields[name] = _as_text(spec)

    def _dialogs(self) -> list[Example]:
        trial = self._lists[0]
        examples = {}
        views = trial.views
        for page in (page for page in views if page.dialog_id is None and page.rules):
            for item in read_items(page.rules[0], page):
                for name in dialog_ids(item)[:1]:
                    shown = [view for view in views if view.dialog_id == name]
                    scopes = [(scope, view) for view in shown for scope in _opened_parts(view)]
                    if scopes:
                        examples[name] = Example(scopes, item.fields | page.state)
        return list(examples.values())

    async def _pages(self) -> list[Example]:
        rows = [row for row in self._rows(self.job) if row.get(DETAIL_URL) and self._trials.covers(row[DETAIL_URL])]
        if not rows:
            return []
        # Rows that are far apart differ most, because they come from different pages and tabs.
        positions = (number * (len(rows) - 1) // (_MAX_EXAMPLES - 1) for number in range(_MAX_EXAMPLES))
        by_url = {rows[position][DETAIL_URL]: rows[position] for position in positions}

        async def visit(detail_urls: list[str]) -> list[Example]:
            self._report(f"Reading the detail {detail_urls[0]}")
            self._detail_pages = await self._trials.visit_details(detail_urls, self.job.detail_actions)
            return [
                Example([(page.root, page) for page in trial.views], _own_fields(by_url[url]))
                for url, trial in self._detail_pages.items()
            ]

        examples = await visit(list(by_url))
        if examples and self._trials.can_click and (actions := detail_actions(examples[0])):
            self.job.detail_actions = actions
            examples = await visit(list(self._detail_pages))
        return examples

    def _prefer_json(self) -> None:
        """Read the rows from the page's JSON if that gives every row and column, with the same tab and detail."""
        shown = self._rows_as_text(self.job)
        columns = [{name: row[name] for name in self.job.fields} for row in shown]
        found = find_json_rows(columns, [response for trial in self._lists for response in trial.responses])
        job = found and self._job_from(found, shown)
        if not found or not job:
            return
        loaded = self._rows_as_text(job)

        def identity(row: Row) -> tuple[str, str | None]:
            return " ".join(str(row[found.anchor]).split()), row.get(job.tab_field)

        # The page may show only a part of what it loads, for example the rows that pass its filter.
        has_more = job.scrolls or job.next_button or job.next_link
        limit = max(_TOTAL_TOLERANCE * job.total if job.total else len(loaded) * bool(has_more), len(shown))
        if len(loaded) <= limit and set(map(identity, shown)) <= set(map(identity, loaded)):
            self.job = job
            is_loaded_at_once = job.total and len(loaded) >= job.total and found.response_count == 1
            if is_loaded_at_once and not job.tabs:
                job.next_button = None

    def _job_from(self, found: JsonRows, shown: list[Row]) -> Job | None:
        """Returns None if the JSON lacks a column, or the values from which the URL of a detail is built."""
        job = self.job
        template = found.url_template({n: row[DETAIL_URL] for n, row in enumerate(shown) if row.get(DETAIL_URL)})
        missing = set(job.fields) - set(found.paths) - ({"url"} if template else set())
        if missing or (job.detail_fields and not template):
            return None
        fields = found.fields(job.fields, reserved=[job.tab_field])
        link = {"url": template} if template else None
        return replace(job, each=found.each, fields=fields, opener=None, detail_link=link)


def _opened_parts(page: PageView) -> list[Element]:
    """A click may fill several places. The one with the most text comes first."""
    return sorted(page.root.iterfind(".//*[@_opened]"), key=lambda part: -len(text_of(part)))


def _as_text(spec: Spec) -> Spec:
    return {key: value for key, value in spec.items() if key != "type" or value == "url"}


def _own_fields(row: Row) -> Row:
    return {name: value for name, value in row.items() if name != DETAIL_URL and name not in ANY_DETAIL_FIELD}
