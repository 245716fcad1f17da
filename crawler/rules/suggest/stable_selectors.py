"""Builds short CSS selectors that are likely to keep working after the site is rebuilt."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from crawler.tree import SHADOW, Element, real_name
from crawler.tree.selectors import select

IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_GENERATED_NAME = re.compile(
    r"^(css|sc|jsx|jss|svelte|emotion|astro|ng|ember|radix|mui)(-|\d)|^_|\d{3}|\d[a-zA-Z]+\d|[a-zA-Z]\d+[a-zA-Z]"
    # A counter, as in `table_1_column_2`, depends on what the page has rendered before.
    r"|[-_]\d+($|[-_])"
)
# A class from CSS Modules, such as `Card_price__3xK9a`. Only the part before the hash is stable.
_CSS_MODULE_CLASS = re.compile(r"([A-Za-z-]+_[A-Za-z-]+__)[\w-]{5,}")
_STATE_CLASS = re.compile(
    r"(^|-)(active|selected|current|hover|focus|open|odd|even|first|last|loaded|on|show|striped?|disabled|this|checked|expanded|collapsed|folded)$"
)
# Classes of frameworks such as Bootstrap and Tailwind say how an element looks, and not what it is.
_STYLING_CLASS = re.compile(
    r"^([mp][trblxyse]?|[whd]|fs|fw|col|row|gap|bg|text|font|flex|grid|border|rounded|shadow|items|justify|align|float"
    r"|card|clearfix|container|btn|list|block|inline|relative|absolute|hidden|pull|f[lr]|line-clamp|truncate|leading"
    r"|tracking|space|break|whitespace|overflow|transition|duration|opacity|cursor|object|aspect|uppercase|underline"
    r"|ease|motion|lazy|lazyload|undefined|null|group|min|max|self|shrink|grow|is|has)($|-)"
)
_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-field", "name", "rel")
_NAMING_ROLES = ("row", "rowgroup", "grid", "tab", "tablist", "tabpanel", "listitem")
_SEMANTIC_TAGS = ("h1", "main", "article", "time", "nav", "table", "tbody")


@lru_cache(maxsize=4096)
def is_stable(name: str) -> bool:
    """Return whether a class or id was chosen by a person, and does not describe a temporary state."""
    # A hash changes case far more often than a word does.
    looks_like_hash = any(
        len(re.findall("[A-Z]", part)) > len(part) / 3.5 and not part.isupper() and not part.istitle()
        for part in re.split("[-_]", name)
    )
    return bool(IDENTIFIER.fullmatch(name)) and not (
        _GENERATED_NAME.search(name)
        or _CSS_MODULE_CLASS.fullmatch(name)
        or looks_like_hash
        or _STATE_CLASS.search(name)
    )


def meaningful_classes(element: Element) -> list[str]:
    return [name for name in element.get("class", "").split() if is_stable(name) and not _STYLING_CLASS.match(name)]


def _tag(element: Element) -> str:
    name = real_name(str(element.tag))
    return name if IDENTIFIER.fullmatch(name) else "*"


def _attribute_selectors(element: Element) -> list[str]:
    """Return the selectors that match an element by its id, attributes or classes, best first."""
    tag, classes = _tag(element), meaningful_classes(element)
    selectors = []
    if is_stable(element.get("id", "")):
        selectors.append(f"#{element.get('id')}")
    if tag == "h1":
        # A page has one main heading, so its tag identifies it better than a class does.
        selectors.append(tag)
    for name in _NAMING_ATTRIBUTES:
        if is_stable(value := element.get(name, "")) and value not in ("nofollow", "noopener", "noreferrer"):
            selectors.append(f"[{name}={json.dumps(value, ensure_ascii=False)}]")
    selectors += [f".{name}" for name in classes]
    for name in element.get("class", "").split():
        if match := _CSS_MODULE_CLASS.fullmatch(name):
            selectors.append(f'[class*="{match[1]}"]')
    if (role := element.get("role")) in _NAMING_ROLES:
        selectors.append(f"[role={role}]")
    selectors += [f"{tag}.{name}" for name in classes]
    return selectors[:8]


def _simple_selectors(element: Element) -> list[str]:
    """Return selectors without a combinator that match an element, best first. The bare tag is usually last."""
    return list(dict.fromkeys([*_attribute_selectors(element), _tag(element)]))


def _without_generic_tag(selectors: list[str]) -> list[str]:
    """Remove the last of an element's simple selectors, unless it is a tag that has a meaning, such as `article`."""
    return selectors if selectors[-1] in _SEMANTIC_TAGS else selectors[:-1]


def _ancestors(element: Element, scope: Element) -> Iterator[Element]:
    """Yield the ancestors below `scope`, nearest first."""
    for ancestor in element.iterancestors():
        if ancestor is scope:
            return
        if ancestor.tag != SHADOW:
            yield ancestor


def _candidates(element: Element, scope: Element) -> Iterator[str]:
    """Yield selectors that match an element, and perhaps others too, best first."""
    own = _simple_selectors(element)
    # A bare tag is good enough inside a list item, but not in a whole document.
    is_document = scope.get("_url") is not None
    yield from _without_generic_tag(own) if is_document else own
    by_ancestor = [_simple_selectors(ancestor) for ancestor in islice(_ancestors(element, scope), 12)]
    outer_selectors = [selector for selectors in by_ancestor for selector in _without_generic_tag(selectors)[:3]]
    for combinator in (" ", " > "):
        yield from (f"{outer}{combinator}{inner}" for outer in outer_selectors for inner in own)
    yield own[-1]
    if by_ancestor:
        parent_selector = by_ancestor[0][-1]
        yield from (f"{parent_selector} > {inner}" for inner in own)
    yield from (f".{name}" for name in element.get("class", "").split() if is_stable(name))


