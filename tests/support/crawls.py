"""Running crawls, and looking at what they saved."""

import contextlib
import gc
import io
import json
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from unittest import mock

import pytest
from PIL import Image

import crawler
from crawler.cli import main

SHOWN_TEXT = """() => {
  const read = node => node.nodeType == 3 ? node.data
    : node.nodeType == 1 && getComputedStyle(node).display == 'none' ? ''
    : node.matches?.('input, select, textarea') ? ` ${node.value} `
    : [...(node.shadowRoot ? [node.shadowRoot] : []), ...node.childNodes].map(read).join('');
  return read(document.documentElement) }"""
COMMAND = [sys.executable, "-m", "crawler"]

both_renderers = pytest.mark.parametrize("render", [pytest.param("browser", marks=pytest.mark.browser), "http"])


class Result:
    """The contents of an archive. Pages are keyed by their URL without the site's origin."""

    def __init__(self, folder, origin, summary=None):
        self.folder, self.summary = folder, summary
        with crawler.open_archive(folder) as archive:
            self.pages = {page.url.removeprefix(origin): page for page in archive.pages()}
            self.records = list(archive.records())
            self.links = list(archive.links())
        self.saved = {path for path, page in self.pages.items() if page.outcome == "saved"}

    def file(self, path):
        return self.folder / self.pages[path].snapshot

    def html(self, path):
        return self.file(path).read_text(encoding="utf-8")

    def fields(self, name):
        return [record[name] for record in self.records]


def settings(site, **config):
    """Returns a config that crawls `site` with no delay between requests."""
    return {"seeds": [site.url], **config, "politeness": {"delay": 0, "per_host": 4, **config.get("politeness", {})}}


def crawl(site, folder, *, refresh=False, retry_failed=False, events=None, **config):
    summary = crawler.crawl(settings(site, **config), folder, refresh=refresh, retry_failed=retry_failed, events=events)
    return Result(folder, site.origin, summary)


def signal_after_page(path):
    """Returns `Events` for a crawl, and a `threading.Event` that is set once the page at `path` is committed."""
    events, committed = crawler.Events(), threading.Event()

    def on_page(page):
        if page.url.endswith(path):
            committed.set()

    events.on("page", on_page)
    return events, committed


def command(*arguments, **options):
    """Runs the CLI as a separate process. Use `run_cli` unless signals, streams or the environment are the subject."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=150, **options
    )


def run_cli(*arguments, cwd="."):
    """Runs the CLI in this process, and returns what `command` would: `returncode`, `stdout` and `stderr`."""
    argv = ["crawler", *map(str, arguments)]
    with open(os.devnull, "wb") as null, contextlib.chdir(cwd), _restored_interpreter_settings():
        stdout, stderr = _CapturedStream(null), _CapturedStream(null)
        # Only the main thread may set signal handlers, and pytest's own must stay in place.
        with mock.patch.multiple(sys, argv=argv, stdout=stdout, stderr=stderr), mock.patch("signal.signal"):
            returncode = in_thread(_exit_code)
    return subprocess.CompletedProcess(argv, returncode, stdout.text(), stderr.text())


def in_thread(function, *arguments):
    """Calls a function on a new thread and returns its result.

    Playwright's fixtures leave an event loop running on the main thread, so `asyncio.run` fails there.
    """
    result = Future()

    def call():
        try:
            result.set_result(function(*arguments))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return result.result(timeout=150)


def _exit_code():
    try:
        main()
    except SystemExit as stop:
        return stop.code or 0
    return 0


class _CapturedStream(io.TextIOWrapper):
    """Collects output in memory. Like a pipe, it has a descriptor that is not a regular file's."""

    def __init__(self, null):
        super().__init__(io.BytesIO(), encoding="utf-8", errors="backslashreplace", write_through=True)
        self._null = null

    def fileno(self):
        return self._null.fileno()

    def text(self):
        """Returns the output with line endings translated, as `subprocess` does."""
        return self.buffer.getvalue().decode().replace("\r\n", "\n").replace("\r", "\n")


@contextlib.contextmanager
def _restored_interpreter_settings():
    """Undoes the process-wide tuning and log handlers of `crawler run`."""
    interval, thresholds, handlers = sys.getswitchinterval(), gc.get_threshold(), logging.root.handlers[:]
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
        logging.root.handlers[:] = handlers


def exported(folder, table):
    result = run_cli("export", folder, table)
    assert result.returncode == 0, result.stderr
    return json_lines(result)


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def blob_files(folder):
    return set((folder / "blobs").glob("*/*"))


def shown_text(page):
    """Returns the visible text of all frames, including shadow roots and the values of form controls."""
    return " ".join(frame.evaluate(SHOWN_TEXT) for frame in page.frames if frame.url)


def green_pixels(page):
    """Counts the pixels that have the colour of the test server's images."""
    image = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    return sum(n for n, (r, g, b) in image.getcolors(1 << 24) if r < 20 and 180 < g < 220 and b < 20)
