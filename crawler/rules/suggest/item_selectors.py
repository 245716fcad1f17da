"""Chooses the selector for `each`. It has to find the items on every page and in every tab, and nothing else."""

from itertools import islice

from crawler.rules.suggest import page_parts, stable_selectors
from crawler.rules.suggest.columns import cells_in
from crawler.tree import Element
from crawler.tree.inner_text import HEADING_TAGS
from crawler.tree.selectors import select

# A hidden tab or a closed dialog may keep rows that look like those of the list.
_NOT_HIDDEN = (':not([style*="display: none"] *)', ":not([hidden] *)", ":not([aria-hidden=true] *)")
_MAX_BASE_SELECTORS = 10


def item_selector(lists: list[list[Element]], other_roots: list[Element]) -> str:
    """`lists` holds the items of some captures. `other_roots` are captures of the list whose items are not known."""
    roots = [items[0].getroottree().getroot() for items in lists]

    def errors(selector: str) -> tuple[int, int, int, int]:
        matches = [set(select(root, selector)) for root in roots]
        counts = [len(select(root, selector)) for root in other_roots]
        missed = sum(len(set(items) - found) for items, found in zip(lists, matches, strict=True))
        return missed, counts.count(0), sum(map(len, matches)), sum(counts)

    bases = stable_selectors.selectors_for_all(lists[0], roots[0])
    # The selectors that fit the first capture best may name its tab, so those of the item alone are tried too.
    bases = [*bases[:_MAX_BASE_SELECTORS], *stable_selectors.local_selectors(lists[0][0])]
    candidates = [*bases, *(narrower for base in bases for narrower in _narrowed(base, lists[0]))]
    # A position changes more easily than a name does.
    candidates.sort(key=lambda selector: ":nth-of" in selector)
    return min(dict.fromkeys(candidates), key=errors)


def _narrowed(selector: str, items: list[Element]) -> list[str]:
    if "," in selector:
        return []
    panes = [node for node in items[0].iterancestors() if page_parts.is_pane(node)]
    variants = [f".{name} {selector}" for name in map(page_parts.active_class, panes) if name]
    variants += [selector + condition for condition in _NOT_HIDDEN]
    if len(cells_in(items[0])) > 1 and items[0].tag == "tr":
        # A row with one cell is a heading, or says that the table is empty.
        return [*variants, f"{selector}:has(> td + td)"]
    tags = dict.fromkeys(node.tag for node in islice(items[0].iterdescendants(*HEADING_TAGS, "a", "img"), 20))
    return [*variants, *(f"{selector}:has({tag!s})" for tag in tags)]
