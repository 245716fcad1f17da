"""The device, the viewport and the locale of a browser context."""

from difflib import get_close_matches
from typing import Any

from playwright.async_api import Playwright, async_playwright

from crawler.config import Config
from crawler.errors import ConfigError


async def context_options(playwright: Playwright, config: Config) -> dict[str, Any]:
    """Returns the arguments for Playwright's `new_context` that set the device, the viewport and the locale."""
    browser = config.browser
    options: dict[str, Any] = {"viewport": {"width": 1280, "height": 800}}
    if browser.device:
        if browser.device not in playwright.devices:
            nearest = get_close_matches(browser.device, playwright.devices, 3, 0.3)
            raise ConfigError(
                f"browser.device: unknown device {browser.device!r}; the nearest are {', '.join(nearest)}"
            )
        options = {
            key: value for key, value in playwright.devices[browser.device].items() if key != "default_browser_type"
        }
    if browser.viewport:
        options["viewport"] = browser.viewport.model_dump()
    options["ignore_https_errors"] = browser.ignore_https_errors
    return options | {"locale": browser.locale, "timezone_id": browser.timezone, "accept_downloads": False}


async def check_device(config: Config) -> None:
    """Raises ConfigError if Playwright does not know the config's device."""
    if config.browser.device:
        async with async_playwright() as playwright:
            await context_options(playwright, config)
