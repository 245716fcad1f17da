"""Decides which fields are broken, and tests the candidates for each on all pages."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from crawler.config import Field, Rule
from crawler.config.yaml_file import KeyPath
from crawler.rules.fields import is_empty, read_field
from crawler.rules.merged_fields import MergedFields
from crawler.rules.page import PageView
from crawler.rules.repair.agreement import Agreement
from crawler.rules.repair.field_candidates import OldValue, candidates, is_struck
from crawler.rules.repair.findings import Finding, PagePair, changes, is_positional, source_of
from crawler.tree import Element

# Where a record's fields are read: elements or JSON values, each with its capture.
Scopes = list[tuple[Any, PageView]]
Fields = dict[KeyPath, Field]

# Candidates come from the first records in which the old value is found. All records are used to test them.
_RECORDS_WITH_CANDIDATES = 5
_RECORDS_SEARCHED = 40
_MAX_CANDIDATES = 60
_MIN_AGREEMENT_TO_OVERRULE = 0.7


@dataclass(frozen=True)
class Sample:
    """One record: its old values, and where it stands now. `read` is given if it is not read in the ordinary way."""

    old: dict[KeyPath, OldValue]
    scopes: Scopes
    read: Callable[[Field], Any] | None = None

    def value(self, spec: Field) -> Any:
        return self.read(spec) if self.read else _merged_value(spec, self.scopes)


def _merged_value(spec: Field, scopes: Scopes) -> Any:
    # A default would hide that the selector finds nothing.
    merged = MergedFields({"value": spec.model_copy(update={"default": None})})
    for scope, page in scopes:
        merged.read(scope, page)
    return merged.row()["value"]


def old_values(fields: Fields, scopes: Scopes) -> dict[KeyPath, OldValue]:
    values = {}
    for path, spec in fields.items():
        matches = (match for scope, page in scopes for match in read_field(spec, scope, page).matches)
        first, value = next(matches, None), _merged_value(spec, scopes)
        values[path] = OldValue(value)
        if isinstance(first, Element):
            values[path] = OldValue(value, str(first.tag), is_struck(first))
    return values


def page_sample(pair: PagePair, fields_of: Callable[[Rule], Fields]) -> Sample:
    old, new = ([(page.root, page) for page in views] for views in (pair.old, pair.new))
    return Sample(old_values(fields_of(pair.old_rule), old), new)


@dataclass
class _Trial:
    spec: Field
    current: Agreement = field(default_factory=Agreement)
    candidates: dict[str, Field] = field(default_factory=dict)
    searched: int = 0
    located: int = 0

    def add(self, old: OldValue, sample: Sample) -> None:
        value = sample.value(self.spec)
        self.current.add(old.value, value)
        has_enough = self.located >= _RECORDS_WITH_CANDIDATES or self.searched >= _RECORDS_SEARCHED
        if value == old.value or is_empty(old.value) or has_enough:
            return
        self.searched += 1
        found = next(filter(None, (candidates(self.spec, old, *scope) for scope in sample.scopes)), [])
        self.located += bool(found)
        if self.current.equal and self.spec.css:
            # The old selector still works on some pages, so the site may now have two layouts.
            found += [new.model_copy(update={"css": [*self.spec.css, *new.css]}) for new in found[:3] if new.css]
        for candidate in found:
            if len(self.candidates) < _MAX_CANDIDATES:
                self.candidates.setdefault(candidate.model_dump_json(), candidate)

    @property
    def is_lost(self) -> bool:
        return self.current.missing > self.current.total / 2

    @property
    def is_suspect(self) -> bool:
        return self.current.similarity < 0.9 * self.current.total

    def is_overruled_by(self, other: Agreement) -> bool:
        """Whether a selector that still gives values is worse than another. Its values may really have changed."""
        current = self.current
        if other.similarity < _MIN_AGREEMENT_TO_OVERRULE * other.total or other.score <= current.score:
            return False
        if other.missing < current.missing:
            return True
        # A number that has changed is often still shown nearby, as a former price is.
        may_read_something_else = self.spec.type in ("text", "url", "file") or is_positional(self.spec)
        return may_read_something_else and other.score - current.score >= current.total / 4


def repair_fields(fields: Fields, samples: Callable[[], Iterator[Sample]], *, exact: bool = False) -> list[Finding]:
    """With `exact`, a new selector must read every old value."""
    if not fields:
        return []
    trials = {path: _Trial(spec) for path, spec in fields.items()}
    for sample in samples():
        for path in sample.old.keys() & trials.keys():
            trials[path].add(sample.old[path], sample)
    suspects = {path: trial for path, trial in trials.items() if trial.is_suspect}
    results: dict[KeyPath, dict[str, Agreement]] = defaultdict(lambda: defaultdict(Agreement))
    if any(trial.candidates for trial in suspects.values()):
        for sample in samples():
            for path in sample.old.keys() & suspects.keys():
                for key, candidate in suspects[path].candidates.items():
                    results[path][key].add(sample.old[path].value, sample.value(candidate))
    findings: list[Finding] = []
    for path, trial in suspects.items():
        tested = [(trial.candidates[key], agreement) for key, agreement in results[path].items()]
        best, agreement = max(tested, key=_rank, default=(trial.spec, Agreement()))
        is_good = agreement.is_good and (not exact or agreement.equal == agreement.total)
        if is_good and (trial.is_lost or trial.is_overruled_by(agreement)):
            findings += changes(path, trial.spec, best, str(agreement))
        elif trial.is_lost:
            evidence = f"the {trial.current.total:,} old values are not on the new pages"
            if tested:
                evidence = f"with the best selector, only {agreement}"
            findings.append(Finding(path, source_of(trial.spec), None, evidence))
    return findings


def _rank(tested: tuple[Field, Agreement]) -> tuple[bool, float, int, bool]:
    spec, agreement = tested
    counts_elements = any(":nth-" in selector for selector in spec.css)
    is_bare_tag = is_positional(spec) and spec.css != ["h1"]
    stability = -3 * counts_elements - 2 * is_bare_tag - bool(spec.label)
    return agreement.is_good, agreement.score, stability, len(spec.css) < 2
