"""An element's address is the same in a capture and in the live page, where highlights.js reads it.

It lists the steps from the root. Each is a child's index, "shadow" or "frame".
"""

from typing import Any

from crawler import tree
from crawler.tree import SHADOW, Element


def address_of(element: Element) -> list[int | str]:
    steps: list[int | str] = []
    while (parent := element.getparent()) is not None:
        if element.tag == SHADOW:
            steps.append("shadow")
        elif tree.is_document(element):
            steps.append("frame")
        else:
            siblings = element.itersiblings("*", preceding=True)
            steps.append(sum(not tree.is_document(sibling) for sibling in siblings))
        element = parent
    return steps[::-1]


def element_at(root: Element, address: list[Any]) -> Element | None:
    element = root
    for step in address:
        children = list(element.iterchildren("*"))
        # In a capture, a shadow root is its host's last child, and a frame's document is the first child.
        index = {"shadow": len(children) - 1, "frame": 0}.get(step, step)
        if not 0 <= index < len(children):
            return None
        element = children[index]
    return element
