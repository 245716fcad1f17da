"""`crawler init`: proposes a config for a page. For a list, that is the whole job: tabs, pages, rows and details."""

from collections.abc import Callable
from dataclasses import dataclass

from crawler import urls
from crawler.commands.init.config_text import config_text
from crawler.commands.init.list_explorer import ListExplorer
from crawler.commands.init.sample_run import SampleRun
from crawler.commands.init.trials import Trial, Trials
from crawler.config import Config
from crawler.crawling.fetchers import Fetchers
from crawler.frontier.seeds import first_url
from crawler.model import Row
from crawler.rules.suggest import list_patterns, main_list
from crawler.rules.suggest.detail_fields import Example, detail_actions, detail_fields
from crawler.rules.suggest.detection import detect_kind, fields_beside_detected, is_about_one_product
from crawler.rules.suggest.proposals import Spec, as_yaml
from crawler.rules.widget_signs import has_widgets

# `expect.min_records` is this share of the rows that are known, because a list may also shrink.
_EXPECTED_SHARE = 0.8


@dataclass(frozen=True)
class Proposal:
    """`records` are those that the config gave in its trial. `notes` say what could not be tried."""

    text: str
    records: list[Row]
    notes: list[str]


async def propose_config(config: Config, file_name: str, report: Callable[[str], None]) -> Proposal:
    """Propose a config for the first seed. `file_name` is only used in its comments. `report` announces each trial."""
    url = first_url(config)
    async with Fetchers.open(config, {urls.site(url)}) as fetchers:
        trials = Trials(config, fetchers, url)
        first = await trials.visit(url)
        head = {"name": config.name, "seeds": [first.url]}
        page = first.views[0]
        items = [] if is_about_one_product(page) else main_list.repeating_items(page.root)
        explorer = ListExplorer(trials, first, items, report) if items else None
        if explorer is None or not explorer.job.fields:
            settings, records = await _single_page(trials, first)
            return Proposal(config_text(head | _snapshot_for([first]) | settings, file_name, records), records, [])
        run = SampleRun(trials, await explorer.explore(), report)
        await run.complete_job(first, explorer.second_page)
    records = run.records()
    # The states of a list that actions click through are captures of their own, and get no widgets.
    head |= _snapshot_for(run.detail_pages if "actions" in run.job.rule() else [first, *run.detail_pages])
    settings = {
        "scope": {"max_depth": 1},
        "rules": [run.job.rule()],
        "expect": {"min_records": max(int(_EXPECTED_SHARE * (run.job.total or len(records))), 1)},
    }
    notes = explorer.notes + run.notes + _offer_detect(run.detail_pages)
    return Proposal(config_text(head | settings, file_name, records), records, notes)


def _offer_detect(details: list[Trial]) -> list[str]:
    kinds = {detect_kind(trial.views[0]) for trial in details}
    if len(kinds) != 1 or (kind := kinds.pop()) is None:
        return []
    rule = {"name": kind, "match": list_patterns.pattern_for_siblings(details[0].url), "detect": kind}
    return [f"The details can also be read with no selectors, by the rule {as_yaml(rule)}"]


def _snapshot_for(trials: list[Trial]) -> Spec:
    captures = (capture for trial in trials if trial.config.render != "http" for capture in trial.parts[0].captures)
    return {"snapshot": {"interactive": True}} if any(map(has_widgets, captures)) else {}


async def _single_page(trials: Trials, trial: Trial) -> tuple[Spec, list[Row]]:
    """Return the settings that make one record of each page like this one, and the record of this one."""
    rule: Spec = {"name": "page", "match": list_patterns.pattern_for_siblings(trial.url)}
    if trials.can_click and (actions := detail_actions(_example(trial))):
        rule["actions"] = actions
        trial = await trials.visit(trial.url, rule)
    fields = detail_fields([_example(trial)])
    if kind := detect_kind(trial.views[0]):
        rule["detect"] = kind
        fields = fields_beside_detected(fields, kind, trial.views[0])
    settings: Spec = {"scope": {"max_pages": 100}}
    if fields:
        rule["fields"] = fields
    elif not kind:
        return settings, []
    return settings | {"rules": [rule]}, [record.fields for record in trial.records(trials.config_with(rule))]


def _example(trial: Trial) -> Example:
    return Example([(page.root, page) for page in trial.views])
