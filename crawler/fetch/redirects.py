"""The redirect and refresh policy that the browser and the HTTP client share."""

import re

from crawler import urls
from crawler.errors import FetchError
from crawler.model import Response

MAX_REDIRECTS = 20
# Each of these loads a whole page, so fewer are allowed.
MAX_SCRIPT_REDIRECTS = 10
# A page that refreshes later than this is meant to be read, so it is saved instead of followed.
MAX_REFRESH_DELAY_SECONDS = 5
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_REFRESH_DELAY = re.compile(r"\s*([0-9])(?:\.\d*)?\s*[;,]")


def is_redirect(response: Response) -> bool:
    return response.status in _REDIRECT_STATUSES and bool(response.headers.get("location", "").strip())


def redirect_target(response: Response, url: str) -> str:
    """Returns the URL that a redirect from `url` leads to. Raises FetchError if a browser would not follow it."""
    location, *others = set(response.headers["location"].split("\n"))
    if others:
        raise FetchError("its Location headers differ from each other", status=response.status)
    target = urls.resolve(location, url)
    if target is None or not urls.is_web(target):
        raise FetchError("redirects to something that is not a web address", status=response.status)
    if "#" in target:
        return target
    # As in a browser, a target without a fragment inherits the fragment of the URL that redirected.
    _, hash_sign, fragment = url.partition("#")
    return target + hash_sign + fragment


def too_many_redirects() -> FetchError:
    """Returns the error for a chain that is longer than MAX_REDIRECTS."""
    return FetchError(f"more than {MAX_REDIRECTS} redirects")


def endless_script_redirect() -> FetchError:
    return FetchError("an endless redirect by script or refresh")


def follows_refresh_after(delay_seconds: float) -> bool:
    """Returns whether a refresh with this delay counts as a redirect."""
    return delay_seconds <= MAX_REFRESH_DELAY_SECONDS


def follows_refresh(content: str) -> bool:
    """Returns whether the value of a Refresh header or meta tag counts as a redirect.

    Browsers ignore the fraction of the delay, so this function does too.
    """
    match = _REFRESH_DELAY.match(content)
    return match is not None and follows_refresh_after(int(match[1]))
