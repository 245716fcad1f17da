"""Fetching with no browser: the page as served, with the sheets, images and frames that its markup names."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from w3lib.encoding import html_to_unicode

from crawler import tree, urls
from crawler.config import Config
from crawler.errors import FetchError, Refused, over_limit
from crawler.fetch import FetchRequest, statuses
from crawler.fetch.browser.traffic import AssetCache
from crawler.fetch.http.client import Answer, HttpClient
from crawler.fetch.net.network import Network
from crawler.model import Capture, Fetched, Response, timestamp
from crawler.rules.links import refresh_target
from crawler.tree import css_references, parsing, selectors
from crawler.urls.globs import url_glob

_ASSETS_AT_ONCE = 6
_MOST_ASSETS = 2000
_DEEPEST_FRAME = 3
_LONGEST_REFRESH = re.compile(r"\s*[0-5](\.\d*)?\s*[;,]")
_STYLED = "//@style[contains(., 'url(')]"


class HttpFetcher:
    def __init__(self, config: Config, network: Network, client: HttpClient) -> None:
        self._network = network
        self._config = config
        self._client = client
        self._memo = AssetCache()
        self._loading: dict[str, asyncio.Future[tuple[Response, ...]]] = {}
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_ASSETS_AT_ONCE))
        self._references: dict[str | None, list[css_references.Reference]] = {}

    async def fetch(self, request: FetchRequest) -> Fetched:
        fetched_at, url, limits = timestamp(), request.url, self._config.limits
        hops: list[Response] = []
        sent_at = 0.0

        async def gate(url: str) -> None:
            nonlocal sent_at
            await request.gate(url)
            sent_at = time.monotonic()

        def limit(headers: dict[str, str]) -> int:
            return limits.dom_bytes if statuses.is_page(headers) else limits.file_bytes

        while len(hops) <= statuses.MOST_HOPS:
            answer = await self._client.get(url, limit, gate, request.conditional)
            request.on_response()
            latency, hops = time.monotonic() - sent_at, [*hops, *answer.hops]
            capture = self._page(answer)
            if capture is None or not (url := _refreshes_to(capture, answer) or ""):
                break
            hops.append(answer.response)
        else:
            raise FetchError(f"more than {statuses.MOST_HOPS} redirects")
        found: dict[str, tuple[Response, ...]] = {}
        warnings: list[str] = []
        if (
            capture
            and not request.skip_actions
            and await self._complete(capture.root, found, warnings, 0, request.conditional)
        ):
            capture = Capture(tree.serialise(capture.root))
        fetched = Fetched(
            document=answer.response,
            final_url=answer.url,
            fetched_at=fetched_at,
            captures=(capture,) if capture else (),
            responses=(*hops, *(response for chain in found.values() for response in chain)),
            redirects=tuple(hop.url for hop in hops),
            redirect_status=hops[0].status if hops else None,
            warnings=tuple(dict.fromkeys(warnings))[:50],
            via="http",
            latency=latency,
        )
        return self._network.session.secrets.redact_page(fetched)

    def _page(self, answer: Answer) -> Capture | None:
        response = answer.response
        body = response.body or b""
        if response.status in (204, 205) or response.status >= 400:
            raise statuses.status_error(response.status, response.headers, body[: statuses.ERROR_BODY_BYTES])
        is_page = statuses.is_page(response.headers) or statuses.is_untyped_markup(response)
        if answer.is_cut:
            key = "dom_bytes" if is_page else "file_bytes"
            raise FetchError(over_limit("its size", key, getattr(self._config.limits, key)), status=response.status)
        return self._parse(response, answer.url) if is_page else None

    def _parse(self, response: Response, url: str) -> Capture:
        charset, html = html_to_unicode(response.headers.get("content-type"), response.body or b"")
        try:
            return Capture(parsing.to_xml(html, url, charset, urls.resolve, self._config.limits.dom_depth))
        except parsing.TooDeep:
            raise FetchError(over_limit("the page's DOM", "dom_depth", self._config.limits.dom_depth)) from None

    async def _complete(
        self,
        root: tree.Element,
        found: dict[str, tuple[Response, ...]],
        warnings: list[str],
        depth: int,
        earlier: dict[str, Response],
    ) -> bool:
        """Load what a document names. Returns whether its tree was changed."""
        base, charset = root.get("_base"), root.get("_charset", "utf-8")
        changed = _choose_images(root)

        async def load(reference: str, kind: str, base: str | None = base) -> Response | None:
            url = urls.without_fragment(urls.resolve(reference.strip(), base, charset) or "")
            if not urls.is_web(url) or url in found or reference.startswith("#") or self._is_blocked(url):
                return found[url][-1] if found.get(url) else None
            found[url] = ()
            try:
                if len(found) > _MOST_ASSETS:
                    raise FetchError(f"the page names over {_MOST_ASSETS} assets")
                found[url] = await self._asset(url, kind, earlier)
                if (response := found[url][-1]).status >= 400:
                    raise FetchError(f"HTTP {response.status}")
            except (FetchError, Refused) as error:
                # A sheet names many images that no page shows.
                warnings.extend(
                    [] if kind == "Other" else [f"not loaded ({getattr(error, 'reason', error)}): {url[:300]}"]
                )
                return None
            if kind == "Stylesheet":
                await asyncio.gather(
                    *(
                        load(one.address, "Stylesheet" if one.is_sheet else "Other", response.url)
                        for one in self._named_in(response)
                    )
                )
            return response

        if self._config.snapshot.assets:
            await asyncio.gather(*(load(*named) for named in dict.fromkeys(_named_assets(root))))
        for frame in list(root.iter("iframe", "frame")) if depth < _DEEPEST_FRAME else ():
            inner = None
            if markup := frame.get("srcdoc"):
                inner = Response(base or "", 200, {"content-type": "text/html; charset=utf-8"}, "", markup.encode())
            elif urls.resolve(source := frame.get("src", "").strip() or "#", base) != root.get("_url"):
                inner = await load(source, "Document")
            if inner and statuses.is_page(inner.headers) and len(found) < _MOST_ASSETS:
                document = self._parse(inner, inner.url).root
                await self._complete(document, found, warnings, depth + 1, earlier)
                frame.insert(0, document)
                changed = True
        return changed

    def _is_blocked(self, url: str) -> bool:
        patterns = self._config.browser.block
        return any(url_glob(f"*{pattern}*")(url) for pattern in patterns)

    def _named_in(self, sheet: Response) -> list[css_references.Reference]:
        if sheet.digest not in self._references:
            self._references = self._references if len(self._references) < 500 else {}
            self._references[sheet.digest] = [
                one for one in css_references.template(sheet.css) if isinstance(one, css_references.Reference)
            ]
        return self._references[sheet.digest]

    async def _asset(self, url: str, kind: str, earlier: dict[str, Response]) -> tuple[Response, ...]:
        """The redirects and the response. Each asset is asked for once, however many pages name it."""
        if known := self._memo.get(url):
            return (known,)
        if url not in self._loading:
            self._loading[url] = asyncio.ensure_future(self._download(url, kind, earlier))
            self._loading[url].add_done_callback(
                lambda done: (self._loading.pop(url), done.cancelled() or done.exception())
            )
        return await asyncio.shield(self._loading[url])

    async def _download(self, url: str, kind: str, earlier: dict[str, Response]) -> tuple[Response, ...]:
        limit = self._config.limits.asset_bytes
        async with self._turns[urls.site(url)]:
            answer = await self._client.get(url, lambda _: limit, None, earlier)
        if answer.is_cut:
            raise FetchError(over_limit("its size", "asset_bytes", limit))
        response = replace(answer.response, kind=kind)
        if response.status < 500 and response.status != 429:
            self._memo.put(response)
        return (*answer.hops, response)

    def close(self) -> None:
        for loading in list(self._loading.values()):
            loading.cancel()


def _refreshes_to(capture: Capture, answer: Answer) -> str | None:
    tags = (tag for tag in capture.root.iter("meta") if tag.get("http-equiv", "").lower() == "refresh")
    said = [tag.get("content", "") for tag in tags if next(tag.iterancestors("noscript"), None) is None]
    for content in (answer.response.headers.get("refresh", ""), *said):
        if _LONGEST_REFRESH.match(content) and (reference := refresh_target(content)):
            url = urls.resolve(reference, capture.root.get("_base"))
            if url and urls.is_web(url) and urls.without_fragment(url) != answer.response.url:
                return url
    return None


def _choose_images(root: tree.Element) -> bool:
    """Note the file that a browser would have shown, where `src` is missing or a lazy loader's stand-in."""
    changed = False
    for image in root.iter("img"):
        lazy = image.get("data-src") or image.get("data-original") or image.get("data-lazy-src")
        first_of_set = "".join(image.get("srcset", "").split()[:1]).rstrip(",")
        if chosen := lazy or (not image.get("src") and first_of_set):
            image.set("_src", chosen)
            changed = True
    return changed


def _named_assets(root: tree.Element) -> Iterator[tuple[str, str]]:
    for element in root.iter("link", "img", "input", "video", "image", "use", "body"):
        if element.tag == "link":
            if "stylesheet" in element.get("rel", "").lower():
                yield element.get("href", "#"), "Stylesheet"
        elif (
            reference := next(
                filter(None, map(element.get, ("_src", "poster", "background", "href", "xlinkU00003Ahref"))), None
            )
        ) or (element.tag != "video" and (reference := element.get("src"))):
            yield reference, "Image"
    for text in (*selectors.xpath(_STYLED)(root), *(style.text or "" for style in root.iter("style"))):
        for piece in css_references.template(text):
            if isinstance(piece, css_references.Reference):
                yield piece.address, "Stylesheet" if piece.is_sheet else "Other"
