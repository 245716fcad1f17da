"""The HTTP client's cookies, by RFC 6265 and as Chromium applies it.

aiohttp's jar drops names that browsers accept, changes quoted values, and keeps some cookies after they have expired.
"""

import calendar
import ipaddress
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

# These are Chromium's limits.
_MAX_COOKIE_BYTES = 4096
_MAX_COOKIES_PER_DOMAIN = 180
# aiohttp cannot send control characters, nor the surrogates that stand for bytes that are not UTF-8.
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_MAX_AGE = re.compile(r"[+-]?[0-9]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class _Cookie:
    name: str
    value: str
    path: str
    is_secure: bool
    expires_at: float


class CookieJar:
    def __init__(self) -> None:
        # A domain that starts with a dot includes its subdomains. Within a domain, the key is the name and the path.
        self._by_domain: dict[str, dict[tuple[str, str], _Cookie]] = defaultdict(dict)

    def add_from_browser(self, cookies: Iterable[dict[str, Any]]) -> None:
        """Add cookies in Playwright's form, in which a negative expiry means the end of the session."""
        for cookie in cookies:
            expires = cookie.get("expires", -1)
            expires_at = math.inf if expires < 0 else expires
            self._add(
                cookie["domain"].lower().strip("[]"),
                _Cookie(cookie["name"], cookie["value"], cookie["path"], cookie["secure"], expires_at),
            )

    def add_from_header(self, url: str, set_cookie: str) -> None:
        pair, *rest = set_cookie.split(";")
        name, value = pair.split("=", 1) if "=" in pair else ("", pair)
        name, value = name.strip(" \t"), value.strip(" \t")
        attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
        parts = urlsplit(url)
        domain = _cookie_domain(parts.hostname or "", attributes.get("domain", ""))
        path = attributes.get("path", "")
        if not path.startswith("/"):
            path = parts.path.rpartition("/")[0] or "/"
        is_secure = "secure" in attributes
        if domain and (name or value) and (_is_secure(url) or not is_secure):
            self._add(domain, _Cookie(name, value, path, is_secure, _expiry(attributes)))

    def pairs_for(self, url: str) -> list[str]:
        """Return the parts of the Cookie header for a request. Longer paths come first, and then older cookies."""
        parts, now = urlsplit(url), time.time()
        cookies = [
            cookie
            for domain in _domains_of(parts.hostname or "")
            for cookie in self._by_domain.get(domain, {}).values()
            if cookie.expires_at > now
            and _is_in_path(parts.path, cookie.path)
            and (not cookie.is_secure or _is_secure(url))
        ]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return [f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in cookies]

    def _add(self, domain: str, cookie: _Cookie) -> None:
        text = cookie.name + cookie.value
        if _UNSENDABLE.search(text) or len(text.encode()) > _MAX_COOKIE_BYTES:
            return
        cookies, key = self._by_domain[domain], (cookie.name, cookie.path)
        if cookie.expires_at <= time.time():
            cookies.pop(key, None)
            return
        cookies[key] = cookie
        if len(cookies) > _MAX_COOKIES_PER_DOMAIN:
            # Chromium drops the cookie that was used least recently. The oldest is often the login, so it stays here.
            del cookies[min(reversed(cookies), key=lambda other: (other == key, cookies[other].expires_at))]


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_secure(url: str) -> bool:
    """Chromium counts loopback as secure, even without HTTPS."""
    if url.startswith("https:"):
        return True
    host = urlsplit(url).hostname or ""
    address = _address(host)
    return address.is_loopback if address else f".{host}".endswith(".localhost")


def _domains_of(host: str) -> Iterator[str]:
    """Yield the domains whose cookies a host gets: for `a.b.org` these are `a.b.org`, `.a.b.org` and `.b.org`."""
    yield host
    yield f".{host}"
    if not _address(host):
        labels = host.split(".")
        for start in range(1, len(labels) - 1):
            yield "." + ".".join(labels[start:])


def _cookie_domain(host: str, attribute: str) -> str | None:
    """Return None if the host may not set a cookie for the domain that the attribute names."""
    if not attribute:
        return host
    domain = "." + attribute.lower().removeprefix(".")
    if domain not in _domains_of(host):
        return None
    return host if _address(host) else domain


def _is_in_path(request_path: str, cookie_path: str) -> bool:
    return request_path == cookie_path or request_path.startswith(cookie_path.removesuffix("/") + "/")


def _expiry(attributes: dict[str, str]) -> float:
    if _MAX_AGE.fullmatch(max_age := attributes.get("max-age", "")):
        return time.time() + float(max_age)
    date = _parse_date(attributes.get("expires", ""))
    return math.inf if date is None else date


def _parse_date(text: str) -> float | None:
    """Servers write dates in many ways, so the RFC (section 5.1.1) picks out the parts in any order."""
    clock = re.search(r"\b(\d\d?):(\d\d?):(\d\d?)", text, re.ASCII)
    if clock is None:
        return None
    words = re.findall(r"[a-z0-9:]+", text.lower())
    month = next((_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS), None)
    numbers = [word for word in words if word.isdigit() and len(word) <= 4]
    day = next((number for number in numbers if len(number) <= 2), None)
    if month is None or day is None or len(numbers) < 2:
        return None
    numbers.remove(day)
    year = int(numbers[0])
    if year < 100:
        year += 1900 if year >= 70 else 2000
    return calendar.timegm((year, month, int(day), *map(int, clock.groups())))
