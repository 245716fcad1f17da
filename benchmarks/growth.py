"""Measures what a refresh adds to the catalogue if 1% of the pages have changed, as a share of the first crawl."""

import argparse
import asyncio
import json
import socket
import tempfile
import uuid
from pathlib import Path

from aiohttp import web

import crawler

MENU_LINKS = 50
REFRESHES = 2
RULES = [{"name": "item", "match": "/item/*", "fields": {"name": "h1", "price": {"css": ".price", "type": "price"}}}]


class Site:
    """Every page has a menu, and every response has a new `Date` and a new request id."""

    def __init__(self, pages: int) -> None:
        self.pages = pages
        self.night = 0

    async def page(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        is_changed = 0 < number % 100 <= self.night
        targets = [*range(MENU_LINKS), 2 * number + 1, 2 * number + 2]
        if is_changed:
            targets.insert(0, number + 1)
        menu = "".join(f'<a href="/item/{target % self.pages}">Item {target % self.pages}</a>' for target in targets)
        html = f"<title>Item {number}</title>{menu}<h1>Item {number}</h1><p class=price>${number + is_changed}</p>"
        return web.Response(text=html, content_type="text/html", headers={"X-Request-Id": str(uuid.uuid4())})


async def catalogue_sizes(pages: int, folder: Path) -> list[int]:
    """Returns the catalogue's size in bytes after the first crawl, and after each refresh."""
    site, app, sizes = Site(pages), web.Application(), []
    app.router.add_get("/item/{number}", site.page)
    runner, listener = web.AppRunner(app), socket.create_server(("127.0.0.1", 0))
    await runner.setup()
    await web.SockSite(runner, listener).start()
    seed = f"http://127.0.0.1:{listener.getsockname()[1]}/item/0"
    config = {"seeds": [seed], "render": "http", "rules": RULES, "politeness": {"delay": 0, "per_host": 6}}
    for night in range(REFRESHES + 1):
        site.night = night
        summary = await crawler.crawl_async(config, folder, refresh=True)
        assert summary.saved == pages, summary
        sizes.append(sum(path.stat().st_size for path in folder.glob("catalogue.sqlite*")))
    await runner.cleanup()
    return sizes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    page_count = parser.parse_args().pages
    with tempfile.TemporaryDirectory() as scratch:
        found = asyncio.run(catalogue_sizes(page_count, Path(scratch)))
    added = [round((found[night + 1] - found[night]) / found[0], 3) for night in range(REFRESHES)]
    print(json.dumps({"pages": page_count, "first_crawl_mb": round(found[0] / 1e6, 1), "each_refresh_adds": added}))
