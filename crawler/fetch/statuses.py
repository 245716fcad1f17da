"""What a status, or a network error, means for a page."""

import time
from email.utils import parsedate_to_datetime
from http.client import responses

from crawler.errors import FetchError
from crawler.model import Response
from crawler.rules.challenges import challenge_in_error

REDIRECTS = (301, 302, 303, 307, 308)
MOST_HOPS = 20
ERROR_BODY_BYTES = 200_000
# In bytes a second. A download that is at least this fast may outlast the timeout.
SLOWEST_DOWNLOAD = 50_000
_PASSING = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_UNREACHABLE = ("REFUSED", "CONNECTION_FAILED", "NOT_RESOLVED", "UNREACHABLE", "DISCONNECTED", "CONNECTION_TIMED")
_LASTING = ("CERT", "SSL", "UNSAFE", "INVALID", "BLOCKED", "SCHEME", "DECODING", "HEADERS")


def is_page(headers: dict[str, str]) -> bool:
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    is_download = headers.get("content-disposition", "").lower().startswith("attachment")
    return media_type in ("text/html", "application/xhtml+xml") and not is_download


def is_untyped_markup(response: Response) -> bool:
    return not response.media_type and (response.body or b"").lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def status_error(status: int, headers: dict[str, str], body: bytes = b"") -> FetchError:
    blocked = challenge_in_error(headers, body) if status not in (404, 410) else None
    return FetchError(
        f"{blocked}, HTTP {status}" if blocked else f"HTTP {status} {responses.get(status, '')}".strip(),
        retryable=status == 429 or (status in _PASSING and not blocked),
        status=status,
        retry_after=_seconds(headers.get("retry-after", ""), headers.get("date", "")),
    )


def _seconds(retry_after: str, servers_date: str) -> float | None:
    if retry_after.strip().isdecimal():
        return float(retry_after.strip()[:12])
    try:
        # The server's own clock, so that one set wrong does no harm.
        now = parsedate_to_datetime(servers_date).timestamp() if servers_date else time.time()
        return max(parsedate_to_datetime(retry_after).timestamp() - now, 0)
    except (ValueError, OverflowError):
        return None


def network_error(name: str) -> FetchError:
    name = name.replace("net::ERR_SOCKS_CONNECTION_FAILED", "net::ERR_CONNECTION_FAILED")
    if "TOO_MANY_REDIRECTS" in name:
        return FetchError(f"more than {MOST_HOPS} redirects")
    retryable = not any(word in name for word in _LASTING)
    return FetchError(name, retryable=retryable, unreachable=any(word in name for word in _UNREACHABLE))
