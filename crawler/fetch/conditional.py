"""Conditional requests in a refresh. A 304 only spares the download: the page is still rendered anew."""

from collections.abc import Iterable
from dataclasses import replace
from email.utils import parsedate_to_datetime

from crawler.model import Response

# An application's data is always asked for in full.
KINDS = ("Document", "Stylesheet", "Script", "Image", "Font")


def reusable(responses: Iterable[Response]) -> dict[str, Response]:
    """By URL, those that are stored as they were served, and that a server can vouch for."""
    return {
        response.url: response
        for response in responses
        if (response.method, response.status) == ("GET", 200)
        and response.body
        and not response.transcoded
        and conditions(response)
    }


def conditions(earlier: Response) -> dict[str, str]:
    headers = earlier.headers
    if "no-store" in headers.get("cache-control", ""):
        return {}
    if "etag" in headers:
        return {"if-none-match": headers["etag"].partition("\n")[0]}
    try:
        # A file may change twice within the second that its date names.
        is_settled = parsedate_to_datetime(headers["last-modified"]) < parsedate_to_datetime(headers["date"])
    except (KeyError, ValueError, TypeError):
        return {}
    return {"if-modified-since": headers["last-modified"]} if is_settled else {}


def as_served(earlier: Response) -> Response:
    """With headers that agree with the stored bytes."""
    headers = {
        name: value for name, value in earlier.headers.items() if name not in ("content-encoding", "transfer-encoding")
    }
    return replace(earlier, headers=headers | {"content-length": str(len(earlier.body or b""))})
