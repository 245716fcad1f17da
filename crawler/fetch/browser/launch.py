"""Finding Chromium, and starting it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright

from crawler.errors import BrowserError

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_INSTALLED = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
# fmt: off
_OFF = (
    # Playwright's own list, which a second --disable-features displaces.
    "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter", "PaintHolding", "Translate",
    "ThirdPartyStoragePartitioning", "AvoidCorsURLLoaderRestartOnRedirect", "OptimizationHints",
    "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch",
    # Frames stay in their page's process, where one session sees all their requests.
    "IsolateOrigins", "site-per-process", "IsolateSandboxedIframes", "OriginKeyedProcessesByDefault",
    # A tab keeps its frame and its process from page to page, and loads no page ahead of the gate.
    "RenderDocument", "ProactivelySwapBrowsingInstance", "BackForwardCache", "Prerender2",
    "SpareRendererForSitePerProcess",
)
# fmt: on
_FLAGS = (
    f"--disable-features={','.join(_OFF)}",
    # The first is Playwright's own. The second saves a process, and a hop for every request.
    "--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2",
    "--disable-site-isolation-trials",
    "--blink-settings=lazyLoadEnabled=false",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_WITHOUT_A_WINDOW = ("--disable-gpu", "--disable-gpu-compositing", "--in-process-gpu")


def has_display() -> bool:
    return not sys.platform.startswith("linux") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def find_browser(playwrights_own: str, *, headed: bool) -> str | None:
    if chosen := os.environ.get("CRAWLER_BROWSER"):
        if not (found := shutil.which(chosen)):
            raise BrowserError(f"CRAWLER_BROWSER is {chosen}, which is not a program that can be run")
        if not (headed and "headless" in Path(found).name):
            return found
    own = Path(playwrights_own)
    folder = next((parent for parent in own.parents if parent.name.startswith("chromium-")), own)
    shells = folder.with_name(folder.name.replace("-", "_headless_shell-")).glob("*/*headless?shell*")
    names = [own, *_FULL, *_INSTALLED] if headed else [*shells, own, *_SHELLS, *_FULL, *_INSTALLED]
    return next(filter(None, (shutil.which(str(name)) for name in names)), None)


def ensure_browser(playwrights_own: str, *, headed: bool) -> str:
    """Use one that is there; else Playwright's download; else, as root on Debian, apt's."""
    package = "chromium" if headed else "chromium-headless-shell"
    download = [sys.executable, "-m", "playwright", "install", "chromium", "--no-shell" if headed else "--only-shell"]
    is_root = _is_root() and shutil.which("apt-get")
    if is_root:
        download.append("--with-deps")
    apt = ["sh", "-c", f"apt-get update -qq && apt-get install -qq -y --no-install-recommends {package}"]
    for command in (download, apt) if is_root else (download,):
        if find_browser(playwrights_own, headed=headed):
            break
        print(f"Installing Chromium, once: {' '.join(command)}", file=sys.stderr)
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if found := find_browser(playwrights_own, headed=headed):
        return found
    raise BrowserError(
        f"no Chromium found, and none could be installed. Run `{sys.executable} -m playwright install "
        f"--with-deps chromium` or `sudo apt-get install {package}`, or set CRAWLER_BROWSER to a Chrome"
    )


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


async def launch(playwright: Playwright, *, headed: bool = False) -> Browser:
    if headed and not has_display():
        raise BrowserError("a window needs a display, and DISPLAY is not set; on a server, use xvfb-run")
    path = ensure_browser(playwright.chromium.executable_path, headed=headed)
    # Chromium has no sandbox for root, nor where a container forbids user namespaces.
    for sandbox in (False,) if _is_root() else (True, False):
        try:
            return await playwright.chromium.launch(
                executable_path=path,
                headless=not headed,
                chromium_sandbox=sandbox,
                args=[*_FLAGS, *(() if headed else _WITHOUT_A_WINDOW)],
                handle_sigint=False,
                handle_sigterm=False,
            )
        except Error as error:
            failure = error.message
            if "sandbox" not in failure.lower():
                break
    said = [line.strip() for line in failure.splitlines() if "[err]" in line] or failure.splitlines()
    raise BrowserError(f"{path} did not start: {said[0]}")


if __name__ == "__main__":
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        try:
            ensure_browser(started.chromium.executable_path, headed=False)
        except BrowserError as problem:
            sys.exit(str(problem))
