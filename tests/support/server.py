"""A real server on loopback, made from a dict of paths."""

import asyncio
import io
import threading
import time
from dataclasses import dataclass

from aiohttp import web
from PIL import Image

GREEN = "#00c800"


@dataclass
class Hit:
    path: str
    method: str
    headers: dict
    start: float
    end: float | None = None


def reply(body, kind="text/html; charset=utf-8", status=200, after=0.0, **headers):
    async def handler(_):
        await asyncio.sleep(after)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        data = body if isinstance(body, bytes) else body.encode()
        return web.Response(body=data, status=status, headers={"Content-Type": kind, **named})

    return handler


def redirect(location, status=302, **options):
    return reply("", status=status, Location=location, **options)


def in_turn(*handlers):
    """Each request gets the next handler, and all later ones the last."""
    left = list(handlers)

    async def handler(request):
        return await _as_handler(left.pop(0) if len(left) > 1 else left[0])(request)

    return handler


def text(body, **options):
    return reply(body, "text/plain; charset=utf-8", **options)


def css(body):
    return reply(body, "text/css")


def js(body, **options):
    return reply(body, "text/javascript", **options)


def png(size=80, **options):
    Image.new("RGB", (size, size), GREEN).save(buffer := io.BytesIO(), "PNG")
    return reply(buffer.getvalue(), "image/png", **options)


def links(*targets):
    return "".join(f'<a href="{target}">{target}</a> ' for target in targets)


def script(code, body="<p id=out>waiting</p>"):
    return f"{body}<script>const say = text => out.textContent = text; {code}</script>"


NEVER = text("", after=3600)


def _as_handler(item):
    return reply(f'<!doctype html><link rel="icon" href="data:,"><body>{item}') if isinstance(item, str) else item


class Site:
    """A value is a page's body, or a handler. `*` answers every other path."""

    def __init__(self, files, port=0):
        self.files = dict(files)
        self.log = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = asyncio.run_coroutine_threadsafe(self._start(port), self._loop).result()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/"

    async def _start(self, port):
        self._runner = web.ServerRunner(web.Server(self._serve, handler_cancellation=True), shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port).start()
        return self._runner.addresses[0][1]

    async def _serve(self, request):
        path = request.raw_path
        self.log.append(hit := Hit(path, request.method, dict(request.headers), time.monotonic()))
        item = self.files.get(path) or self.files.get(path.partition("?")[0])
        if item is None and path not in ("/robots.txt", "/favicon.ico"):
            item = self.files.get("*")
        try:
            return web.Response(status=404) if item is None else await _as_handler(item)(request)
        finally:
            hit.end = time.monotonic()

    def hits(self, path):
        return [hit for hit in self.log if hit.path == path]

    def close(self):
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def site_of_cases(cases):
    """Each case has a folder of its own, and the front page links to all."""
    files = {f"/{name}/{path}": item for name, case in cases.items() for path, item in case.items()}
    return Site(files | {"/": links(*(f"/{name}/" for name in cases))})
