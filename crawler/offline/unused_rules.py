"""Cuts a style sheet down to the rules that one shadow root can use.

Without a script, shadow roots in a single file cannot share a sheet. Each needs its own copy, so that must be small.
"""

from cachetools import LRUCache

from crawler.model import Response
from crawler.tree import css_rules


class _Sheet:
    def __init__(self, css: str) -> None:
        self._css = css
        self._rules = [
            (rule, [css_rules.subject_names(one) for one in css_rules.split_selectors(css[rule.start : rule.brace])])
            for rule in css_rules.style_rules(css)
        ]
        self.names = frozenset(name for _, selectors in self._rules for needed in selectors for name in needed)

    def with_rules_for(self, names: frozenset[str]) -> str:
        pieces, end = [], 0
        for rule, selectors in self._rules:
            # A nested rule may be about other elements than its parent is.
            has_nested_rules = "{" in self._css[rule.brace + 1 : rule.end]
            if not has_nested_rules and not any(needed <= names for needed in selectors):
                pieces.append(self._css[end : rule.start])
                end = rule.end
        return "".join([*pieces, self._css[end:]])


class UnusedRuleRemover:
    def __init__(self) -> None:
        self._sheets: LRUCache[str | None, _Sheet] = LRUCache(100)
        self._results: LRUCache[tuple[str | None, frozenset[str]], str] = LRUCache(200)

    def remove(self, response: Response, names: frozenset[str]) -> str:
        if response.digest not in self._sheets:
            self._sheets[response.digest] = _Sheet(response.css)
        sheet = self._sheets[response.digest]
        key = (response.digest, names & sheet.names)
        if key not in self._results:
            self._results[key] = sheet.with_rules_for(names)
        return self._results[key]
