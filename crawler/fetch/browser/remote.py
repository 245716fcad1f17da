"""A browser that the user has started. We open and close our own tabs in it, and leave everything else alone."""

from contextlib import suppress

from playwright.async_api import Browser, BrowserContext, Dialog, Error, Playwright

from crawler.errors import BrowserError
from crawler.fetch.browser.tab import Tab


async def connect(playwright: Playwright, url: str) -> Browser:
    try:
        browser = await playwright.chromium.connect_over_cdp(url, no_defaults=True)
    except Error as error:
        # The URL may hold a token.
        cause = error.message.splitlines()[0].replace(url, "browser.cdp_url")
        raise BrowserError(
            f"no browser answers at browser.cdp_url ({cause}); start one with --remote-debugging-port"
        ) from None
    # Without a listener, Playwright would dismiss the dialogs of the user's own tabs.
    browser.contexts[0].on("dialog", lambda _: None)
    return browser


def users_context(browser: Browser) -> BrowserContext:
    """Return the context that has the user's cookies."""
    return browser.contexts[0]


async def prepare(tab: Tab, user_agent: str) -> None:
    """Give one tab the settings that our own browsers have for a whole context."""
    tab.page.on("dialog", _dismiss)
    await tab.send("Network.setBypassServiceWorker", bypass=True)
    await tab.send("Network.setUserAgentOverride", userAgent=user_agent)
    # A tab in the background would have its timers slowed down.
    await tab.send("Emulation.setFocusEmulationEnabled", enabled=True)


async def _dismiss(dialog: Dialog) -> None:
    with suppress(Error):
        await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())
