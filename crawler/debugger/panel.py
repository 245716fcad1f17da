"""Python's side of the panel. The panel's scripts run in the crawler's isolated world, out of the page's reach."""

from functools import cache
from importlib.resources import files
from typing import Any

from crawler.fetch.browser.tab import WORLD_NAME, Tab

# Something that the user has asked for in the panel: its `name`, and its details.
Command = dict[str, Any]
_SCRIPTS = ("highlights.js", "panel_elements.js", "dialogs.js", "picker.js", "recorder.js", "views.js", "panel.js")
# An element with the id `panel` is also a property of the window, but not one of its own.
_IS_LOADED = 'Object.hasOwn(globalThis, "panel")'


@cache
def _read(name: str) -> str:
    return (files("crawler.debugger") / name).read_text(encoding="utf-8")


class Panel:
    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        # Each document gets a new panel, which opens on the tab and on the side where the last one was.
        self._layout = {"tab": "rules", "isLeft": False}

    async def prepare_window(self) -> None:
        source = _read("no_translation.js")
        await self._tab.send("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=WORLD_NAME)

    async def show(self, data: dict[str, Any], *, with_panel: bool) -> None:
        scripts = ";".join(map(_read, _SCRIPTS))
        await self._tab.evaluate(f"if (!{_IS_LOADED}) {{ globalThis.panelStyle = `{_read('panel.css')}`;{scripts} }};0")
        await self._tab.call("panel.show", data | {"layout": self._layout}, with_panel)

    async def show_choices(self, choices: list[dict[str, Any]]) -> None:
        await self._tab.call("panel.showChoices", choices)

    async def poll(self) -> dict[str, Any] | None:
        """Return the user's commands and the page's state, or None if the document has no panel yet."""
        state: dict[str, Any] | None = await self._tab.evaluate(f"{_IS_LOADED} ? panel.poll() : null")
        if state:
            self._layout = state["layout"]
        return state
