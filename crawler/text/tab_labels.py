"""Pairs the labels of tabs with their panels, so that each label can stand before its own content."""

from dataclasses import dataclass, field
from itertools import islice

from crawler.tree import Element, text_of

_MAX_LABEL_LENGTH = 80


@dataclass(frozen=True)
class Tabs:
    """`labels` holds the text of each panel's label, and `controls` the elements that showed those labels."""

    labels: dict[Element, str] = field(default_factory=dict)
    controls: set[Element] = field(default_factory=set)


def tabs_of(root: Element) -> Tabs:
    tabs = Tabs()
    strips: dict[Element, list[Element]] = {}
    for control in (*root.xpath("//@role[. = 'tab']/.."), *root.iter("label")):
        ancestors = list(islice(control.iterancestors(), 3))
        strip = next((ancestor for ancestor in ancestors if ancestor.get("role") == "tablist"), ancestors[0])
        if control.tag != "label" or "tab" in strip.get("class", "").lower():
            strips.setdefault(strip, []).append(control)
    by_id = (
        {panel.get("id"): panel for panel in root.xpath("//@role[. = 'tabpanel']/..") if panel.get("id")}
        if strips
        else {}
    )
    for strip, controls in strips.items():
        panels = [by_id.get(control.get("aria-controls") or control.get("href", "")[1:]) for control in controls]
        if all(panel is None for panel in panels):
            panels = [*_panels_after(strip, len(controls))]
        for control, panel in zip(controls, panels, strict=False):
            if panel is not None and 0 < len(label := text_of(control)) <= _MAX_LABEL_LENGTH:
                tabs.labels[panel] = label
                tabs.controls.add(control)
    return tabs


def _panels_after(strip: Element, count: int) -> list[Element]:
    """Return the panels that follow a strip of tabs, directly or in one wrapper, if there is one for each tab."""
    for start in (strip, *islice(strip.iterancestors(), 1)):
        following = list(islice(start.itersiblings("*"), count + 1))
        inside = list(following[0].iterchildren("*")) if following else []
        for panels in (following, inside):
            if len(panels) == count > 1 and len({panel.tag for panel in panels}) == 1 and panels[0].tag != "p":
                return panels
    return []
