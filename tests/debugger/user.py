"""Operates the debugger's window as a person does. The panel is closed to the page, so it is read in our own world."""

import asyncio
import json
import time

from playwright.async_api import Error

from crawler.debugger.window import Debugger
from crawler.fetch.browser.tab import DocumentGone, ScriptError
from tests.support.crawls import in_thread


class User:
    def __init__(self, debugger):
        self.debugger = debugger
        self.page = debugger.tab.page

    async def until(self, selector, text="", then="true"):
        """Wait for an element of the panel that holds this text. Return the value of `then`, in which it is `found`."""
        script = f"""{{ const found = [...panelElements.root.querySelectorAll({json.dumps(selector)})]
            .find((element) => element.textContent.includes({json.dumps(text)})); found ? ({then}) : null }}"""
        deadline = time.monotonic() + 40
        while time.monotonic() < deadline:
            try:
                if (value := await self.debugger.tab.evaluate(script)) is not None:
                    return value
            except (DocumentGone, ScriptError, Error):
                pass
            await asyncio.sleep(0.05)
        shown = await self.debugger.tab.evaluate("panelElements.root.querySelector('aside').innerText")
        raise AssertionError(f"the panel has no {selector} with {text!r}:\n{shown}")

    async def sees(self, text):
        await self.until("aside", text)

    async def click_at(self, x, y):
        await self.page.mouse.click(x, y)

    async def type(self, text):
        await self.page.keyboard.type(text)

    async def key(self, name):
        await self.page.keyboard.press(name)

    async def press(self, text, selector="button"):
        place = "found.scrollIntoView({block: 'nearest'}), found.getBoundingClientRect().toJSON()"
        box = await self.until(selector, text, place)
        await self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    async def click(self, selector):
        box = await self.page.locator(selector).filter(visible=True).first.bounding_box()
        await self.click_at(box["x"] + min(box["width"] / 2, 20), box["y"] + box["height"] / 2)

    async def pick(self, *selectors):
        """Return the YAML of the first field on offer."""
        await self.press("Pick")
        for selector, hint in zip(selectors, ("second like it", "A list of"), strict=False):
            await self.click(selector)
            await self.until(".picker", hint)
        return await self.until(".choice code", then="found.textContent")

    async def save_field(self, name):
        await self.press("", ".choice input")
        await self.key("Control+a")
        await self.type(name)
        await self.press("Save", ".choice button")
        await self.sees(f"Saved {name} ")

    async def pick_and_save(self, name, *selectors):
        await self.pick(*selectors)
        await self.save_field(name)
        await self.key("Escape")


def run_in_window(file, steps, archive=None, user=User):
    async def session():
        async with Debugger.open(str(file), None, archive, {"browser.headed": True, "politeness.delay": 0}) as debugger:
            await debugger.load(debugger.url)
            loop = asyncio.create_task(debugger.run(print))
            try:
                return await steps(user(debugger))
            finally:
                await debugger.tab.page.close()
                await asyncio.wait_for(loop, 20)

    return in_thread(asyncio.run, session())
