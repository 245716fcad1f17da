"""Writing a config with new selectors for those that a site's redesign broke, from the archive alone."""

import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

from crawler import urls
from crawler.archive.last_good import LastGoodReader
from crawler.archive.reader import ArchiveReader
from crawler.archive.rows import Visit
from crawler.config import Config, Rule, load_config, yaml_edits
from crawler.config.load import text_errors
from crawler.config.values import first_match
from crawler.config.yaml_file import YamlFile, dotted
from crawler.errors import ConfigError
from crawler.export.output_file import check_output, replacing
from crawler.fetch.browser.traffic import API_TYPES
from crawler.model import ProgressBar
from crawler.rules import PageView
from crawler.rules.repair.findings import Finding, PagePair
from crawler.rules.repair.rule_repair import RuleRepair

_PAGES_IN_MEMORY = 50


@dataclass
class RepairReport:
    """`findings` are by the name of their rule. `unchecked` names the rules whose pages the latest crawl lacks."""

    root: Path
    output: Path | None
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    was_stored_config: bool = False

    @property
    def is_complete(self) -> bool:
        return all(finding.new for _, finding in self.findings)

    def lines(self) -> Iterator[str]:
        for rule, finding in self.findings:
            yield f"{rule}: {dotted(finding.path)}"
            yield f"  old  {_shown(finding.old)}"
            yield f"  new  {_shown(finding.new) if finding.new else 'no selector is good enough'}"
            yield f"       {finding.evidence}"

    def advice(self) -> Iterator[str]:
        repaired = [finding for _, finding in self.findings if finding.new]
        if self.findings:
            yield f"Repaired {len(repaired):,} of {len(self.findings):,} broken selectors."
        else:
            yield "No selector that worked on the earlier pages is broken. `--from N` compares with another crawl."
        if not self.is_complete:
            yield "The others are unchanged; `crawler debug` helps to choose new ones."
        if self.unchecked:
            yield f"Not checked, because the latest crawl saved none of their pages: {', '.join(self.unchecked)}."
        if self.output is None:
            if repaired:
                yield "Nothing was written; name a file with -o."
            return
        root, output = shlex.quote(str(self.root)), shlex.quote(str(self.output))
        yield f"Wrote {self.output}."
        if self.was_stored_config:
            yield "It is made from the archive's copy of the config, which has no comments, login, headers or proxy."
        if repaired:
            yield f"Apply it to the saved pages: crawler extract {root} -c {output}"
        if repaired and (self.unchecked or any(finding.path[0] == "follow" for finding in repaired)):
            yield f"Fetch the pages that were missed, then repair again: crawler run {output} -o {root}"


def _shown(source: dict[str, Any]) -> str:
    if list(source) == ["css"] and isinstance(source["css"], str):
        return source["css"]
    return yaml_edits.one_line(source)


class _Versions:
    """The pages of one rule that both the latest crawl and an earlier one saved."""

    def __init__(self, rule: Rule, config: Config, old: ArchiveReader, new: ArchiveReader) -> None:
        self._rule = rule
        self._config = config
        self._old = old
        self._new = new
        self._config_of = cache(lambda crawl: old.for_crawl(crawl).config)
        self._pair = lru_cache(_PAGES_IN_MEMORY)(self._load)
        self.visits = [
            visit
            for visit in old.visits_in_state("saved")
            if not rule.match or first_match(rule.match, urls.split_anchor(visit.final_url or visit.url)[0])
        ]

    def pairs(self) -> Iterator[PagePair]:
        for visit in self.visits:
            pair = self._pair(visit.url_id)
            if pair and any(rule is pair.old_rule for page in pair.old for rule in page.rules):
                yield pair

    def pair_at(self, url: str) -> PagePair | None:
        visit = self._old.visit_by_url(url)
        return self._pair(visit.final_id) if visit and visit.final_id else None

    def _load(self, url_id: int) -> PagePair | None:
        old, new = self._old.existing_visit(url_id), self._new.visit(url_id)
        old_config = self._config_of(old.crawl_id)
        old_rule = next((rule for rule in old_config.rules if rule.name == self._rule.name), None)
        if old_rule is None or new is None:
            return None
        after = _views(self._new, new, self._config)
        before = _views(self._old, old, old_config) if after else []
        return PagePair(old_rule, before, after) if before else None


def _views(archive: ArchiveReader, visit: Visit, config: Config) -> list[PageView]:
    """A redesign may move a page, so a redirect is followed."""
    final = archive.visit(visit.final_id) if visit.final_id else None
    if final is None or final.state != "saved":
        return []
    fetched = archive.fetched_if_intact(final.url_id, API_TYPES if config.reads_responses else ())
    # A field of type `file` is compared by its URL, because a broken selector has saved no file.
    return [replace(page, file_urls={}) for page in PageView.of(config, fetched)] if fetched else []


def repair(
    root: Path, config_file: Path | None, output: Path | None, old_crawl: int | None, bar: ProgressBar
) -> RepairReport:
    report = RepairReport(root, output)
    with closing(ArchiveReader.open(root)) as archive:
        earlier = [crawl.id for crawl in archive.crawls()][:-1]
        if not earlier:
            raise ConfigError(f"{root} has one crawl, and repair compares two; `crawler run --refresh` makes another")
        if old_crawl is not None and old_crawl not in earlier:
            raise ConfigError(f"--from {old_crawl}: the earlier crawls are {', '.join(map(str, earlier))}")
        if output:
            check_output(output, archive, may_be_config=True)
        own_file = archive.crawl_row().config_file
        if config_file is None and own_file and (root / own_file).is_file():
            config_file = root / own_file
        report.was_stored_config = config_file is None
        config = load_config(config_file) if config_file else archive.config
        text = _config_text(config_file, archive)
        with bar("Checking rules", len(config.rules)) as advance:
            for position, rule in enumerate(config.rules):
                old = archive.for_crawl(old_crawl) if old_crawl else LastGoodReader.before(archive, rule.name)
                for finding in _check(
                    rule, _Versions(rule, config, old or archive.for_crawl(earlier[0]), archive), report
                ):
                    text, finding = _apply(text, position, finding)
                    report.findings.append((rule.name, finding))
                advance()
    if output:
        with replacing(output) as temporary:
            temporary.write_bytes(text.encode())
    return report


def _check(rule: Rule, versions: _Versions, report: RepairReport) -> list[Finding]:
    if versions.visits and not any(versions.pairs()):
        report.unchecked.append(rule.name)
        return []
    rule_repair = RuleRepair(rule, versions.pairs, versions.pair_at)
    findings = rule_repair.findings()
    if rule_repair.lacks_details:
        report.unchecked.append(f"{rule.name}.detail")
    return findings


def _config_text(path: Path | None, archive: ArchiveReader) -> str:
    if path is None:
        return yaml.safe_dump(archive.crawl_row().config, allow_unicode=True, sort_keys=False)
    with text_errors(path):
        return path.read_bytes().decode("utf-8-sig")


def _apply(text: str, position: int, finding: Finding) -> tuple[str, Finding]:
    """Return the edited text. If it cannot be edited, the finding says what to write by hand."""
    if finding.new is None:
        return text, finding
    values = {key: value for key, value in finding.new.items() if finding.old.get(key) != value}
    removed = [key for key in finding.old if key not in finding.new]
    try:
        edited = yaml_edits.set_keys(text, ("rules", position, *finding.path), values, removed)
        load_config(YamlFile(edited, "the new config").value or {})
    except ConfigError as error:
        return text, replace(finding, new=None, evidence=f"{_shown(finding.new)} works, but {error}")
    return edited, finding
