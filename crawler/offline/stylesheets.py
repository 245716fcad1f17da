"""Style sheets, with every address made local."""

import re
from collections import OrderedDict
from functools import lru_cache

from crawler import urls
from crawler.model import Response
from crawler.offline.assets import NOTHING, Assets, Loaded, data_url
from crawler.tree.css_references import Reference
from crawler.tree.css_references import template as parse

_MOST_REMEMBERED = 2000
_parse_long = lru_cache(maxsize=64)(parse)


class Sheets:
    """Shared by all pages of a copy."""

    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        # A page loads only the part of a sheet's images that it shows. Pooling them keeps the sheet one file.
        self._met: dict[tuple[str, bool], str] = {}
        self._parsed: OrderedDict[str | None, tuple[str | Reference, ...]] = OrderedDict()
        self._files: dict[tuple[str | None, ...], str] = {}
        self.match_on_addresses = False

    def text(self, css: str, base: str, loaded: Loaded) -> str:
        template = _parse_long(css) if len(css) > 500 else parse(css)
        return self._filled(template, self._addresses(template, base, loaded, ()))

    def file(self, response: Response, loaded: Loaded, base: str | None = None, importers: tuple[str, ...] = ()) -> str:
        if response.digest not in self._parsed:
            self._parsed[response.digest] = parse(response.css)
            if len(self._parsed) > 200:
                self._parsed.popitem(last=False)
        template = self._parsed[response.digest]
        addresses = self._addresses(template, base or response.url, loaded, (*importers, response.url))
        if (key := (response.digest, *addresses)) not in self._files:
            self._files = self._files if len(self._files) < (20 if self._assets.inline else _MOST_REMEMBERED) else {}
            self._files[key] = self._assets.put(f"\ufeff{self._filled(template, addresses)}".encode(), "text/css")
        return self._files[key]

    def _filled(self, template: tuple[str | Reference, ...], addresses: list[str]) -> str:
        local = iter(addresses)
        css = "".join(
            piece if isinstance(piece, str) else f'{"@import " * piece.is_sheet}url("{next(local)}")'
            for piece in template
        )
        self.match_on_addresses |= "-was" in css
        return css

    def _addresses(
        self, template: tuple[str | Reference, ...], base: str, loaded: Loaded, importers: tuple[str, ...]
    ) -> list[str]:
        return [self._local(piece, base, loaded, importers) for piece in template if isinstance(piece, Reference)]

    def _local(self, reference: Reference, base: str, loaded: Loaded, importers: tuple[str, ...]) -> str:
        if reference.address.startswith(("#", "data:")):
            return re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):x} ", reference.address)
        url = urls.resolve(reference.address, base) or ""
        response = loaded.get(url)
        if reference.is_sheet:
            is_usable = response and response.url not in importers and len(importers) < 16
            return self.file(response, loaded, None, importers) if response and is_usable else "data:text/css,"
        anchor = "".join(url.partition("#")[1:]).replace("\\", "")
        if response is None:
            is_own_element = anchor and urls.without_fragment(url) == urls.without_fragment(base)
            return anchor if is_own_element else self._met.get((url, reference.is_mask), NOTHING)
        local = (
            data_url(response.body or b"", response.media_type) if reference.is_mask else self._assets.media(response)
        )
        if importers and not self._assets.inline and len(self._met) < _MOST_REMEMBERED:
            self._met[url, reference.is_mask] = local + anchor
        return local + anchor
