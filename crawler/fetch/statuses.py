"""What an HTTP status, a content type or a network error means for a page."""

import re
import time
from email.utils import parsedate_to_datetime
from http.client import responses

from crawler.errors import FetchError
from crawler.fetch.redirects import too_many_redirects
from crawler.mime.headers import is_attachment, media_type
from crawler.model import Response
from crawler.rules.challenges import challenge_in_error

# This much of an error page is read, to see whether it is a bot challenge.
MAX_ERROR_BODY_BYTES = 200_000
# In bytes per second. A download that is at least this fast may take longer than the timeout.
MIN_DOWNLOAD_BYTES_PER_SECOND = 50_000
_RETRYABLE_STATUSES = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
# These two hold parts of the names of Chromium's network errors.
_UNREACHABLE_ERRORS = (
    "REFUSED",
    "CONNECTION_FAILED",
    "NOT_RESOLVED",
    "UNREACHABLE",
    "DISCONNECTED",
    "CONNECTION_TIMED",
)
_PERMANENT_ERRORS = ("CERT", "SSL", "UNSAFE", "INVALID", "BLOCKED", "SCHEME", "DECODING", "HEADERS")
_RANGE_FROM_START = re.compile(r"bytes[ =]*0+-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)


def is_page(headers: dict[str, str]) -> bool:
    """Return whether a browser would show the response as a web page, and not download it."""
    return media_type(headers) in ("text/html", "application/xhtml+xml") and not is_attachment(headers)


def is_untyped_markup(response: Response) -> bool:
    """Return whether a response has no Content-Type, but starts like HTML."""
    if response.media_type or is_attachment(response.headers):
        return False
    return (response.body or b"").lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def check_not_partial(response: Response) -> None:
    """Raise FetchError for a 206, unless its range is the whole file. The crawler never asks for a range."""
    if response.status != 206:
        return
    content_range = response.headers.get("content-range", "").strip()
    match = _RANGE_FROM_START.fullmatch(content_range)
    if match is None or int(match[1]) + 1 != int(match[2]):
        message = f"HTTP 206: the server sent only a part ({content_range[:60] or 'no Content-Range'})"
        raise FetchError(message, retryable=True, status=206)


def timeout_error(seconds: float) -> FetchError:
    return FetchError(f"no answer within browser.timeout ({seconds:g} s)", retryable=True)


def certificate_error(reason: str) -> FetchError:
    return FetchError(f"{reason}; to accept the certificate, set browser.ignore_https_errors: true")


def status_error(status: int, headers: dict[str, str], body: bytes = b"") -> FetchError:
    """Return the error for an HTTP status. A bot challenge is not retried, unless its status is 429."""
    challenge = challenge_in_error(headers, body) if status not in (404, 410) else None
    return FetchError(
        f"{challenge}, HTTP {status}" if challenge else f"HTTP {status} {responses.get(status, '')}".strip(),
        retryable=status == 429 or (status in _RETRYABLE_STATUSES and not challenge),
        status=status,
        retry_after=_retry_after_seconds(headers.get("retry-after", ""), headers.get("date", "")),
    )


def _retry_after_seconds(retry_after: str, server_date: str) -> float | None:
    if retry_after.strip().isdecimal():
        return float(retry_after.strip()[:12])
    try:
        # The date is compared with the server's own clock, so a clock that is wrong does no harm.
        now = parsedate_to_datetime(server_date).timestamp() if server_date else time.time()
        return max(parsedate_to_datetime(retry_after).timestamp() - now, 0)
    except (ValueError, OverflowError):
        return None


def network_error(name: str) -> FetchError:
    """Return the error for a failure that Chromium reports, such as `net::ERR_CONNECTION_REFUSED`."""
    # The SOCKS relay is an internal detail, so the message does not mention it.
    name = name.replace("net::ERR_SOCKS_CONNECTION_FAILED", "net::ERR_CONNECTION_FAILED")
    if "TOO_MANY_REDIRECTS" in name:
        return too_many_redirects()
    if "ERR_CERT_" in name:
        return certificate_error(name)
    retryable = not any(word in name for word in _PERMANENT_ERRORS)
    return FetchError(name, retryable=retryable, unreachable=any(word in name for word in _UNREACHABLE_ERRORS))
