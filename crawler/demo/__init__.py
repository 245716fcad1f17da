"""The site of `crawler demo`: a small shop, served on loopback, whose pages are built by JavaScript."""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from crawler.archive.reader import ArchiveReader
from crawler.demo import tenders
from crawler.errors import ArchiveError

CONFIG = Path(__file__).with_name("shop.yaml")
_SITE = Path(__file__).with_name("site")
_PAGE_SIZE = 4
_TEAS = {
    "green": [
        "龙井 Dragon Well",
        "碧螺春 Biluochun",
        "黄山毛峰 Maofeng",
        "太平猴魁 Houkui",
        "安吉白茶 Anji",
        "煎茶 Sencha",
    ],
    "oolong": ["铁观音 Tieguanyin", "大红袍 Da Hong Pao", "凤凰单丛 Dancong", "冻顶 Dong Ding", "肉桂 Rougui"],
    "black": ["祁门 Keemun", "正山小种 Lapsang", "滇红 Dianhong", "金骏眉 Jin Jun Mei", "Darjeeling"],
}
_REVIEWS = ["香气持久，回甘明显。", "Good for five infusions.", "包装很好，送礼合适。", "Lighter than I expected."]
_CATEGORIES_AND_NAMES = [(category, name) for category, names in _TEAS.items() for name in names]
PRODUCTS: list[dict[str, Any]] = [
    {
        "id": number,
        "name": name,
        "category": category,
        "price": 38.5 + 9 * number * number,
        "grams": 50 * (1 + number % 4),
        "reviews": _REVIEWS[number % 3 :],
    }
    for number, (category, name) in enumerate(_CATEGORIES_AND_NAMES, 1)
]


def _site_file(name: str) -> str:
    return (_SITE / name).read_text(encoding="utf-8")


def _category_page(category: str, page: str) -> dict[str, Any]:
    start = (int(page) - 1) * _PAGE_SIZE if page.isdecimal() else 0
    remaining = [product for product in PRODUCTS if product["category"] == category][start:]
    return {"products": remaining[:_PAGE_SIZE], "more": len(remaining) > _PAGE_SIZE}


def _route(path: str) -> tuple[str, str] | None:
    """Return the media type and the body for a request, or None if there is no such page."""
    url = urlsplit(path)
    match url.path.split("/")[1:]:
        case [""] | ["category" | "product", _]:
            return "text/html", _site_file("index.html")
        case ["tenders"]:
            return "text/html", _site_file("tenders.html")
        case ["app.js"]:
            return "text/javascript", _site_file("app.js")
        case ["style.css"]:
            return "text/css", _site_file("style.css")
        case ["api", "category", category]:
            page = parse_qs(url.query).get("page", ["1"])[0]
            return "application/json", json.dumps(_category_page(category, page))
        case ["api", "product", number]:
            for product in PRODUCTS:
                if str(product["id"]) == number:
                    return "application/json", json.dumps(product)
        case ["photo", number] if number.isdecimal():
            return "image/svg+xml", _site_file("photo.svg").replace("HUE", str(130 - 8 * int(number)))
    return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._respond(_route(self.path))

    def do_POST(self) -> None:
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._respond(("application/json", json.dumps(tenders.answer(self.path.rpartition("/")[2], query))))

    def _respond(self, response: tuple[str, str] | None) -> None:
        media_type, body = response or ("text/plain", "Not found")
        self.send_response(200 if response else 404)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because log lines would disturb the crawl's progress display."""


def _earlier_port(archive: Path) -> int:
    """Return the port of an earlier demo in this archive, or 0. It must be used again, as it is part of every URL."""
    with suppress(ArchiveError), closing(ArchiveReader.open(archive)) as earlier:
        return urlsplit(earlier.config.seeds[0].url or "").port or 0
    return 0


@contextmanager
def serve_shop(archive: Path) -> Iterator[str]:
    """Serve the shop for a crawl into `archive`, and yield its URL."""
    try:
        server = ThreadingHTTPServer(("127.0.0.1", _earlier_port(archive)), _Handler)
    except OSError:
        raise ArchiveError(
            f"the port of the crawl in {archive} is taken; delete that folder, or choose another"
        ) from None
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()
        server.server_close()
