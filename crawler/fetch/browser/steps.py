"""Performs single actions, such as a click or a key press, during a crawl or a sign-in."""

import asyncio
import re
import time

from playwright.async_api import Error, Frame, Locator, Page

from crawler.config import Action
from crawler.config.actions import split_target
from crawler.config.values import expand

_REMOVE_ELEMENTS = "elements => { for (const element of elements) element.remove() }"


class StepFailed(Exception):
    """Says which action failed, and why."""

    def __init__(self, action: Action, reason: str) -> None:
        super().__init__(f"{action.verb} {str(action.subject)[:80]}: {reason}")


def reason_of(error: Error) -> str:
    return error.message.partition("\n")[0].partition(": ")[2][:200]


def locate(frame: Frame, target: str) -> Locator:
    """Returns the matches of an action's target. A text must be an element's whole text, in any case and spacing."""
    kind, expression = split_target(target)
    if kind == "text":
        # Some libraries put a space between the two characters of a Chinese label.
        characters = [re.escape(character) for character in expression.strip("\"' ") if not character.isspace()]
        return frame.get_by_text(re.compile(r"^\s*" + r"\s*".join(characters) + r"\s*$", re.IGNORECASE))
    if kind == "css":
        expression = expression.replace(":contains(", ":has-text(")
    return frame.locator(f"{kind}={expression}")


async def visible_match(page: Page, selector: str, timeout: float) -> Locator | None:
    """Returns the first visible match in any frame, and waits up to `timeout` seconds for one."""
    ends_at = time.monotonic() + timeout
    while True:
        for frame in page.frames:
            match = locate(frame, selector).filter(visible=True).first
            try:
                if await match.count():
                    return match
            except Error as error:
                if page.is_closed() or "selector" in error.message:
                    raise
        if time.monotonic() >= ends_at:
            return None
        await asyncio.sleep(0.1)


async def click(target: Locator) -> None:
    try:
        # A real click that timed out may still have been sent, and a second one would skip a page of a list.
        await target.click(timeout=2000, trial=True)
    except Error:
        # Another element, such as a banner, covers the target. Send the event to the target directly.
        await target.dispatch_event("click", timeout=2000)
    else:
        await target.click(force=True, no_wait_after=True)


async def perform(page: Page, action: Action, timeout: float, target: Locator | None = None) -> None:
    """Performs an action that needs no captures. `target` is its element, if that has been found already."""
    try:
        async with asyncio.timeout(timeout + 5 + (action.wait or 0)):
            await _perform(page, action, timeout, target)
    except Error as error:
        raise StepFailed(action, reason_of(error)) from None
    except TimeoutError:
        raise StepFailed(action, "it did not end") from None


async def _perform(page: Page, action: Action, timeout: float, target: Locator | None) -> None:
    if action.wait is not None:
        await asyncio.sleep(action.wait)
    elif action.evaluate is not None:
        await page.evaluate(action.evaluate)
    elif action.remove is not None:
        for frame in page.frames:
            await locate(frame, action.remove).evaluate_all(_REMOVE_ELEMENTS)
    elif action.press is not None and action.within is None:
        await page.keyboard.press(action.press)
    else:
        await _perform_on_element(page, action, timeout, target)


async def _perform_on_element(page: Page, action: Action, timeout: float, target: Locator | None) -> None:
    target = target or await visible_match(page, action.within or action.subject, 0 if action.optional else timeout)
    if target is None:
        if action.optional:
            return
        raise StepFailed(action, "nothing visible matches")
    if action.fill is not None:
        await target.fill(expand(action.value or ""), timeout=timeout * 1000)
    elif action.select is not None:
        await target.select_option(expand(action.value or ""), timeout=timeout * 1000)
    elif action.press is not None:
        await target.press(action.press, timeout=timeout * 1000, no_wait_after=True)
    elif action.wait_for is None:
        await click(target)