def _position(element: Element) -> int:
    """Return the element's number for `:nth-of-type`."""
    return 1 + len(list(element.itersiblings(str(element.tag), preceding=True)))


def _select_inside(scope: Element, selector: str) -> list[Element]:
    return [match for match in select(scope, selector) if match is not scope]


def selector_for(element: Element, scope: Element) -> str:
    """Return a selector that matches only this element within `scope`."""
    path = ""
    for node in (element, *_ancestors(element, scope)):
        for candidate in _candidates(node, scope):
            if _select_inside(scope, candidate + path) == [element]:
                return candidate + path
        path = _path_step(node) + path
    return path.lstrip(" >") or _tag(element)


def selectors_for_first(element: Element, item: Element) -> list[str]:
    """Return a few selectors whose first match in a list's item is this element, best first."""
    # An id is on one element of the page, so it cannot find the same part of another item.
    candidates = (candidate for candidate in dict.fromkeys(_candidates(element, item)) if "#" not in candidate)
    matches = {candidate: _select_inside(item, candidate) for candidate in islice(candidates, 30)}
    first = [candidate for candidate, found in matches.items() if found[:1] == [element]]
    if first:
        return sorted(first, key=lambda candidate: len(matches[candidate]) > 1)[:4]
    selector = selector_for(element, item)
    if "#" in selector:
        selector = "".join(map(_path_step, reversed([element, *_ancestors(element, item)]))).lstrip(" >")
    return [selector]


def _path_step(element: Element) -> str:
    """Return the part of a selector that leads from an element's parent to it, such as ` > li:nth-of-type(2)`."""
    parent, step = element.getparent(), _tag(element)
    if parent is None:
        return f" > {step}"
    if step != "*" and len(parent.findall(str(element.tag))) > 1:
        step += f":nth-of-type({_position(element)})"
    return f" {step}" if parent.tag == SHADOW else f" > {step}"


def _tag_path(element: Element, top: Element) -> list[object]:
    return [node.tag for node in (element, *_ancestors(element, top))]


def _common_ancestor(first: Element, second: Element, default: Element) -> Element:
    ancestors = set(second.iterancestors())
    return next((node for node in first.iterancestors() if node in ancestors), default)


def similar_elements(first: Element, second: Element) -> list[Element]:
    """Return the elements under the common ancestor of these two that have the same tag path and shared classes."""
    ancestor = _common_ancestor(first, second, default=first)
    shared_classes = set(meaningful_classes(first)) & set(meaningful_classes(second))
    paths = (_tag_path(first, ancestor), _tag_path(second, ancestor))
    # Two elements with the same position and no shared class are taken to be cells of one column.
    is_column = not shared_classes and _position(first) == _position(second)
    return [
        node
        for node in ancestor.iter(str(first.tag), str(second.tag))
        if node is not ancestor
        and _tag_path(node, ancestor) in paths
        and shared_classes <= set(node.get("class", "").split())
        and (not is_column or _position(node) == _position(first))
    ]


def selector_for_all(elements: list[Element], root: Element) -> str:
    """Return a selector that matches all these elements, and as few others as possible."""
    return selectors_for_all(elements, root)[0]


def exact_selector(elements: list[Element], root: Element) -> str | None:
    """Return a selector for these controls that matches no others, because only that is safe to click."""
    candidates = ["[role=tab]", selector_for_all(elements, root)]
    return next((selector for selector in candidates if _select_inside(root, selector) == elements), None)


def local_selectors(element: Element) -> list[str]:
    """Return selectors that name only the element and its nearest ancestors, and so also match in other places."""
    own = [selector for selector in _simple_selectors(element) if "#" not in selector]
    outer = [selector for node in islice(element.iterancestors(), 4) for selector in _simple_selectors(node)[:2]]
    return own + [f"{ancestor} {own[0]}" for ancestor in outer if "#" not in ancestor]


def selectors_for_all(elements: list[Element], root: Element) -> list[str]:
    """Return the selectors that match all these elements. Those that match the fewest others come first."""
    first = elements[0]
    ancestor = _common_ancestor(first, elements[-1], default=root)
    container = next(node for node in (ancestor, *ancestor.iterancestors()) if node.tag != SHADOW)
    prefix = selector_for(container, root)
    tags = [_tag(node) for node in reversed([first, *_ancestors(first, ancestor)])]
    child_path = " > ".join([prefix, *tags])
    candidates = [
        *_candidates(first, root),
        *(f"{prefix} {selector}" for selector in _simple_selectors(first)),
        child_path,
        f"{child_path}:nth-of-type({_position(first)})",
        " ".join([prefix, *tags]),
        *(f"{prefix} > {selector}" for selector in _simple_selectors(first)),
    ]
    matches = {candidate: set(select(root, candidate)) for candidate in candidates}
    covering = [candidate for candidate in candidates if matches[candidate].issuperset(elements)]
    if not covering:
        return [", ".join(dict.fromkeys(map(_tag, elements)))]
    return sorted(dict.fromkeys(covering), key=lambda candidate: len(matches[candidate]))
