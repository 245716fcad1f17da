"""What `init` has learnt about a list so far, and the rule that follows from it."""

from dataclasses import dataclass, field

from crawler.rules.suggest import naming
from crawler.rules.suggest.proposals import Spec

RULE_NAME = "item"
# A rule opens the details of its items only if it has a field to read there. This one serves until those are known.
ANY_DETAIL_FIELD = {"detail text": {"css": "*"}}


@dataclass
class Job:
    """`tabs`, `next_button` and `opener` are the targets of clicks. `total` is the stated number of rows."""

    match: list[str]
    each: Spec
    fields: dict[str, Spec]
    rows_on_a_page: int
    total: int | None = None
    tabs: str | None = None
    next_button: str | None = None
    next_link: Spec | None = None
    scrolls: bool = False
    has_undrawn_rows: bool = False
    opener: str | None = None
    detail_link: Spec | None = None
    detail_actions: list[Spec] = field(default_factory=list)
    detail_fields: dict[str, Spec] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)

    @property
    def tab_field(self) -> str:
        return naming.free_name("tab" if "category" in self.fields else "category", self.fields)

    def rule(self) -> Spec:
        """Return the rule for the whole list. Each limit leaves room for the list to grow."""
        total = self.total or 0
        pages = max(1000, 2 * total // self.rows_on_a_page)
        rows = 2 * self.rows_on_a_page if self.rows_on_a_page > 100 else None
        return self._rule(tabs=None, pages=pages, rows=rows, screens=max(1000, total))

    def trial_rule(self, *, tabs: int = 2, rows: int = 1) -> Spec:
        """Return the same rule for the first rows of two pages in the first tabs. It applies to any URL."""
        return self._rule(tabs=tabs, pages=1, rows=rows, screens=3) | {"match": []}

    def _rule(self, *, tabs: int | None, pages: int, rows: int | None, screens: int) -> Spec:
        steps: list[Spec] = []
        if self.scrolls:
            steps.append({"scroll": "body", "max": screens})
        if self.opener:
            steps.append(_without_empty({"click_each": self.opener, "max": rows}))
        if self.next_button:
            steps = [_without_empty({"click_until_gone": self.next_button, "max": pages, "do": steps})]
        if self.tabs:
            steps = [_without_empty({"click_each": self.tabs, "as": self.tab_field, "max": tabs, "do": steps})]
        detail = {"follow": self.detail_link, "actions": self.detail_actions, "fields": self.detail_fields}
        rule = {
            "name": RULE_NAME,
            "match": self.match,
            "actions": steps,
            "each": self.each,
            "fields": self.fields,
            "detail": _without_empty(detail) if self.detail_fields else None,
            "key": self.key,
        }
        return _without_empty(rule) | {"follow": [self.next_link] if self.next_link else []}


def _without_empty(mapping: Spec) -> Spec:
    return {key: value for key, value in mapping.items() if value}
