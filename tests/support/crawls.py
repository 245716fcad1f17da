"""Running crawls, and looking at what they saved."""

import io
import json
import subprocess
import sys

from PIL import Image

import crawler

SHOWN_TEXT = """() => {
  const read = node => node.nodeType == 3 ? node.data
    : node.nodeType == 1 && getComputedStyle(node).display == 'none' ? ''
    : node.matches?.('input, select, textarea') ? ` ${node.value} `
    : [...(node.shadowRoot ? [node.shadowRoot] : []), ...node.childNodes].map(read).join('');
  return read(document.documentElement) }"""
COMMAND = [sys.executable, "-m", "crawler"]


class Result:
    """Pages are keyed by their URL without the site's origin."""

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
    return {"seeds": [site.url], **config, "politeness": {"delay": 0, "per_host": 4, **config.get("politeness", {})}}


def crawl(site, folder, *, refresh=False, retry_failed=False, events=None, **config):
    summary = crawler.crawl(settings(site, **config), folder, refresh=refresh, retry_failed=retry_failed, events=events)
    return Result(folder, site.origin, summary)


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=150, **options
    )


def exported(folder, table):
    result = command("export", folder, table)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def shown_text(page):
    return " ".join(frame.evaluate(SHOWN_TEXT) for frame in page.frames if frame.url)


def green_pixels(page):
    image = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    return sum(n for n, (r, g, b) in image.getcolors(1 << 24) if r < 20 and 180 < g < 220 and b < 20)
