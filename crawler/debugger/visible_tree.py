"""A copy of a capture with only what the user sees.

An action takes the visible matches of its selector. A selector that had to tell the open tab's button from a hidden
tab's would work in that one tab only, so selectors for actions and for `each` are chosen in this copy.
"""

import copy
import re
from collections.abc import Iterable

from crawler.tree import Element

# The mouse is on the element while it is captured, which it will not be in a crawl.
_TEMPORARY_CLASS = re.compile(r"(?i)^is-|hover|focus|pressed")


def visible_copy(root: Element, hidden: Iterable[Element]) -> dict[Element, Element]:
    """Return each element's copy. A hidden element stays, emptied, so that its siblings keep their positions."""
    copies = dict(zip(root.iter("*"), copy.deepcopy(root).iter("*"), strict=True))
    for element in copies.values():
        if names := element.get("class"):
            element.set("class", " ".join(name for name in names.split() if not _TEMPORARY_CLASS.search(name)))
    for element in hidden:
        copies[element].clear(keep_tail=True)
        copies[element].set("hidden", "")
    return copies
