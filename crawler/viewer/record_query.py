"""The records that a request asks for: those of one crawl and one rule, filtered and sorted."""

from functools import cached_property
from typing import Any, NamedTuple

from crawler.analysis.record_filters import RecordFilter, sort_records
from crawler.archive.reader import ArchiveReader
from crawler.model import Row
from crawler.viewer.record_cache import RecordSet
from crawler.viewer.request_context import NotFound, RequestContext


class Selection(NamedTuple):
    """`messages` say why there are no records, if there are none."""

    filter: RecordFilter
    records: list[Row]
    messages: list[str]


class RecordQuery:
    """Reads the parameters `crawl`, `rule`, `find`, `sort` and `f.FIELD`. With no crawl, records are the last good."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        self.crawl = context.crawl_number() if context.text("crawl") else None
        loaded = context.state.records.get(self.crawl)
        self.counts = loaded.counts
        self.rule = context.text("rule") or max(self.counts, key=self.counts.__getitem__, default="")
        # A rule may have no records in the chosen crawl, and then the screen must still offer the other crawls.
        if self.counts and self.rule not in self.counts and not self._is_rule_of_any_crawl():
            raise NotFound(f"There are no records of a rule named {self.rule}.")
        self.all = loaded.by_rule.get(self.rule) or RecordSet([])
        self.key = (context.field_filters(), context.text("find"))

    def _is_rule_of_any_crawl(self) -> bool:
        crawls = (self._context.archive.for_crawl(row.id) for row in self._context.archive.crawls())
        return any(rule.name == self.rule for crawl in crawls for rule in crawl.config.rules)

    @cached_property
    def reader(self) -> ArchiveReader:
        return self._context.archive.for_crawl(self.crawl) if self.crawl else self._context.last_good

    @cached_property
    def selection(self) -> Selection:
        records = self.all.records

        def select() -> Selection:
            record_filter = RecordFilter(lambda: records, self.all.names, *self.key, self.all.text_of)
            selected = list(record_filter.select(records))
            return Selection(record_filter, selected, [] if selected else record_filter.why_empty())

        return self.all.cached(("filter", self.key), select)

    def sorted(self) -> list[Row]:
        if not (order := self._context.text("sort")):
            return self.selection.records
        return self.all.cached(("sort", self.key, order), lambda: sort_records(self.selection.records, order))

    def variables(self) -> dict[str, Any]:
        """Return what every template about records needs."""
        collapses = [] if self.crawl else self._context.last_good.collapses
        return {
            "query": self,
            "collapses": [str(collapse) for collapse in collapses if collapse.rule == self.rule],
            "rules": self.counts,
            "rule": self.rule,
            "numbers": self.all.numbers,
            "total": len(self.all.records),
        }
