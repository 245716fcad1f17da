"""Plain values that pass between fetching, reading and storing."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal

from cachetools import LRUCache, cached
from tinycss2.bytes import decode_stylesheet_bytes

from crawler import tree
from crawler.mime.charsets import decode_data
from crawler.mime.headers import charset_label, media_type
from crawler.tree.inner_text import lines_of

Outcome = Literal["saved", "redirected", "failed", "skipped"]
Row = dict[str, Any]
# The field of a list's record that holds the URL of its detail page.
DETAIL_URL = "_detail_url"
# With `order: content`, a link with this score or a lower one goes after all others, whatever its depth.
DEFERRED_SCORE = -10_000.0
# A parsed tree takes about ten times as much memory as its XML.
_MAX_RECENT_XML_BYTES = 4_000_000
# A small tree takes far more than that, so without this a worker would keep thousands of them.
_MIN_COUNTED_XML_BYTES = 50_000
# Given a label and a total, a progress bar yields the function to call after each step.
ProgressBar = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class BodyFile:
    """A body that is in the archive already, and is too large to hold in memory. `open` may raise DamagedBlob."""

    digest: str
    open: Callable[[], BinaryIO] = field(compare=False)


@dataclass(frozen=True)
class Response:
    """One response that a page loaded. `transcoded` bodies were decoded by the browser and are UTF-8.

    A video or audio file has a `body_file` and no `body`.
    """

    url: str
    status: int
    headers: dict[str, str]
    kind: str
    body: bytes | None
    method: str = "GET"
    transcoded: bool = False
    request_body: str | None = None
    # The Content-Type of the request's body. It is empty if the request had none, and None if it is not known.
    request_type: str | None = None
    body_file: BodyFile | None = None

    @cached_property
    def digest(self) -> str | None:
        if self.body_file:
            return self.body_file.digest
        return None if self.body is None else hashlib.sha256(self.body).hexdigest()

    @property
    def media_type(self) -> str:
        return media_type(self.headers)

    @property
    def text(self) -> str:
        """The body of an API response or a script, as its page read it."""
        return decode_data({} if self.transcoded else self.headers, self.body or b"", by_fetch=self.kind == "Fetch")

    @property
    def css(self) -> str:
        label = "utf-8" if self.transcoded else charset_label(self.headers)
        return str(decode_stylesheet_bytes(self.body or b"", label)[0])


@dataclass(frozen=True)
class Capture:
    """A page's DOM at one moment, with its shadow roots and frames, as XML."""

    xml: bytes

    @cached_property
    def root(self) -> tree.Element:
        return tree.parse(self.xml)

    @cached_property
    def lines(self) -> list[str]:
        """The visible text, with one line for each block element."""
        return lines_of(self.root)

    def __reduce__(self) -> tuple[Any, ...]:
        return recent_capture, (self.xml,)


def _counted_bytes(capture: Capture) -> int:
    return max(len(capture.xml), _MIN_COUNTED_XML_BYTES)


@cached(LRUCache(_MAX_RECENT_XML_BYTES, getsizeof=_counted_bytes), lock=threading.Lock())
def recent_capture(xml: bytes) -> Capture:
    """A worker process gets a page once for each step. It keeps the latest captures, so that it parses each once."""
    return Capture(xml)


def capture_with_tree(xml: bytes, root: tree.Element) -> Capture:
    """Return a recent capture that need not be parsed. `root` must be the tree of `xml`."""
    capture = recent_capture(xml)
    vars(capture).setdefault("root", root)
    return capture


@dataclass(frozen=True)
class Wait:
    """Something that a page waited for before it was ready, such as "a timer of 3 s set by http://host/app.js:12"."""

    cause: str
    seconds: float


@dataclass(frozen=True)
class Fetched:
    """The result of fetching one URL. A response that is not a web page has no captures, and is kept as a file.

    A page has several captures if an action replaced its content. `responses` starts with one response for each of
    the `redirects`. `routes` are URLs that scripts or clicks led to. `via` is `browser`, `route` or `http`.
    """

    document: Response
    final_url: str
    fetched_at: str
    captures: tuple[Capture, ...] = ()
    responses: tuple[Response, ...] = ()
    redirects: tuple[str, ...] = ()
    redirect_status: int | None = None
    routes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    screenshot: bytes | None = None
    via: str = "browser"
    latency: float | None = None
    # The longest waits of the page, at most five.
    waits: tuple[Wait, ...] = ()
    # If a worker process has read this page as a detail: by rule, its fields and warnings.
    details: dict[str, tuple[Row, list[str]]] = field(default_factory=dict, compare=False)

    @property
    def title(self) -> str | None:
        return tree.root_attributes(self.captures[0].xml).get("_title") if self.captures else None

    def without_source(self) -> "Fetched":
        """Return less to send to a worker. Rules and the offline copy read the captures, not the served HTML."""
        return replace(self, document=replace(self.document, body=None)) if self.captures else self

    def for_rules(self) -> "Fetched":
        """Also leave out the screenshot, and videos, whose store a worker process may not be able to open."""
        responses = tuple(response for response in self.responses if not response.body_file)
        return replace(self.without_source(), responses=responses, screenshot=None)


