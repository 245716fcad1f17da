"""Rewrites style sheets so that every URL in them points into the offline copy."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache

from cachetools import LRUCache

from crawler import urls
from crawler.model import Response
from crawler.offline.assets import EMPTY_URL, Assets, data_url
from crawler.offline.nesting import with_selectors_through_wrappers
from crawler.offline.unused_rules import UnusedRuleRemover
from crawler.rules.loaded_responses import LoadedResponses
from crawler.tree.css_references import Reference
from crawler.tree.css_references import split_at_urls as parse

_MAX_POOLED_ASSETS = 2000
_MAX_IMPORT_DEPTH = 16
_parse_long = lru_cache(maxsize=64)(parse)


class StyleSheets:
    """Rewrites and stores the style sheets of all pages of one offline copy."""

    def __init__(self, assets: Assets, *, reach_through_wrappers: bool = False) -> None:
        self._assets = assets
        self._reach_through_wrappers = reach_through_wrappers
        self._unused_rules = UnusedRuleRemover()
        # A page loads only those images of a sheet that it shows. Pooling the images of all pages lets them share one
        # file for the sheet. This is not a cache: evicting an entry would change the sheets that are written.
        self._pooled_assets: dict[tuple[str, bool], str] = {}
        self._parsed: LRUCache[str | None, tuple[str | Reference, ...]] = LRUCache(200)
        # An inline sheet's URL holds the whole sheet, so few of those are kept.
        self._files: LRUCache[tuple[str | None, ...], str] = LRUCache(20 if assets.inline else 2000)
        # This becomes true when a selector tests `href` or `src`. Elements then keep their original URLs for it.
        self.has_url_selectors = False

    @cached_property
    def for_pages_with_wrappers(self) -> "StyleSheets":
        return StyleSheets(self._assets, reach_through_wrappers=True)

    def _adapted(self, css: str) -> str:
        return with_selectors_through_wrappers(css) if self._reach_through_wrappers else css

    def only_rules_for(self, names: frozenset[str], response: Response) -> Response:
        """Return the sheet without the rules that need a class or an id which is not among `names`."""
        return replace(response, body=self._unused_rules.remove(response, names).encode(), transcoded=True)

    def text(self, css: str, base: str, loaded: LoadedResponses) -> str:
        """Return CSS with offline URLs in place of its own, which are relative to `base`."""
        css = self._adapted(css)
        template = _parse_long(css) if len(css) > 500 else parse(css)
        return self._fill(template, self._offline_urls(template, base, loaded, ()))

    def file(
        self, response: Response, loaded: LoadedResponses, base: str | None = None, importers: tuple[str, ...] = ()
    ) -> str:
        """Store a rewritten sheet and return its offline URL. `importers` are the URLs of the sheets that import it."""
        if response.digest not in self._parsed:
            self._parsed[response.digest] = parse(self._adapted(response.css))
        template = self._parsed[response.digest]
        offline_urls = self._offline_urls(template, base or response.url, loaded, (*importers, response.url))
        key = (response.digest, *offline_urls)
        if key not in self._files:
            # The byte order mark tells the browser that the file is UTF-8.
            self._files[key] = self._assets.put(f"\ufeff{self._fill(template, offline_urls)}".encode(), "text/css")
        return self._files[key]

    def _fill(self, template: tuple[str | Reference, ...], offline_urls: list[str]) -> str:
        local = iter(offline_urls)
        pieces = []
        for piece in template:
            if isinstance(piece, str):
                pieces.append(piece)
            elif piece.is_sheet:
                pieces.append(f'@import url("{next(local)}")')
            else:
                pieces.append(f'url("{next(local)}")')
        css = "".join(pieces)
        if "-was" in css:
            self.has_url_selectors = True
        return css

    def _offline_urls(
        self, template: tuple[str | Reference, ...], base: str, loaded: LoadedResponses, importers: tuple[str, ...]
    ) -> list[str]:
        return [self._offline_url(piece, base, loaded, importers) for piece in template if isinstance(piece, Reference)]

    def _offline_url(self, reference: Reference, base: str, loaded: LoadedResponses, importers: tuple[str, ...]) -> str:
        if reference.address.startswith(("#", "data:")):
            return re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):x} ", reference.address)
        url = urls.resolve(reference.address, base) or ""
        response = loaded.get(url)
        if reference.is_sheet:
            if response is None or response.url in importers or len(importers) >= _MAX_IMPORT_DEPTH:
                return "data:text/css,"
            return self.file(response, loaded, None, importers)
        anchor = "".join(url.partition("#")[1:]).replace("\\", "")
        if response is None:
            is_own_element = anchor and urls.without_fragment(url) == urls.without_fragment(base)
            return anchor if is_own_element else self._pooled_assets.get((url, reference.is_mask), EMPTY_URL)
        if reference.is_mask:
            local = data_url(response.body or b"", response.media_type)
        else:
            local = self._assets.media(response)
        if importers and not self._assets.inline and len(self._pooled_assets) < _MAX_POOLED_ASSETS:
            self._pooled_assets[url, reference.is_mask] = local + anchor
        return local + anchor
