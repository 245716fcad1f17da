"""What an action must know about the actions that it is nested in."""

from dataclasses import dataclass, field

from crawler.fetch.browser.control_list import ControlList
from crawler.fetch.browser.controls import ElementRef
from crawler.fetch.browser.pager import Pager
from crawler.model import Capture


@dataclass(frozen=True)
class DetailCaptures:
    """An open dialog or panel. Its captures are collected here, because they must come after that of its list."""

    id: str
    parts: tuple[ElementRef, ...]
    captures: list[Capture] = field(default_factory=list)


@dataclass(frozen=True)
class ActionContext:
    """What the enclosing actions have done to the page."""

    fields: dict[str, str] = field(default_factory=dict)
    """The fields that the enclosing actions have named with `as`, such as the label of the chosen tab."""
    tabs: tuple[ControlList, ...] = ()
    """The sets of tabs whose hidden panels are left out of captures."""
    detail: DetailCaptures | None = None
    pagers: list[Pager] = field(default_factory=list)
    """The pagers that were turned in this tab, or for this value."""
    earlier_rows: dict[str, dict[tuple[str, int], str]] = field(default_factory=dict)
    """For each `click_each`, what its rows opened on the pager's previous page. A list that grows still shows them."""
