"""Five applications that others wrote, filled with generated content. Each is installed under .bench/ on first use."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

SOURCES = Path(__file__).parent
INSTALLED = SOURCES.parent.parent / ".bench" / "apps"
_ENVIRONMENT = os.environ | {"APPS_DIR": str(INSTALLED), "NEXT_TELEMETRY_DISABLED": "1"}
_START_SECONDS = 60


@dataclass(frozen=True)
class App:
    """A page that matches the XPath `expects_late` should also match `has_late`, once its scripts have run."""

    folder: str
    start_path: str
    expects_late: str | None = None
    has_late: str | None = None
    # The arguments for Node.js, without the port. The other applications are run by servers.sh.
    node_arguments: tuple[str, ...] = ()


APPS = {
    "Next.js shop": App(
        "nextjs",
        "/products",
        expects_late="//p[starts-with(., '库存')]",
        has_late="//p[starts-with(., '库存') and not(contains(., '--'))]",
        node_arguments=("node_modules/next/dist/bin/next", "start", "-H", "127.0.0.1", "-p"),
    ),
    "MediaWiki": App(
        "mediawiki",
        "/",
        expects_late="//*[contains(@class, 'mw-collapsible-content')]",
        has_late="//*[contains(@class, 'mw-collapsible-toggle')]",
    ),
    "VitePress": App(
        "vitepress",
        "/",
        expects_late="//main//h2",
        has_late="//a[contains(@class, 'outline-link')]",
        node_arguments=("server.mjs",),
    ),
    "WordPress": App("wordpress", "/"),
    "Gitea": App("gitea", "/archivist/ledgers"),
}


def _install(app: App) -> None:
    folder = INSTALLED / app.folder
    if (folder / ".installed").exists():
        return
    if not app.node_arguments:
        subprocess.run(["bash", SOURCES / "servers.sh", "install", app.folder], env=_ENVIRONMENT, check=True, stdout=2)
        return
    shutil.copytree(SOURCES / app.folder, folder, dirs_exist_ok=True)
    for command in (["npm", "install", "--no-audit", "--no-fund"], ["node", "prepare.mjs"], ["npm", "run", "build"]):
        subprocess.run(command, cwd=folder, env=_ENVIRONMENT, check=True, stdout=2)
    (folder / ".installed").touch()


def _wait_until_it_answers(url: str) -> None:
    ends_at = time.monotonic() + _START_SECONDS
    while time.monotonic() < ends_at:
        with suppress(OSError), urlopen(url, timeout=_START_SECONDS):
            return
        time.sleep(0.5)
    raise TimeoutError(f"{url} did not answer within {_START_SECONDS} s")


@contextmanager
def served_app(name: str) -> Iterator[str]:
    """Serves one of the APPS on loopback, and yields its seed URL."""
    app = APPS[name]
    _install(app)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ["bash", str(SOURCES / "servers.sh"), "serve", app.folder, port]
    if app.node_arguments:
        command = ["node", *app.node_arguments, port]
    with subprocess.Popen(
        command, cwd=INSTALLED / app.folder, env=_ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            seed = f"http://127.0.0.1:{port}{app.start_path}"
            _wait_until_it_answers(seed)
            yield seed
        finally:
            server.send_signal(signal.SIGTERM)
