"""Conditional requests during a refresh. A 304 only saves the download: the page is still rendered again."""

from collections.abc import Iterable
from dataclasses import replace
from email.utils import parsedate_to_datetime

from crawler.model import Response

# The resource types that are requested conditionally. XHR and fetch data is always requested in full.
RESOURCE_TYPES = ("Document", "Stylesheet", "Script", "Image", "Font")


def reusable(responses: Iterable[Response]) -> dict[str, Response]:
    """Return, by URL, the responses that are stored exactly as they were served and that a server can validate."""
    return {
        response.url: response
        for response in responses
        if (response.method, response.status) == ("GET", 200)
        and (response.body or response.body_file)
        and not response.transcoded
        and request_headers(response)
    }


def request_headers(stored: Response) -> dict[str, str]:
    """Return the request headers that ask whether a stored response is still valid, or none if that is unsafe."""
    headers = stored.headers
    if "no-store" in headers.get("cache-control", ""):
        return {}
    if "etag" in headers:
        return {"if-none-match": headers["etag"].partition("\n")[0]}
    try:
        # Dates are exact to a second. A file served in the second of its last change may change again unnoticed.
        is_reliable = parsedate_to_datetime(headers["last-modified"]) < parsedate_to_datetime(headers["date"])
    except (KeyError, ValueError, TypeError):
        return {}
    return {"if-modified-since": headers["last-modified"]} if is_reliable else {}


def as_served(stored: Response) -> Response:
    """Return the response with headers that match its stored body, which is not compressed."""
    headers = {
        name: value for name, value in stored.headers.items() if name not in ("content-encoding", "transfer-encoding")
    }
    return replace(stored, headers=headers | {"content-length": str(len(stored.body or b""))})
