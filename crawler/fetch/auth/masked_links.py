"""Lets the crawl follow a link that holds a secret: the archive has it with a mask, and the request has it whole."""

import re
from dataclasses import replace

from cachetools import LRUCache

from crawler import urls
from crawler.errors import Refused
from crawler.fetch import FetchRequest
from crawler.urls import reasons
from crawler.urls.identity import MASK

_MAX_LINKS = 100_000
_MASKED_VALUE = re.compile(rf"[=/]{MASK}(?:[&#;/?]|$)")


class MaskedLinks:
    """Only a URL that a page really held is restored. So a page cannot get a secret by writing the mask in a link."""

    def __init__(self, identity: urls.Identity) -> None:
        self._identity = identity
        self._originals: LRUCache[str, str] = LRUCache(_MAX_LINKS)

    def remember(self, masked: str, original: str) -> None:
        self._originals[masked] = original

    def restore(self, request: FetchRequest, *, has_secrets: bool) -> FetchRequest:
        """Raises Refused if the URL needs a secret that is not known, because another run or worker found the link."""
        if MASK not in request.url:
            return request
        original = self._originals.get(request.url)
        if original is None:
            # A session id can be left out, because the site then uses its cookie or starts a new session.
            original = self._identity.clean(request.url)
            if has_secrets and _MASKED_VALUE.search(original):
                raise Refused(reasons.SECRET, request.url)

        async def gate(url: str) -> None:
            is_original = urls.without_fragment(url) == urls.without_fragment(original)
            await request.gate(request.url if is_original else url)

        return replace(request, url=original, gate=gate)
