"""Finds the response that a page got for a URL."""

from urllib.parse import unquote_to_bytes

from crawler import urls
from crawler.model import Fetched, Response

# A field of type `file` takes an image that the page loaded, or else a file that was downloaded for it.
FILE_KINDS = ("Image", "File")
_MAX_REDIRECTS = 20


def _lookup_key(url: str) -> bytes:
    """Return the URL without escapes, because Chromium escapes some characters that `urls.resolve` does not."""
    return unquote_to_bytes(urls.without_fragment(url))


class LoadedResponses:
    """The responses that one page loaded, by the URL that it requested."""

    def __init__(self, responses: tuple[Response, ...]) -> None:
        self._responses = {_lookup_key(response.url): response for response in responses if response.method == "GET"}

    def get(self, url: str | None) -> Response | None:
        """Return the response for a URL after redirects, or None if it failed or has no body."""
        for _ in range(_MAX_REDIRECTS):
            response = self._responses.get(_lookup_key(url or ""))
            if response is None or response.status >= 400:
                return None
            if response.status < 300 or "location" not in response.headers:
                return None if response.digest is None else response
            url = urls.resolve(response.headers["location"].partition("\n")[0], response.url)
        return None


def saved_files(fetched: Fetched) -> LoadedResponses:
    return LoadedResponses(tuple(response for response in fetched.responses if response.kind in FILE_KINDS))


def is_file(response: Response) -> bool:
    """A web page in the place of a file is an error page, or asks the visitor to sign in."""
    return response.status == 200 and response.media_type != "text/html"
