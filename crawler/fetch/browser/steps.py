"""Performs single actions, such as a click or a key press, during a crawl or a sign-in."""

import asyncio
import time

from playwright.async_api import Error, Locator, Page

from crawler.config import Action
from crawler.config.values import expand

_REMOVE_ELEMENTS = "elements => { for (const element of elements) element.remove() }"


class StepFailed(Exception):
    """Says which action failed, and why."""

    def __init__(self, action: Action, reason: str) -> None:
        super().__init__(f"{action.verb} {str(action.subject)[:80]}: {reason}")


async def visible_match(page: Page, selector: str, timeout: float) -> Locator | None:
    """Returns the first visible match in any frame, and waits up to `timeout` seconds for one."""
    ends_at = time.monotonic() + timeout
    while True:
        for frame in page.frames:
            match = frame.locator(f"css={selector.replace(':contains(', ':has-text(')}").filter(visible=True).first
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
        await target.click(timeout=2000, no_wait_after=True)
    except Error:
        # Another element, such as a banner, covers the target. Send the event to the target directly.
        await target.dispatch_event("click", timeout=2000)


async def perform(page: Page, action: Action, timeout: float) -> None:
    """Performs any action except `click_until_gone` and `scroll`. Those need captures, so Preparer runs them."""
    try:
        async with asyncio.timeout(timeout + 5 + (action.wait or 0)):
            await _perform(page, action, timeout)
    except Error as error:
        raise StepFailed(action, error.message.partition("\n")[0].partition(": ")[2][:200]) from None
    except TimeoutError:
        raise StepFailed(action, "it did not end") from None


async def _perform(page: Page, action: Action, timeout: float) -> None:
    if action.wait is not None:
        await asyncio.sleep(action.wait)
    elif action.evaluate is not None:
        await page.evaluate(action.evaluate)
    elif action.remove is not None:
        for frame in page.frames:
            await frame.locator(f"css={action.remove}").evaluate_all(_REMOVE_ELEMENTS)
    elif action.press is not None and action.within is None:
        await page.keyboard.press(action.press)
    else:
        await _perform_on_element(page, action, timeout)


async def _perform_on_element(page: Page, action: Action, timeout: float) -> None:
    target = await visible_match(page, action.within or action.subject, 0 if action.optional else timeout)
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
