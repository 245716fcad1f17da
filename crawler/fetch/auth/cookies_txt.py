"""Reading a cookies.txt file, in the Netscape format that curl and browser extensions write."""

import io
from http.cookiejar import Cookie, MozillaCookieJar
from pathlib import Path
from typing import Any

from crawler.config.load import read_text
from crawler.errors import ConfigError

_HEADER = "# Netscape HTTP Cookie File"
_HTTP_ONLY_PREFIX = "#HttpOnly_"
# In seconds since 1970. Playwright rejects a date that is too far away.
_MAX_EXPIRY = 2**35


class _TextCookieJar(MozillaCookieJar):
    def load_text(self, text: str) -> None:
        """Load from memory. `load` takes only a file name, and cookies must not be copied to a temporary file."""
        self._really_load(io.StringIO(text), "", ignore_discard=True, ignore_expires=True)  # type: ignore[attr-defined]


def read_cookies(path: Path) -> list[dict[str, Any]]:
    """Return the file's cookies in the form of Playwright's storage state."""
    lines = [_HEADER]
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            lines.append(_normalise(line))
        except ValueError:
            message = f"{path}:{number}: not a line of cookies.txt, which has seven fields between tabs"
            raise ConfigError(message) from None
    jar = _TextCookieJar()
    jar.load_text("\n".join(lines))
    return [_for_playwright(cookie) for cookie in jar]


def _normalise(line: str) -> str:
    """Rewrite a line in the strict form that `http.cookiejar` requires. Raises ValueError if that is not possible.

    Real files have spaces for tabs, no last field, a port in the domain, or a dot that disagrees with the second field.
    """
    entry = line.strip(" ").removeprefix(_HTTP_ONLY_PREFIX)
    if not entry.strip() or entry.startswith("#"):
        return ""
    fields = entry.split("\t") if "\t" in entry else entry.split(None, 6)
    domain, subdomains, path, secure, expires, name, value = [*fields, ""][:7]
    is_ip_address = domain.replace(".", "").isdigit()
    has_subdomains = subdomains.upper() == "TRUE" and "." in domain and not is_ip_address
    host = domain.lstrip(".").rsplit(":", 1)[0]
    expiry = float(expires or 0)
    prefix = _HTTP_ONLY_PREFIX if line.startswith(_HTTP_ONLY_PREFIX) else ""
    return prefix + "\t".join(
        [
            f".{host}" if has_subdomains else host,
            "TRUE" if has_subdomains else "FALSE",
            path,
            secure.upper(),
            str(int(min(expiry, _MAX_EXPIRY))) if expiry > 0 else "",
            name,
            value,
        ]
    )


def _for_playwright(cookie: Cookie) -> dict[str, Any]:
    # The jar stores a cookie that has no name as a name that has no value.
    name, value = ("", cookie.name) if cookie.value is None else (cookie.name, cookie.value)
    return {
        "name": name,
        "value": value,
        "domain": cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.has_nonstandard_attr("HTTPOnly"),
        "expires": -1 if cookie.expires is None else cookie.expires,
        "sameSite": "Lax",
    }
