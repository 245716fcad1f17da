"""The benchmarks' sites, each served by a process of its own on loopback, with 40 ms added to every response."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from benchmarks.shop import shop

MANUAL = Path("/usr/share/doc/python3.11/html")
SHOP_RULES = [
    {
        "name": "product",
        "match": "/product/*",
        "fields": {
            "name": "h1",
            "brand": ".brand",
            "price": {"css": ".price", "type": "price", "required": True},
            "reviews": {"css": ".reviews li", "all": True},
        },
    }
]


@contextmanager
def served(site: str, products: int = 270) -> Iterator[str]:
    """Serves the site `shop` or `manual`, and yields its seed URL."""
    if site == "manual" and not MANUAL.exists():
        sys.exit("the manual is Debian's python3.11-doc; install that first")
    command = [sys.executable, "-m", "benchmarks.sites", site, str(products)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            path = "index.html" if site == "manual" else ""
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/{path}"
        finally:
            server.kill()


@web.middleware
async def _latency(request: web.Request, handler: Handler) -> web.StreamResponse:
    await asyncio.sleep(0.04)
    return await handler(request)


if __name__ == "__main__":
    app = web.Application(middlewares=[_latency])
    if sys.argv[1] == "shop":
        routes, _ = shop(int(sys.argv[2]))
    else:
        routes = [web.static("/", MANUAL, follow_symlinks=True)]
    app.add_routes(routes)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, access_log=None, print=None)
