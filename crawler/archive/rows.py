"""The rows that a reader hands out. Unless a docstring says otherwise, each field is the column of the same name."""

from typing import Any, Literal, NamedTuple

# "leased" means that a worker is fetching the URL.
State = Literal["queued", "leased", "saved", "redirected", "failed", "skipped"]
PENDING_STATES: tuple[State, ...] = ("queued", "leased")


class CrawlRow(NamedTuple):
    """One crawl. `seeded_with` and `read_with` identify the settings used to seed and to extract."""

    id: int
    started_at: str
    finished_at: str | None
    config: dict[str, Any]
    config_file: str | None
    seeded_with: str | None
    read_with: str | None
    bytes: int


class Visit(NamedTuple):
    """One URL in one crawl.

    `final_id` is the URL under which the content is saved: the URL itself, or the end of its redirects.
    `final_title`, `final_snapshot` and `final_file` come from the visit of that URL.
    `warnings` has the keys "fetch" and "read", for the warnings from fetching and from extraction.
    """

    url: str
    crawl_id: int
    url_id: int
    state: State
    depth: int
    is_seed: bool
    parent_id: int | None
    reason: str | None
    status: int | None
    fetched_at: str | None
    final_id: int | None
    final_url: str | None
    redirects: list[str] | None
    routes: list[str] | None
    title: str | None
    warnings: dict[str, list[str]] | None
    content_type: str | None
    via: str | None
    screenshot: str | None
    snapshot: str | None
    file: str | None
    final_title: str | None
    final_snapshot: str | None
    final_file: str | None


class Attempt(NamedTuple):
    """One failed attempt to fetch a URL."""

    at: str
    error: str


class LinkRow(NamedTuple):
    """A link on a saved page. `source` is that page's URL. `reason` says why the link was not followed."""

    source: str
    target: str
    text: str
    rel: str
    reason: str | None


class Edge(NamedTuple):
    """A link whose target has a visit. `final_id` is the URL that the link leads to after any redirects."""

    source_id: int
    final_id: int
    text: str
    rel: str
    reason: str | None


class Backlink(NamedTuple):
    """A page that links to a given page, with the text of one of those links."""

    source_id: int
    text: str


class StoredBody(NamedTuple):
    """The blob and the Content-Type of a visit's own response, as opposed to those of its assets."""

    blob: str | None
    content_type: str
