"""Repairs the selectors that give no value: `when`, `wait_for` and the targets of actions."""

from collections.abc import Iterator
from dataclasses import replace

from crawler.config import Action, Field, Rule
from crawler.config.actions import split_target
from crawler.config.yaml_file import KeyPath
from crawler.rules.page import PageView
from crawler.rules.repair.field_repair import Fields, page_sample, repair_fields
from crawler.rules.repair.findings import Finding, PagePairs
from crawler.tree.selectors import select

_CLICKS = ("click", "click_each", "click_until_gone")


def repair_targets(rule: Rule, pairs: PagePairs, others: list[Finding]) -> list[Finding]:
    """A target often repeats the selector of `each` or of a field, whose repair is in `others`.

    If it does not, it is found by the text of its old matches. That must agree on every page, because a wrong target
    would be clicked.
    """
    lost = {path: spec for path, spec in _targets(rule).items() if _is_lost(path, spec.css[0], pairs)}
    by_text = {
        found.path: found
        for found in repair_fields(lost, lambda: (page_sample(pair, _targets) for pair in pairs()), exact=True)
    }
    by_selector = {str(found.old.get("css")): found for found in others if "css" in (found.new or {})}
    findings = []
    for path, spec in lost.items():
        old = {"css": spec.css[0]}
        found = by_selector.get(spec.css[0]) or by_text.get(path) or Finding(path, old, None, "its matches had no text")
        selector = (found.new or {}).get("css")
        if isinstance(selector, list):
            selector = ", ".join(selector)
        findings.append(replace(found, path=path, old=old, new={"css": selector} if selector else None))
    return findings


def _is_lost(path: KeyPath, selector: str, pairs: PagePairs) -> bool:
    def matches(css: str, views: list[PageView]) -> bool:
        return any(select(page.root, css) for page in views)

    before = after = 0
    for pair in pairs():
        if (old := _targets(pair.old_rule).get(path)) and matches(old.css[0], pair.old):
            before += 1
            after += matches(selector, pair.new)
    return after < before / 2


def _targets(rule: Rule) -> Fields:
    conditions = {"when": rule.when, "wait_for": rule.wait_for}
    targets: Fields = {(key,): Field(css=[selector]) for key, selector in conditions.items() if selector}
    return targets | dict(_action_targets(("actions",), rule.actions))


def _action_targets(path: KeyPath, actions: list[Action]) -> Iterator[tuple[KeyPath, Field]]:
    for position, action in enumerate(actions):
        for key in (*_CLICKS, "wait_for", "scroll", "fill", "select", "within"):
            kind, selector = split_target(getattr(action, key) or "")
            if selector and kind == "css":
                # `click` takes the first match, but a selector that has no others is safer.
                yield (*path, position, key), Field.model_construct(css=[selector], all=key in _CLICKS)
        yield from _action_targets((*path, position, "do"), action.do)
