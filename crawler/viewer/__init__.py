"""`crawler serve`: an archive as a local web site."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from crawler.archive.reader import ArchiveReader
from crawler.errors import ArchiveError, ConfigError
from crawler.offline.scripts import STATIC_FOLDER
from crawler.viewer import (
    change_screens,
    health_screens,
    history_screen,
    home_screen,
    page_screens,
    record_downloads,
    record_images,
    record_screens,
    snapshots,
    structure_screen,
)
from crawler.viewer.request_context import NotFound, RequestContext, ViewerState

_DEFAULT_PORT = 8340
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_SCREENS: dict[str, Callable[[RequestContext], web.StreamResponse]] = {
    "/": home_screen.front_page,
    "/pages": structure_screen.screen,
    "/pages/data": structure_screen.data,
    "/thumbnail": structure_screen.thumbnail,
    "/page": page_screens.snapshot,
    "/page/links": page_screens.links,
    "/page/details": page_screens.details,
    "/page/diff": page_screens.changes,
    "/changes": change_screens.overview,
    "/changes/marks": change_screens.marks,
    "/content": snapshots.content,
    "/file": snapshots.file,
    "/media": snapshots.media,
    "/records": record_screens.table,
    "/records/download": record_downloads.download,
    "/records/image": record_images.image,
    "/records/groups": record_screens.groups,
    "/records/compare": record_screens.compare,
    "/records/history": history_screen.history,
    "/health": health_screens.overview,
    "/health/pages": health_screens.page_list,
}


def serve(root: Path, port: int | None, log: Callable[[str], None]) -> None:
    ArchiveReader.open(root).close()
    with _listener(port) as listener, closing(ViewerState(root)) as state:
        log(f"Serving {root} at http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl-C ends it)")
        web.run_app(application(state), sock=listener, print=None, access_log=None, shutdown_timeout=1)


def _listener(port: int | None) -> socket.socket:
    """Listen on the given port. With none, use the default port, or any free one if that is taken."""
    if port is None:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", _DEFAULT_PORT))
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        raise ConfigError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None


def application(state: ViewerState) -> web.Application:
    app = web.Application(middlewares=[_security_middleware], handler_args={"max_line_size": 1 << 16})
    app.add_routes(web.get(path, _handler(state, screen)) for path, screen in _SCREENS.items())
    app.router.add_static("/static", Path(__file__).parent / "static")
    app.router.add_static("/offline", STATIC_FOLDER)
    return app


def _handler(
    state: ViewerState, screen: Callable[[RequestContext], web.StreamResponse]
) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    def respond(request: web.Request) -> web.StreamResponse:
        with closing(ArchiveReader.open(state.root)) as archive:
            context = RequestContext(request, state, archive)
            try:
                return screen(context)
            except (NotFound, ConfigError, ArchiveError) as error:
                return context.render("error.html", 400 if isinstance(error, ConfigError) else 404, message=error)

    async def handler(request: web.Request) -> web.StreamResponse:
        return await asyncio.to_thread(respond, request)

    return handler


@web.middleware
async def _security_middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
    # This prevents DNS rebinding: any other name belongs to a site that points its DNS at this machine.
    # The port is not checked, because a tunnel may change it.
    host = request.headers.get("Host", "").lower()
    name, colon, port = host.rpartition(":")
    if colon and port.isdecimal():
        host = name
    if host not in ("127.0.0.1", "localhost", "[::1]"):
        raise web.HTTPForbidden(text="This server answers only to 127.0.0.1 and localhost.")
    response = await handler(request)
    response.headers.setdefault("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
    response.headers.setdefault("Cache-Control", "no-cache")
    response.headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"})
    return response
