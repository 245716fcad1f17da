"""Receives what the user does in the page: each click, choice and typed text. recorder.js sends them."""

import json
import time
from dataclasses import dataclass
from typing import Any, Literal

from crawler.debugger.addresses import element_at
from crawler.debugger.visible_tree import visible_copy
from crawler.fetch.browser.tab import WORLD_NAME, Event, Tab
from crawler.model import Capture
from crawler.tree import Element

_BINDING = "sendUserEvent"


@dataclass(frozen=True)
class UserEvent:
    """The elements are in a capture of what was visible just before the event.

    `control` is the button, link or the like around `element`. `dialog` is the dialog that was open.
    The `value` of a password is None.
    """

    kind: Literal["click", "focus", "fill", "select", "enter", "escape"]
    element: Element
    control: Element | None = None
    dialog: Element | None = None
    value: str | None = None
    time: float = 0.0

    @property
    def root(self) -> Element:
        return self.element.getroottree().getroot()

    @property
    def target(self) -> Element:
        return self.element if self.control is None else self.control


class UserEvents:
    """The page pushes its events, because a click may replace the document before the next poll."""

    def __init__(self) -> None:
        self._messages: list[tuple[float, str]] = []

    async def listen(self, tab: Tab) -> None:
        session = await tab.page.context.new_cdp_session(tab.page)
        session.on("Runtime.bindingCalled", self._on_call)
        await session.send("Runtime.enable")
        # The function exists only in the crawler's isolated world, so the page's scripts cannot call it.
        await session.send("Runtime.addBinding", {"name": _BINDING, "executionContextName": WORLD_NAME})

    def _on_call(self, event: Event) -> None:
        if event["name"] == _BINDING:
            self._messages.append((time.monotonic(), event["payload"]))

    def take(self) -> list[UserEvent]:
        messages, self._messages = self._messages, []
        return [event for at, payload in messages if (event := _read_event(json.loads(payload), at))]


def _read_event(message: dict[str, Any], at: float) -> UserEvent | None:
    root = Capture(message["xml"].encode()).root
    hidden = (element_at(root, address) for address in message["hidden"])
    copies = visible_copy(root, (element for element in hidden if element is not None))

    def find(name: str) -> Element | None:
        element = None if message[name] is None else element_at(root, message[name])
        return None if element is None else copies[element]

    element = find("element")
    if element is None:
        return None
    return UserEvent(message["kind"], element, find("control"), find("dialog"), message["value"], at)
