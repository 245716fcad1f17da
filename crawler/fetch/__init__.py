"""URL in, immutable capture out."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from crawler.model import Response

# Awaited before each request for a page, redirects included. Waits its turn, or raises Refused.
RequestGate = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class FetchRequest:
    """A `plain` request only looks at the page, without the config's actions or waits.

    `earlier` holds what an earlier crawl got for this page, by URL, for conditional requests.
    """

    url: str
    gate: RequestGate
    is_last_attempt: bool = True
    skip_actions: bool = False
    conditional: dict[str, Response] = field(default_factory=dict)
    on_response: Callable[[], None] = lambda: None
    # A page that waits to be vouched for gives up its place at the host, and takes one again to ask for more.
    release_host_slot: Callable[[], None] = lambda: None
    host_slot: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
