"""A real server on loopback, made from a dict of paths."""

import asyncio
import io
import threading
import time
import wave
from dataclasses import dataclass

from aiohttp import web
from PIL import Image

GREEN = "#00c800"
# A crawler or a browser requests these although nothing links to them.
_IMPLICIT_PATHS = ("/robots.txt", "/favicon.ico")


@dataclass
class Hit:
    """One request in a site's log. `end` is None until the response is ready."""

    path: str
    method: str
    headers: dict
    start: float
    end: float | None = None


def reply(body, kind="text/html; charset=utf-8", status=200, after=0.0, **headers):
    """Returns a handler that responds after `after` seconds. An underscore in a header's name stands for a hyphen."""

    async def handler(_):
        await asyncio.sleep(after)
        response_headers = {name.replace("_", "-"): value for name, value in headers.items()}
        data = body if isinstance(body, bytes) else body.encode()
        return web.Response(body=data, status=status, headers={"Content-Type": kind, **response_headers})

    return handler


def redirect(location, status=302, **options):
    return reply("", status=status, Location=location, **options)


def in_turn(*handlers):
    """Each request gets the next handler. The last handler answers all further requests."""
    remaining = list(handlers)

    async def handler(request):
        return await _as_handler(remaining.pop(0) if len(remaining) > 1 else remaining[0])(request)

    return handler


def held_until(released, item):
    """Returns a handler that responds with `item` once the `threading.Event` `released` is set."""

    async def handler(request):
        while not released.is_set():
            await asyncio.sleep(0.01)
        return await _as_handler(item)(request)

    return handler


def computed(make_body):
    """Returns a handler that responds with the HTML that `make_body(request)` returns."""

    async def handler(request):
        return await reply(make_body(request))(request)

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


def sound(seconds):
    """Returns the bytes of a WAV file."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(200)) * 40 * seconds)
    return buffer.getvalue()


def links(*targets):
    return "".join(f'<a href="{target}">{target}</a> ' for target in targets)


def script(code, body="<p id=out>waiting</p>"):
    """Returns a page that runs `code`, in which `say(text)` sets the text of the element `#out`."""
    return f"{body}<script>const say = text => out.textContent = text; {code}</script>"


NEVER = text("", after=3600)


def _as_handler(item):
    return reply(f'<!doctype html><link rel="icon" href="data:,"><body>{item}') if isinstance(item, str) else item


class Site:
    """Serves `files`, which maps each path to a page's body or to a handler. The key `*` answers every other path."""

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
        if item is None and path not in _IMPLICIT_PATHS:
            item = self.files.get("*")
        try:
            return web.Response(status=404) if item is None else await _as_handler(item)(request)
        finally:
            hit.end = time.monotonic()

    def hits(self, path):
        return [hit for hit in self.log if hit.path == path]

    def page_hits(self):
        """Returns the logged requests, except those for robots.txt and the icon."""
        return [hit for hit in self.log if hit.path not in _IMPLICIT_PATHS]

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


def peak_concurrency(hits):
    """Returns the largest number of these requests that were open at the same time."""
    return max(sum(other.start <= hit.start < other.end for other in hits) for hit in hits)


def site_of_cases(cases):
    """Serves each case's files in a folder of their own. The front page links to every folder."""
    files = {f"/{name}/{path}": item for name, case in cases.items() for path, item in case.items()}
    return Site(files | {"/": links(*(f"/{name}/" for name in cases))})
