"""Fetching: takes a URL, and returns an immutable capture of what it showed."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field

from crawler.config import Action
from crawler.model import Fetched, Response

# A fetcher awaits the gate before each request for a page, also after a redirect.
# The gate returns when the request may be sent, or raises Refused.
RequestGate = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class FetchRequest:
    """One page to fetch, with the callbacks that tie the fetch to the crawl's rules and pacing."""

    url: str
    gate: RequestGate
    is_last_attempt: bool = True
    # The gate for the files that fields name. They may be on any host, so it ignores the scope. Default: `gate`.
    file_gate: RequestGate | None = None
    # Only load the page, without the config's actions or waits.
    skip_actions: bool = False
    # Take nothing from the browser's HTTP cache.
    bypasses_cache: bool = False
    # The responses that an earlier crawl got for this page, by URL. They are used for conditional requests.
    conditional: dict[str, Response] = field(default_factory=dict)
    # Called when the server has answered the request for the page.
    on_response: Callable[[], None] = lambda: None
    # With `render: auto`, a page releases its slot at the host while it waits for a spot check.
    # The spot check then takes a new slot for its own request.
    release_host_slot: Callable[[], None] = lambda: None
    host_slot: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    # Saves the captures and responses since the last call, so that a long list need not stay in memory. The final
    # result then holds only the rest. If this is None, the final result holds everything.
    save_part: Callable[[Fetched], Awaitable[None]] | None = None
    # The names of the rules whose items lead to this page, and their `detail.actions`, which run after all others.
    detail_of: tuple[str, ...] = ()
    detail_actions: tuple[Action, ...] = ()
    # Run the actions under the write guard, because the user has not written them.
    read_only: bool = False
    # Awaited before each action, and before each turn of a loop with a description such as "page 2".
    before_step: Callable[[Action, str], Awaitable[None]] | None = None
