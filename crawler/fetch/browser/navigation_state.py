"""The state of a tab's main frame: the document that it shows, and the navigation that is in progress."""

import time
from dataclasses import replace

from crawler import urls
from crawler.model import Response

# How long a navigation that the page has scheduled may take to send its request, after its delay has passed.
_SCHEDULED_START_SECONDS = 1.5


class PendingNavigation:
    """The navigation in progress, from its first request until the browser commits it or it is cancelled.

    To "commit" is Chromium's term for replacing the frame's old document with the new one.
    """

    def __init__(self, requested_url: str) -> None:
        self._requested_url = requested_url
        # The URL that the visit's first request must have. It is None once that request has been seen.
        self._first_url: str | None = urls.without_fragment(requested_url)
        self._is_requesting = False
        self._scheduled_until = 0.0
        # If the page's timers were run early, the time at which it would have navigated otherwise.
        self.not_before = 0.0
        # The id that CDP's network events use for the latest document request.
        self.request_id = ""
        self.redirects: list[Response] = []
        # The response that was passed on to the browser, which has not committed it yet.
        self.response: Response | None = None

    @property
    def is_active(self) -> bool:
        """Whether a document is being requested, or the page has scheduled a request for one."""
        return self._is_requesting or time.monotonic() < self._scheduled_until

    @property
    def is_waiting_for_server(self) -> bool:
        """False if the tab has yet to send the first request, or to commit a response that has arrived."""
        return self._first_url is None and self.response is None

    def is_from_previous_page(self, url: str) -> bool:
        """Whether a request for `url` comes from the page that the tab showed before this visit."""
        return self._first_url is not None and not urls.equal_after_unescaping(self._first_url, url)

    def restore_spelling(self, url: str) -> str:
        """Returns the requested URL if `url` is only the browser's way of escaping it, and otherwise `url`."""
        if not self.redirects and urls.equal_after_unescaping(url, self._requested_url):
            return self._requested_url
        return url

    def skip_first_request(self) -> None:
        self._first_url = None

    def schedule(self, delay: float) -> None:
        self._scheduled_until = time.monotonic() + delay + _SCHEDULED_START_SECONDS

    def start_request(self) -> None:
        self._is_requesting = True

    def adopt_request(self, request_id: str) -> None:
        """Record that the request belongs to this visit."""
        self._first_url = None
        self.request_id = request_id

    def end_request(self) -> None:
        self._is_requesting = False

    def add_redirect(self, response: Response) -> None:
        self.redirects.append(response)

    def accept(self, response: Response) -> None:
        self.response = response

    def commit(self) -> None:
        """The request id is kept, because the document's body may still be arriving."""
        self._is_requesting = False
        self._scheduled_until = 0
        self.response = None
        self.redirects = []

    def cancel(self) -> None:
        self._is_requesting = False
        self._scheduled_until = 0
        self.request_id = ""
        self.redirects = []


class MainDocument:
    """What the visit's URL has led to so far: a page (`response`), a file such as a PDF (`file`), or nothing yet."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.response: Response | None = None
        self.file: Response | None = None
        # The responses that led here: HTTP redirects, and pages that navigated away by themselves.
        self.redirects: list[Response] = []
        self.parsed_at: float | None = None
        self.is_final = False
        # How many pages the tab has shown on the way here, including this one.
        self.page_count = 0

    def make_final(self) -> None:
        """Keep the URL and the response as they are. Later navigations come from actions, and are not redirects."""
        self.is_final = True

    def commit(self, url: str, response: Response, redirects: list[Response]) -> None:
        self.parsed_at = None
        if self.is_final:
            return
        if self.response:
            self.redirects.append(self.response)
        self.redirects += redirects
        self.page_count += 1
        self.url = url
        self.response = response

    @property
    def not_found_response(self) -> Response | None:
        """The visit's first page, if the server sent it with the status 404."""
        return next((page for page in (*self.redirects, self.response) if page and page.status == 404), None)

    def return_to(self, page: Response) -> list[Response]:
        """Make an earlier page the visit's result again, and return the responses that came after it."""
        assert self.response
        chain = [*self.redirects, self.response]
        position = chain.index(page)
        self.url, self.response, self.redirects = page.url, page, chain[:position]
        self.make_final()
        return chain[position + 1 :]

    def reuse(self, response: Response) -> None:
        """Use the document that the tab has already loaded and parsed."""
        self.response = response
        self.mark_parsed()

    def set_file(self, url: str, file: Response, redirects: list[Response]) -> None:
        self.url = url
        self.file = file
        self.redirects = redirects

    def set_body(self, response: Response, body: bytes, *, transcoded: bool) -> None:
        """Add the body that was read for `response`, unless another document has replaced it in the meantime."""
        if self.response is response:
            self.response = replace(response, body=body, transcoded=transcoded)

    def mark_parsed(self) -> None:
        self.parsed_at = time.monotonic()
