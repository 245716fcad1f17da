"""The small pages that the offline copy shows for a URL without a snapshot, such as a redirect or a file."""

from html import escape

from crawler import urls
from crawler.model import Response
from crawler.offline.document import HEAD

_STYLE = (
    "<style>:root{color-scheme:light dark}body{font:16px/1.5 system-ui,sans-serif;max-width:44rem;"
    "margin:12vh auto;padding:0 1rem;overflow-wrap:anywhere}h1{font-size:1.3rem}img{max-width:100%}</style>"
)


def _page(title: str, body: str, head: str = "") -> str:
    return (
        f'<!doctype html><html lang="en"><head>{HEAD}<meta name="viewport" content="width=device-width">{head}'
        f"<title>{escape(title)}</title>{_STYLE}</head><body><h1>{escape(title)}</h1>{body}"
        '<p><a href="../../index.html">All saved pages</a></body></html>'
    )


def _link(address: str, text: str) -> str:
    return f'<a href="{escape(address)}" rel="noreferrer">{escape(text)}</a>'


def _refresh(address: str) -> str:
    return f'<meta http-equiv="refresh" content="0; url={escape(address)}">'


def unsaved_page(url: str) -> str:
    return _page("This page is not in the archive", f"<p>Open it live: {_link(url, urls.readable(url))}")


def redirect_page(path: str, url: str) -> str:
    return _page("This page redirects", f"<p>to {_link(path, urls.readable(url))}", _refresh(path))


def file_page(name: str, path: str, response: Response) -> str:
    details = f"{escape(response.media_type or 'unknown type')}, {len(response.body or b''):,} bytes"
    preview = f'<p><img src="{escape(path)}" alt="">' if response.media_type.startswith("image/") else ""
    body = f"<p>{_link(path, 'Open the saved file')} ({details})<p>From {escape(urls.readable(response.url))}{preview}"
    return _page(name or "File", body)


def captures_nav(paths: list[str], position: int, previous: int | None, following: int) -> str:
    """Return the links between the captures of a page that never shows all its content at once."""
    before = "" if previous is None else _link(paths[previous], "← ")
    after = _link(paths[following], " →") if following < len(paths) else ""
    style = "position:fixed;z-index:2147483647;right:8px;bottom:8px;padding:6px 12px;background:#fff;color:#000"
    text = f"{before}part {position + 1} of {len(paths)}{after}"
    return f'<nav style="all:initial;{style};border:1px solid;font:15px system-ui">{text}</nav>'
