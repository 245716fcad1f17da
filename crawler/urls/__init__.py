"""Everything about URLs: their syntax, the identity of a page, URL patterns and wildcards."""

from crawler.urls.identity import Identity
from crawler.urls.syntax import (
    equal_after_unescaping,
    host_and_port,
    hostname,
    is_web,
    local_part,
    origin,
    readable,
    resolve,
    site,
    split_anchor,
    without_credentials,
    without_fragment,
)

__all__ = [
    "Identity",
    "equal_after_unescaping",
    "host_and_port",
    "hostname",
    "is_web",
    "local_part",
    "origin",
    "readable",
    "resolve",
    "site",
    "split_anchor",
    "without_credentials",
    "without_fragment",
]
