"""Short selectors that are likely to outlast the site's next build."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from crawler.tree import SHADOW, Element, real_name
from crawler.tree.selectors import select

_WORD = re.compile(r"[^\W\d][\w-]*")
_MADE_BY_A_TOOL = re.compile(
    r"^(css|sc|jsx|jss|svelte|emotion|astro|ng|ember|radix|mui)(-|\d)|^_|\d{3}|\d[a-zA-Z]+\d|[a-zA-Z]\d+[a-zA-Z]"
)
_MODULE = re.compile(r"([A-Za-z-]+_[A-Za-z-]+__)[\w-]{5,}")
_STATE = re.compile(r"(^|-)(active|selected|current|hover|focus|open|odd|even|first|last|loaded|on|show)$")
_LOOKS = re.compile(
    r"^([mp][trblxyse]?|[whd]|fs|fw|col|row|gap|bg|text|font|flex|grid|border|rounded|shadow|items|justify|align|float"
    r"|card|clearfix|container|btn|list|block|inline|relative|absolute|hidden|pull|f[lr])($|-)"
)
_NAMING_ATTRIBUTES = ("itemprop", "data-testid", "data-test", "data-field", "name", "rel")
_TELLING_TAGS = ("h1", "main", "article", "time", "nav", "table")


def is_stable(name: str) -> bool:
    # A hash changes case far more often than a word does.
    is_jumbled = any(
        len(re.findall("[A-Z]", part)) > len(part) / 3.5 and not part.isupper() and not part.istitle()
        for part in re.split("[-_]", name)
    )
    return bool(_WORD.fullmatch(name)) and not (
        _MADE_BY_A_TOOL.search(name) or _MODULE.fullmatch(name) or is_jumbled or _STATE.search(name)
    )


def meaningful_classes(element: Element) -> list[str]:
    return [name for name in element.get("class", "").split() if is_stable(name) and not _LOOKS.match(name)]


def _tag(element: Element) -> str:
    name = real_name(str(element.tag))
    return name if _WORD.fullmatch(name) else "*"


def descriptions(element: Element) -> list[str]:
    """Simple selectors that match the element, best first."""
    tag, classes = _tag(element), element.get("class", "").split()
    found = [f"#{element.get('id')}"] if is_stable(element.get("id", "")) else []
    found += [tag] if tag == "h1" else []
    found += [
        f"[{name}={json.dumps(value, ensure_ascii=False)}]"
        for name in _NAMING_ATTRIBUTES
        if is_stable(value := element.get(name, ""))
    ]
    found += [f".{name}" for name in meaningful_classes(element)]
    found += [f'[class*="{match[1]}"]' for name in classes if (match := _MODULE.fullmatch(name))]
    found += [f"{tag}.{name}" for name in meaningful_classes(element)]
    return list(dict.fromkeys([*found[:8], tag]))


def _ancestors(element: Element, scope: Element) -> Iterator[Element]:
    for ancestor in element.iterancestors():
        if ancestor is scope:
            return
        if ancestor.tag != SHADOW:
            yield ancestor


def _candidates(element: Element, scope: Element) -> Iterator[str]:
    own = descriptions(element)
    yield from own if own[-1] in _TELLING_TAGS or scope.get("_url") is None else own[:-1]
    above = [(ancestor, descriptions(ancestor)) for ancestor in islice(_ancestors(element, scope), 12)]
    named = [name for _, names in above for name in (names if names[-1] in _TELLING_TAGS else names[:-1])[:3]]
    for combinator in (" ", " > "):
        yield from (f"{outer}{combinator}{inner}" for outer in named for inner in own)
    yield own[-1]
    yield from (f"{names[-1]} > {inner}" for _, names in above[:1] for inner in own)
    yield from (f".{name}" for name in element.get("class", "").split() if is_stable(name))


def _place(element: Element) -> int:
    return 1 + len(list(element.itersiblings(str(element.tag), preceding=True)))


def _inside(scope: Element, selector: str) -> list[Element]:
    return [match for match in select(scope, selector) if match is not scope]


def selector_for(element: Element, scope: Element) -> str:
    """One that matches this element alone, within `scope`."""
    steps = ""
    for node in (element, *_ancestors(element, scope)):
        for candidate in _candidates(node, scope):
            if _inside(scope, candidate + steps) == [element]:
                return candidate + steps
        place = _place(node)
        parent = node.getparent()
        position = (
            f":nth-of-type({place})"
            if _tag(node) != "*" and parent is not None and len(parent.findall(str(node.tag))) > 1
            else ""
        )
        steps = f"{' ' if parent is not None and parent.tag == SHADOW else ' > '}{_tag(node)}{position}{steps}"
    return steps.lstrip(" >") or _tag(element)


def _path(element: Element, top: Element) -> list[object]:
    return [node.tag for node in (element, *_ancestors(element, top))]


def like_both(first: Element, second: Element) -> list[Element]:
    """All that stand in their common ancestor as these two do."""
    common = next((node for node in first.iterancestors() if node in set(second.iterancestors())), first)
    shared = set(meaningful_classes(first)) & set(meaningful_classes(second))
    paths = (_path(first, common), _path(second, common))
    places = {_place(one) for one in (first, second)}
    return [
        node
        for node in common.iter(str(first.tag), str(second.tag))
        if node is not common
        and _path(node, common) in paths
        and shared <= set(node.get("class", "").split())
        and (shared or len(places) > 1 or _place(node) in places)
    ]


def selector_for_all(elements: list[Element], root: Element) -> str:
    """One that matches just these; failing that, these and the fewest others."""
    first, wanted = elements[0], set(elements)
    common = next(
        (node for node in first.iterancestors() if all(node in set(one.iterancestors()) for one in elements[-1:])), root
    )
    anchor = selector_for(next(node for node in (common, *common.iterancestors()) if node.tag != SHADOW), root)
    steps = " ".join(_tag(node) for node in reversed([first, *_ancestors(first, common)]))
    place = _place(first)
    direct = f"{anchor} > {steps.replace(' ', ' > ')}"
    candidates = [
        *_candidates(first, root),
        *(f"{anchor} {name}" for name in descriptions(first)),
        direct,
        f"{direct}:nth-of-type({place})",
        f"{anchor} {steps}",
    ]
    matches = {candidate: set(select(root, candidate)) for candidate in candidates}
    covering = [candidate for candidate in candidates if wanted <= matches[candidate]]
    return min(
        covering,
        key=lambda candidate: len(matches[candidate]),
        default=", ".join({_tag(one): None for one in elements}),
    )


def near_selectors(selector: str, name: str, scope: Element) -> list[str]:
    """For a selector that matches nothing: those that would, with a name respelled or a part left out."""
    elements = list(scope.iter("*"))
    known = {
        ".": sorted(
            {word for element in elements for word in element.get("class", "").split() if _WORD.fullmatch(word)}
        ),
        "#": sorted({word for element in elements if _WORD.fullmatch(word := element.get("id", ""))}),
    }
    tries = []
    for token in re.finditer(r"([.#])([\w-]+)", selector):
        for mark, words in known.items():
            near = [
                *get_close_matches(token[2], words, 3, 0.7),
                *(word for word in words if token[2].lower() in word.lower()),
            ]
            tries += [selector[: token.start()] + mark + word + selector[token.end() :] for word in near[:6]]
    parts = selector.replace(">", " ").split()
    tries += [" ".join(parts), *(" ".join(parts[:n] + parts[n + 1 :]) for n in range(len(parts) - 1)), *parts[-1:]]
    tries += [re.sub(r"(^|\s)\w+(?=[.#\[])", r"\1", selector), re.sub(r":[\w-]+(\([^)]*\))?", "", selector)]
    tries += [
        mark + word for mark, words in known.items() for word in words if len(name) > 2 and name.lower() in word.lower()
    ]
    return list(islice(filter(lambda attempt: _matches(scope, attempt), dict.fromkeys(tries)), 3))


def _matches(scope: Element, selector: str) -> bool:
    try:
        return bool(select(scope, selector))
    except ValueError:
        return False
