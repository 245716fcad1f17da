"""Applying rules to an archive's saved pages, with no network."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from crawler.analysis.collapse_check import find_collapses
from crawler.archive.database import open_to_write
from crawler.archive.reader import ArchiveReader
from crawler.archive.writer import ArchiveWriter
from crawler.commands.archive_extractor import ArchiveExtractor
from crawler.config import Config, load_config
from crawler.crawling.detail_rules import detail_rules
from crawler.errors import ConfigError
from crawler.model import ProgressBar
from crawler.offline.rebuild import export_site


@dataclass
class FillRates:
    """The number of records of each rule and, for each field, how many have a value and some pages that have none."""

    source: str
    config: Config
    pages: int = 0
    records: Counter[str] = field(default_factory=Counter)
    extracted: Counter[str] = field(default_factory=Counter)
    filled: Counter[tuple[str, str]] = field(default_factory=Counter)
    misses: dict[tuple[str, str], dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def count(self, archive: ArchiveReader) -> None:
        self.extracted = archive.extracted_counts()
        for record in archive.records():
            self.records[record["_rule"]] += 1
            for name, value in record.items():
                if value not in (None, [], {}):
                    self.filled[record["_rule"], name] += 1
                elif len(self.misses[record["_rule"], name]) < 3:
                    self.misses[record["_rule"], name][record["_url"]] = None

    def lines(self) -> Iterator[str]:
        for rule in (rule for rule in self.config.rules if rule.field_types):
            total = self.records[rule.name]
            if not total:
                cause = "on_record kept none" if self.extracted[rule.name] else "the rule matched nothing"
                yield f"{rule.name}: 0 records; {cause}"
                continue
            yield f"{rule.name}: {total:,} records"
            for name in rule.field_types:
                filled = self.filled[rule.name, name]
                yield f"  {name:20} {filled * 1000 // total / 10:5.1f}%  {filled:,} of {total:,}"
                yield from (f"      empty on {url}" for url in self.misses[rule.name, name])


def extract(root: Path, config_file: Path | None, *, all_crawls: bool, bar: ProgressBar) -> FillRates:
    with closing(ArchiveReader.open(root)) as archive:
        stored, about, numbers = archive.config, archive.crawl_row(), [crawl.id for crawl in archive.crawls()]
        has_hook_results = archive.has_hook_results()
    is_users_choice = config_file is not None
    if config_file is None and about.config_file and (root / about.config_file).is_file():
        config_file = root / about.config_file
    new = load_config(config_file) if config_file else stored
    if is_users_choice:
        new = new.with_hooks()
    elif new.hooks or has_hook_results:
        raise ConfigError(
            "this crawl uses hooks, and code is never run because an archive names it; "
            "if you trust the config and its hooks file, pass it with --config"
        )
    rates = FillRates(str(config_file.resolve()) if config_file else "the archive", new)
    with open_to_write(root) as db:
        for number in numbers if all_crawls else numbers[-1:]:
            writer = ArchiveWriter(db, root, stored, crawl=number)
            rates.pages += _apply_rules(writer, new, bar)
            writer.read(rates.count)
            writer.store_collapses(writer.read(find_collapses))
        if new.saves_files:
            # A changed field may name an image that is stored, but is not yet among the archive's files.
            writer.read(lambda archive: export_site(archive, root))
    return rates


def _apply_rules(writer: ArchiveWriter, new: Config, bar: ProgressBar) -> int:
    """Replace the records of one crawl, and return the number of its saved pages."""
    old = writer.read(lambda archive: archive.config)
    browser = old.browser.model_copy(update={"timezone": new.browser.timezone or old.browser.timezone})
    config = old.model_copy(update={"rules": new.rules, "browser": browser})
    hooks = new.loaded_hooks
    if config != old or hooks or writer.read(ArchiveReader.has_hook_results):
        # No rules have the fingerprint "extracted", so the next run extracts the links again too.
        hosts_fingerprint = (writer.read_with or "").partition(":")[0]
        writer.update_crawl(config=config.for_archive(), read_with=f"{hosts_fingerprint}:extracted")
    if config.carries_fields or old.carries_fields:
        writer.clear_carried_fields()

    writer.set_detail_rules(detail_rules(config))
    writer.set_hooks(hooks)
    saved = writer.read(lambda archive: archive.saved_ids() + archive.partly_saved_ids())
    with bar("Extracting", len(saved)) as advance:
        ArchiveExtractor(writer, config, hooks).extract(saved, advance)
    return len(saved)
