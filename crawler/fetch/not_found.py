"""Tells a real 404 from a deep link into an application on a static host.

Such a host has no file for `/guide`, so it answers 404 with its one fallback page. That page either is the application,
or sends the browser to it. The application then draws the route.
"""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from crawler import urls
from crawler.errors import FetchError
from crawler.fetch import statuses
from crawler.mime.charsets import decode_body
from crawler.model import Response

# A larger 404 is not run.
MAX_PAGE_BYTES = 2_000_000
_NOT_FOUND = re.compile(
    r"^\W*((error|http|oops)\W*)?404(?![\d.,])|not (be )?found|n.t (be found|find|exist)|not (find|exist)|no such"
    r"|不存在|[未没]有?找到|找不到|走丢|見つかりません|찾을 수 없|nicht gefunden|introuvable|non trouvée"
    r"|no encontrada|não encontrada|non trovata|не найдена",
    re.IGNORECASE,
)
# An article may use the same words, so they count only in a short line of a short text, or in the main heading.
_MAX_MESSAGE_LENGTH = 100
_MAX_SHORT_TEXT_LENGTH = 300
# The scripts of an error page add a few words, such as a menu's labels. Those of an application add the content.
_MIN_DRAWN_SHARE = 0.1


class PossibleRoute(FetchError):
    """A 404 that was fetched without a browser, and whose scripts may draw a route."""

    def __init__(self) -> None:
        super().__init__("HTTP 404 Not Found", status=404)


@dataclass(frozen=True)
class NotFoundHtml:
    """What a 404's HTML holds before any script has run."""

    title: str
    heading: str
    text: str
    has_code: bool
    reads_its_path: bool

    @classmethod
    def of(cls, response: Response) -> "NotFoundHtml":
        parser = LexborHTMLParser(decode_body(response.headers, response.body or b"")[1])
        title = parser.css_first("title")
        has_code = parser.css_first("script, meta[http-equiv=refresh i]") is not None
        reads_its_path = any("location.pathname" in script.text() for script in parser.css("script"))
        parser.strip_tags(["script", "style", "noscript", "template"])
        heading = parser.css_first("h1") or parser.css_first("h2")
        return cls(
            title=_on_one_line(title.text() if title else ""),
            heading=_on_one_line(heading.text() if heading else ""),
            text=_on_one_line(parser.body.text(separator=" ") if parser.body else ""),
            has_code=has_code,
            reads_its_path=reads_its_path,
        )

    @property
    def is_empty_shell(self) -> bool:
        return not self.heading and len(self.text) <= _MAX_SHORT_TEXT_LENGTH


@dataclass(frozen=True)
class DrawnPage:
    """What the browser showed for a 404 once it was ready. `has_bounced` says that it loaded another document."""

    response: Response
    served: NotFoundHtml
    has_bounced: bool
    location: str
    title: str
    heading: str
    text: str

    @property
    def lines(self) -> set[str]:
        """Numbers are left out, so that a clock or a countdown makes no difference."""
        return {re.sub(r"\b(?!404\b)\d+", "0", _on_one_line(line)) for line in self.text.splitlines()} - {""}


def may_draw_route(response: Response) -> bool:
    """Whether the response is a 404 that is worth running in a browser."""
    if response.status != 404 or not statuses.is_page(response.headers) or len(response.body or b"") > MAX_PAGE_BYTES:
        return False
    served = NotFoundHtml.of(response)
    says_not_found = _says_not_found(served.heading) or _says_not_found(served.text)
    # A page that passes its path on to an application may have an error message for browsers without JavaScript.
    return served.has_code and (served.reads_its_path or not says_not_found)


def is_plainly_missing(page: DrawnPage) -> bool:
    """Whether the page is a real 404, as far as that can be told without comparing it with another."""
    if page.has_bounced and not _is_at_requested_route(page):
        return True
    if _says_not_found(page.heading) or (page.title != page.served.title and _says_not_found(page.title)):
        return True
    words = _words(page.text)
    return len(words - _words(page.served.text)) <= _MIN_DRAWN_SHARE * len(words)


def is_route(page: DrawnPage, missing: DrawnPage | None) -> bool:
    """`missing` is what the site drew for a made-up URL beside the page's. It is None if the site drew nothing."""
    is_fallback_page = missing is not None and missing.served == page.served
    if is_plainly_missing(page) or not (is_fallback_page or page.has_bounced or page.served.is_empty_shell):
        return False
    if missing and page.location == missing.location:
        return False
    own_lines = page.lines - missing.lines if missing else page.lines
    is_short = sum(map(len, own_lines)) <= _MAX_SHORT_TEXT_LENGTH
    return bool(own_lines) and not (is_short and any(map(_says_not_found, own_lines)))


def _is_at_requested_route(page: DrawnPage) -> bool:
    """An application puts the route back into the path or the fragment. An error page goes somewhere else."""
    route = unquote(urlsplit(page.response.url).path).strip("/")
    location = urlsplit(page.location)
    path = f"{location.path.rstrip('/')}/{location.fragment.partition('?')[0].lstrip('!/')}"
    return urls.site(page.location) == urls.site(page.response.url) and f"/{route}/" in f"{unquote(path)}/"


def _says_not_found(line: str) -> bool:
    return len(line) <= _MAX_MESSAGE_LENGTH and _NOT_FOUND.search(line) is not None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
