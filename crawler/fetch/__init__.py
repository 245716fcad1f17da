"""URL in, immutable capture out."""

from collections.abc import Awaitable, Callable

# Awaited before each request for a page, redirects included. Waits its turn, or raises Refused.
Gate = Callable[[str], Awaitable[None]]
