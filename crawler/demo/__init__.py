"""A small shop that exists only after its JavaScript has run, served on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from crawler.archive.reader import Archive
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
PRODUCTS: list[dict[str, Any]] = [
    {
        "id": n,
        "name": name,
        "category": kind,
        "price": 38.5 + 9 * n * n,
        "grams": 50 * (1 + n % 4),
        "reviews": _REVIEWS[n % 3 :],
    }
    for n, (kind, name) in enumerate(((kind, name) for kind, names in _TEAS.items() for name in names), 1)
]


def _answer(address: str) -> tuple[str, str] | None:
    url = urlsplit(address)
    match url.path.split("/")[1:]:
        case [""] | ["category" | "product", _]:
            return "text/html", (_SITE / "index.html").read_text(encoding="utf-8")
        case ["app.js" | "style.css" as name]:
            return "text/css" if name == "style.css" else "text/javascript", (_SITE / name).read_text(encoding="utf-8")
        case ["api", "category", kind]:
            page = parse_qs(url.query).get("page", ["1"])[0]
            rest = [one for one in PRODUCTS if one["category"] == kind][
                (int(page) - 1) * _PAGE_SIZE if page.isdecimal() else 0 :
            ]
            return "application/json", json.dumps({"products": rest[:_PAGE_SIZE], "more": len(rest) > _PAGE_SIZE})
        case ["api", "product", number]:
            return next((("application/json", json.dumps(one)) for one in PRODUCTS if str(one["id"]) == number), None)
        case ["photo", number] if number.isdecimal():
            drawing = (_SITE / "photo.svg").read_text(encoding="utf-8")
            return "image/svg+xml", drawing.replace("HUE", str(130 - 8 * int(number)))
    return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        kind, text = (answer := _answer(self.path)) or ("text/plain", "Not found")
        self.send_response(200 if answer else 404)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The crawl has a display of its own."""


def _earlier_port(archive: Path) -> int:
    """The port is part of every URL, so a second demo must use the first one's."""
    with suppress(ArchiveError), closing(Archive.open(archive)) as earlier:
        return urlsplit(earlier.config.seeds[0].url or "").port or 0
    return 0


@contextmanager
def serve_shop(archive: Path) -> Iterator[str]:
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
