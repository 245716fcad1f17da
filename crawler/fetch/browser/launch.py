"""Finds Chromium, installs it if there is none, and starts it."""

import logging
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright

from crawler.errors import BrowserError

_HEADLESS_SHELL_NAMES = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_MACOS_AND_WINDOWS_PATHS = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
# fmt: off
_DISABLED_FEATURES = (
    # These repeat Playwright's own list, because a second --disable-features flag replaces the first.
    "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter", "PaintHolding", "Translate",
    "ThirdPartyStoragePartitioning", "AvoidCorsURLLoaderRestartOnRedirect", "OptimizationHints",
    "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch",
    # Without these, frames stay in their page's process, where one CDP session sees all of their requests.
    "IsolateOrigins", "site-per-process", "IsolateSandboxedIframes", "OriginKeyedProcessesByDefault",
    # Without these, a tab keeps its frame and its process from page to page, and never preloads a page
    # that the crawler has not allowed.
    "RenderDocument", "ProactivelySwapBrowsingInstance", "BackForwardCache", "Prerender2",
    "SpareRendererForSitePerProcess",
)
# fmt: on
# These keep a public page from reaching a private address. Chromium takes every document that the crawler hands to it
# for a public one, so an intranet's page could not load from its neighbours. The crawler has a guard of its own.
_LOCAL_NETWORK_FEATURES = ("LocalNetworkAccessChecks", "BlockInsecurePrivateNetworkRequests")
_FLAGS = (
    # Playwright enables the first feature itself. The second runs the network service in the browser's process,
    # which saves a process, and a message between processes for every request.
    "--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2",
    "--disable-site-isolation-trials",
    "--blink-settings=lazyLoadEnabled=false",
    # Otherwise a screenshot has a blank where a large image with `decoding=async` is still being decoded.
    "--disable-checker-imaging",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_HEADLESS_FLAGS = ("--disable-gpu", "--disable-gpu-compositing", "--in-process-gpu")


def has_display() -> bool:
    return not sys.platform.startswith("linux") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def find_browser(bundled_path: str, *, headed: bool) -> str | None:
    """Returns the path of a Chromium. `bundled_path` is where Playwright would install its own.

    CRAWLER_BROWSER comes first. Without a window, a headless shell is preferred to a full browser.
    """
    if configured := os.environ.get("CRAWLER_BROWSER"):
        found = shutil.which(configured)
        if not found:
            raise BrowserError(f"CRAWLER_BROWSER is {configured}, which is not a program that can be run")
        if not (headed and "headless" in Path(found).name):
            return found
    bundled = Path(bundled_path)
    if headed:
        candidates = [bundled, *_FULL_BROWSER_NAMES, *_MACOS_AND_WINDOWS_PATHS]
    else:
        candidates = [
            *_bundled_headless_shells(bundled),
            bundled,
            *_HEADLESS_SHELL_NAMES,
            *_FULL_BROWSER_NAMES,
            *_MACOS_AND_WINDOWS_PATHS,
        ]
    for candidate in candidates:
        if found := shutil.which(str(candidate)):
            return found
    return None


def _bundled_headless_shells(bundled: Path) -> list[Path]:
    """Playwright installs its headless shell beside its Chromium: chromium_headless_shell-N beside chromium-N."""
    folder = next((parent for parent in bundled.parents if parent.name.startswith("chromium-")), bundled)
    return list(folder.with_name(folder.name.replace("-", "_headless_shell-")).glob("*/*headless?shell*"))


def ensure_browser(bundled_path: str, *, headed: bool) -> str:
    """Returns the path of a Chromium. If there is none, tries Playwright's download and then, as root, apt."""
    package = "chromium" if headed else "chromium-headless-shell"
    download = [sys.executable, "-m", "playwright", "install", "chromium", "--no-shell" if headed else "--only-shell"]
    commands = [download]
    if _is_root() and shutil.which("apt-get"):
        apt = ["sh", "-c", f"apt-get update -qq && apt-get install -qq -y --no-install-recommends {package}"]
        commands = [[*download, "--with-deps"], apt]
    for command in commands:
        if find_browser(bundled_path, headed=headed):
            break
        print(f"Installing Chromium, once: {' '.join(command)}", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if found := find_browser(bundled_path, headed=headed):
        return found
    raise BrowserError(
        f"no Chromium found, and none could be installed. Run `{sys.executable} -m playwright install "
        f"--with-deps chromium` or `sudo apt-get install {package}`, or set CRAWLER_BROWSER to a Chrome"
    )


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


@cache
def _warn_once_of_missing_sandbox() -> None:
    reason = "you are root" if _is_root() else "this system does not allow one"
    logging.getLogger("crawler").warning(
        "Chromium runs without its sandbox, because %s. Crawl untrusted sites in a container or a virtual machine.",
        reason,
    )


async def launch(playwright: Playwright, *, checks_local_network: bool = True, headed: bool = False) -> Browser:
    if headed and not has_display():
        raise BrowserError("a window needs a display, and DISPLAY is not set; on a server, use xvfb-run")
    path = ensure_browser(playwright.chromium.executable_path, headed=headed)
    disabled_features = list(_DISABLED_FEATURES)
    if not checks_local_network:
        disabled_features += _LOCAL_NETWORK_FEATURES
    flags = [f"--disable-features={','.join(disabled_features)}", *_FLAGS]
    if not headed:
        flags += _HEADLESS_FLAGS
    # Chromium's sandbox does not work for root, nor in a container that forbids user namespaces.
    # If the start fails because of the sandbox, it is tried again without it.
    sandbox_choices = [False] if _is_root() else [True, False]
    for sandbox in sandbox_choices:
        try:
            browser = await playwright.chromium.launch(
                executable_path=path,
                headless=not headed,
                chromium_sandbox=sandbox,
                args=flags,
                handle_sigint=False,
                handle_sigterm=False,
            )
        except Error as error:
            failure = error.message
            if "sandbox" not in failure.lower():
                break
        else:
            if not sandbox:
                _warn_once_of_missing_sandbox()
            return browser
    error_lines = [line.strip() for line in failure.splitlines() if "[err]" in line] or failure.splitlines()
    raise BrowserError(f"{path} did not start: {error_lines[0]}")


if __name__ == "__main__":
    from playwright.sync_api import sync_playwright

    with sync_playwright() as sync_driver:
        try:
            ensure_browser(sync_driver.chromium.executable_path, headed=False)
        except BrowserError as problem:
            sys.exit(str(problem))