@dataclass(frozen=True)
class Link:
    """A link from one page to a URL."""

    target: str
    text: str = ""
    rel: str = ""
    # Why this link is not followed. Its target gets no row among the pages.
    reason: str | None = None
    # Why the scope rejects its target, which is then listed as a skipped page.
    skip_reason: str | None = None
    # What the link adds to the depth: 1, or 0 for a seed, a redirect or the next page of a list.
    cost: int = 1
    # How many links in a row, ending with this one, have only lengthened the URL. It is a sign of a trap.
    growth: int = 0
    # The fields that `follow.carry` read beside the link. If several links carry some, the lowest rank wins.
    carried: Row | None = None
    carried_rank: str | None = None
    # For `order: focused`: how likely the target is to be about the topic, and its URL's pattern.
    score: float | None = None
    pattern: str | None = None

    def scored(self, score: float, pattern: str) -> "Link":
        """This is `replace`, but four times as fast, because it is called for nearly every link of every page."""
        link = object.__new__(Link)
        vars(link).update(vars(self), score=score, pattern=pattern)
        return link


@dataclass(frozen=True)
class Record:
    rule: str
    fields: Row
    key: str | None = None

    def as_row(self, url: str, fetched_at: str | None) -> Row:
        return {"_url": url, "_rule": self.rule, "_key": self.key or url, "_fetched_at": fetched_at, **self.fields}

    def completed_by(self, later: "Record") -> "Record":
        """Return this record with the values that it lacks, from a later capture of the same row."""
        added = {name: value for name, value in later.fields.items() if self.fields.get(name) is None}
        return Record(self.rule, self.fields | added, later.key or self.key)


@dataclass(frozen=True)
class Extraction:
    """The links and records that the rules extract from a page. `relevance` is set only in a focused crawl.

    `revised` has the records of a long list's earlier parts that this part adds values to, by their position.
    `totals` has, by rule, the number of rows that a list states if its other pages have URLs of their own.
    """

    links: tuple[Link, ...] = ()
    records: tuple[Record, ...] = ()
    warnings: tuple[str, ...] = ()
    relevance: float | None = None
    revised: dict[int, Record] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Lease:
    """The right to visit one URL. Only the holder of the current `token` can commit it.

    `url` is the URL without tracking parameters, and `linked_as` is the URL as it was linked, which is requested.
    `detail_of` names the rules whose items lead to it. `has_parts` says that an earlier attempt saved some of it.
    """

    url_id: int
    url: str
    linked_as: str
    host: str
    depth: int
    attempts: int
    token: str
    is_seed: bool = False
    growth: int = 0
    detail_of: tuple[str, ...] = ()
    has_parts: bool = False


@dataclass(frozen=True)
class Page:
    """One row of the `pages` table. `snapshot` is a path relative to the archive."""

    url: str
    final_url: str | None
    outcome: Outcome
    status: int | None
    depth: int
    title: str | None
    fetched_at: str | None
    error: str | None
    warnings: list[str]
    snapshot: str | None
    file: str | None = None
    content_type: str | None = None
    via: str | None = None


@dataclass(frozen=True)
class Progress:
    """Counts for the whole crawl, and the rate of this run.

    `list_pages` counts the pages behind one URL, such as those of a button pager, that this run has gone through.
    """

    saved: int = 0
    redirected: int = 0
    failed: int = 0
    skipped: int = 0
    queued: int = 0
    pages_per_second: float = 0.0
    list_pages: int = 0


@dataclass(frozen=True)
class Summary:
    """How a run ended. `problems` are the reasons, if any, to count it as a failure."""

    archive: Path
    state: Literal["finished", "already finished", "stopped", "interrupted"]
    saved: int
    redirected: int
    failed: int
    skipped: int
    queued: int
    records: int
    pages_with_warnings: int
    seconds: float
    reason: str | None = None
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
