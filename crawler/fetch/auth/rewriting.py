"""Applies one replacement to every text of a fetched page."""

from collections.abc import Callable
from dataclasses import replace

from crawler.mime.headers import is_text
from crawler.model import Capture, Fetched, Response


def is_static(response: Response) -> bool:
    """Whether this is a script or a style sheet that is the same for every visitor."""
    return response.url.partition("?")[0].endswith((".js", ".mjs", ".css"))


def rewrite_page(fetched: Fetched, rewrite: Callable[[bytes], bytes], *, static_files: bool) -> Fetched:
    """Binary bodies are left as they are. Without `static_files`, so are the bodies of static files."""

    def rewrite_text(text: str) -> str:
        return rewrite(text.encode(errors="replace")).decode(errors="replace")

    def rewrite_response(response: Response) -> Response:
        body = response.body
        if body and is_text(response.media_type) and (static_files or not is_static(response)):
            body = rewrite(body)
        return replace(
            response,
            url=rewrite_text(response.url),
            headers={name: rewrite_text(value) for name, value in response.headers.items()},
            body=body,
            request_body=response.request_body and rewrite_text(response.request_body),
        )

    def rewrite_capture(capture: Capture) -> Capture:
        xml = rewrite(capture.xml)
        # An unchanged capture keeps its parsed tree.
        return capture if xml == capture.xml else replace(capture, xml=xml)

    return replace(
        fetched,
        document=rewrite_response(fetched.document),
        final_url=rewrite_text(fetched.final_url),
        captures=tuple(map(rewrite_capture, fetched.captures)),
        responses=tuple(map(rewrite_response, fetched.responses)),
        redirects=tuple(map(rewrite_text, fetched.redirects)),
        routes=tuple(map(rewrite_text, fetched.routes)),
        warnings=tuple(map(rewrite_text, fetched.warnings)),
        waits=tuple(replace(wait, cause=rewrite_text(wait.cause)) for wait in fetched.waits),
    )
