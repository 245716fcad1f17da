"""Applying rules to an archive's saved pages, with no network."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crawler import rules
from crawler.archive.database import open_to_write
from crawler.archive.reader import Archive
from crawler.archive.writer import ArchiveWriter
from crawler.config import Config, load_config
from crawler.fetch.browser.traffic import DATA
from crawler.model import Extraction, Fetched, ProgressBar


@dataclass
class FillRates:
    """For each rule, its records; for each of its fields, those with a value, and some pages without."""

    source: str
    config: Config
    pages: int = 0
    records: Counter[str] = field(default_factory=Counter)
    filled: Counter[tuple[str, str]] = field(default_factory=Counter)
    misses: dict[tuple[str, str], dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def count(self, archive: Archive) -> None:
        for record in archive.records():
            self.records[record["_rule"]] += 1
            for name, value in record.items():
                self.filled[record["_rule"], name] += value not in (None, [], {})
                if value in (None, [], {}) and len(self.misses[record["_rule"], name]) < 3:
                    self.misses[record["_rule"], name][record["_url"]] = None

    def lines(self) -> Iterator[str]:
        for rule in (rule for rule in self.config.rules if rule.fields):
            total = self.records[rule.name]
            yield f"{rule.name}: {total:,} records" + ("" if total else "; the rule matched nothing")
            for name in rule.fields if total else ():
                filled = self.filled[rule.name, name]
                yield f"  {name:20} {filled * 1000 // total / 10:5.1f}%  {filled:,} of {total:,}"
                yield from (f"      empty on {url}" for url in self.misses[rule.name, name])


def extract(root: Path, config_file: Path | None, *, all_crawls: bool, bar: ProgressBar) -> FillRates:
    with closing(Archive.open(root)) as archive:
        stored, about, numbers = archive.config, archive.about(), [crawl.id for crawl in archive.crawls()]
    if config_file is None and about.config_file and (root / about.config_file).is_file():
        config_file = root / about.config_file
    new = load_config(config_file) if config_file else stored
    rates = FillRates(str(config_file.resolve()) if config_file else "the archive", new)
    with open_to_write(root) as db:
        for number in numbers if all_crawls else numbers[-1:]:
            ledger = ArchiveWriter(db, root, stored, crawl=number)
            rates.pages += _apply(ledger, new, bar)
            ledger.read(rates.count)
    return rates


def _carries(config: Config) -> bool:
    return any(follow.carry for rule in config.rules for follow in rule.follow or ())


def _apply(ledger: ArchiveWriter, new: Config, bar: ProgressBar) -> int:
    old = ledger.read(lambda archive: archive.config)
    browser = old.browser.model_copy(update={"timezone": new.browser.timezone or old.browser.timezone})
    config = old.model_copy(update={"rules": new.rules, "browser": browser})
    if config != old:
        # The next run reads the links again, with whatever rules it is given.
        ledger.note(config=config.for_archive(), read_with=f"{(ledger.read_with or '').partition(':')[0]}:extracted")
    saved, kinds = ledger.read(Archive.saved_ids), DATA if config.reads_responses else ()
    carries = _carries(config)
    if carries or _carries(old):
        ledger.forget_carried()

    def read(fetched: Fetched, visit: Any) -> Extraction:
        reading = rules.read(config, fetched, visit.carried, links=carries)
        ledger.queue.carry_along(reading.links)
        return reading

    late = ledger.queue.carried_late
    with bar("Extracting", len(saved)) as advance:
        for url_id in saved:
            late.discard(url_id)
            ledger.reread(url_id, read, links=False, kinds=kinds)
            advance()
    while late:
        ledger.reread(late.pop(), read, links=False, kinds=kinds)
    return len(saved)
