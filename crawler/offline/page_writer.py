"""Writing pages into an offline copy.

A page's path follows from its URL. So a link can be written before its target is saved, and no later pass changes it.
"""

import hashlib
from bisect import bisect
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import FIFOCache

from crawler import urls
from crawler.archive.blobs import Blobs
from crawler.archive.file_paths import download_name, file_path
from crawler.archive.layout import OfflinePaths, snapshot_path, write_atomically, write_unless_present
from crawler.config import Config
from crawler.errors import DamagedBlob
from crawler.frontier.scope import Scope
from crawler.model import Fetched
from crawler.offline import placeholders
from crawler.offline.assets import PATH_TO_ROOT, Assets
from crawler.offline.document import write_document
from crawler.offline.document_context import Attributes, DocumentContext
from crawler.offline.part_assets import with_loaded_responses
from crawler.offline.paths import offline_paths
from crawler.offline.row_links import covered_by_links
from crawler.offline.stylesheets import StyleSheets
from crawler.offline.thumbnails import thumbnail_of, thumbnail_path
from crawler.rules import PageView
from crawler.rules.field_files import file_urls
from crawler.rules.items import DIALOG_PREFIX
from crawler.rules.links import links_with_elements
from crawler.rules.loaded_responses import LoadedResponses, saved_files
from crawler.tree import Element

if TYPE_CHECKING:
    # Worker processes import this module, and start sooner without SQLAlchemy.
    from crawler.archive.reader import ArchiveReader

_HARMLESS_SCHEMES = ("mailto:", "tel:", "sms:", "ftp:", "magnet:")


class OfflineWriter:
    def __init__(
        self, root: Path, config: Config, scope: Scope, blobs: Blobs | None, *, single_file: bool = False
    ) -> None:
        self._root = root
        self._config = config
        self._scope = scope
        self._identity = config.scope.identity()
        self._assets = Assets(root, blobs, inline=single_file)
        self._sheets = StyleSheets(self._assets)
        # A script of ours that every document runs. Only the viewer has one.
        self._script = ""
        self._existing_files: FIFOCache[str, bool] = FIFOCache(50_000)

    def path_of(self, url: str) -> str:
        return snapshot_path(self._identity.key(url))

    def write(self, fetched: Fetched) -> OfflinePaths:
        """Write one file for each capture of the page. A download gets a small page that links to the file."""
        paths = offline_paths(self._identity, fetched)
        if paths.file:
            response = fetched.document
            self._assets.write(paths.file, response.body or b"", response.digest or "")
            html = placeholders.file_page(
                download_name(response, fetched.final_url), PATH_TO_ROOT + paths.file, response
            )
            write_atomically(self._root, paths.snapshot, html.encode())
            return paths
        self._write_captures([fetched], len(fetched.captures), paths.snapshot)
        if fetched.screenshot:
            self._write_thumbnail(fetched.screenshot)
        return paths

    def write_stored(self, archive: "ArchiveReader", url_id: int) -> None:
        """Write a saved page. Only one part of a long list is in memory at a time."""
        parts = archive.parts(url_id)
        first, is_last = next(parts)
        if is_last:
            self.write(first)
        else:
            all_parts = chain([first], (part for part, _ in parts))
            self._write_captures(all_parts, archive.capture_count(url_id), self.path_of(first.final_url))
        if digest := archive.existing_visit(url_id).screenshot:
            # The page is complete without its thumbnail, and `verify` reports the damage.
            with suppress(DamagedBlob):
                self._write_thumbnail(archive.blobs.get(digest))

    def _write_thumbnail(self, screenshot: bytes) -> None:
        path = thumbnail_path(hashlib.sha256(screenshot).hexdigest())
        if not self._assets.inline and (picture := thumbnail_of(screenshot)):
            write_atomically(self._root, path, picture)

    def _write_captures(self, parts: Iterable[Fetched], count: int, path: str) -> None:
        files = [path, *(f"{path.removesuffix('.html')}-{number}.html" for number in range(2, count + 1))]
        addresses = [PATH_TO_ROOT + file for file in files]
        start, previous = 0, None
        for part, loaded in with_loaded_responses(parts):
            self._write_field_files(part)
            views = dict(enumerate(PageView.of(self._config, part), start))
            start += len(views)
            dialogs: dict[str, str] = {}
            for position, view in views.items():
                if view.dialog_id is not None:
                    dialogs.setdefault(view.dialog_id, addresses[position])
            # The arrows lead from one page of a list to the next. A dialog is reached from its row.
            pages = [position for position, view in views.items() if view.dialog_id is None] + [start]
            for position, view in views.items():
                following = pages[bisect(pages, position)] if view.dialog_id is None else position + 1
                footer = placeholders.captures_nav(addresses, position, previous, following) if count > 1 else ""
                write_atomically(self._root, files[position], self.html(view, loaded, footer, dialogs).encode())
                if view.dialog_id is None:
                    previous = position

    def _write_field_files(self, part: Fetched) -> None:
        """Write the files whose paths the fields of type `file` give."""
        wanted = file_urls(self._config, part, [rule.name for rule in self._config.rules])
        for response in filter(None, map(saved_files(part).get, wanted)):
            if response.body is not None:
                self._assets.write(file_path(response, response.url), response.body, response.digest or "")

    def html(
        self, view: PageView, loaded: LoadedResponses, footer: str = "", dialogs: dict[str, str] | None = None
    ) -> str:
        """Return one capture as HTML whose links and assets are local. `dialogs` has the address of each, by its id."""
        with covered_by_links(view) as row_links:
            # A link that a rule rewrites must lead to the page that the crawl saved, and not to its own address.
            hrefs: dict[Element, str] = {}
            if any(follow.rewrite for rule in view.rules for follow in rule.all_follows):
                links = links_with_elements(view)
                hrefs = {element: self._href(link.target, "") for element, link in links if not link.reason}
            for element, target in row_links.items():
                if target.startswith(DIALOG_PREFIX):
                    hrefs[element] = (dialogs or {}).get(target.removeprefix(DIALOG_PREFIX), "#")
                else:
                    hrefs[element] = self._href(*urls.split_anchor(target))
            return self._document(view, loaded, hrefs, view.root, footer)

    def _document(
        self, view: PageView, loaded: LoadedResponses, hrefs: dict[Element, str], root: Element, footer: str = ""
    ) -> str:
        """Return the page or one of its frames."""
        own_url = urls.without_fragment(root.get("_url", ""))
        own_key = self._identity.key(root.get("_url", ""))
        resolved: dict[str, str] = {}
        names_of_this_page: set[str] = set()

        def link(reference: str, element: Element) -> str:
            if element in hrefs:
                return hrefs[element]
            page, anchor = urls.split_anchor(reference.strip())
            if not page and urls.without_fragment(root.get("_base", "")) == own_url:
                return f"#{anchor}"
            if page not in resolved:
                url = view.resolve(page, root)
                resolved[page] = self._href(*view.split_anchor(url)) if url else "#"
                if url and self._identity.key(url) == own_key:
                    names_of_this_page.add(page)
            if anchor and page in names_of_this_page:
                return f"#{anchor}"
            if anchor and "#" not in resolved[page]:
                return f"{resolved[page]}#{anchor}"
            return resolved[page]

        # A nested function that called itself would keep the whole tree in memory until a garbage collection.
        frame = partial(self._document, view, loaded, hrefs)
        context = DocumentContext(
            root, loaded, self._assets, self._sheets, link, self._link_attributes, frame, self._script
        )
        return write_document(context, footer, view.fetched.fetched_at if root is view.root else "")

    def _link_attributes(self, attributes: Attributes) -> Attributes:
        """A link to a place in its own document must not open another window or frame."""
        return {"target": "_self"} if attributes["href"].startswith("#") and "target" in attributes else {}

    def _href(self, url: str, anchor: str) -> str:
        if not self._scope.covers(url):
            return url if urls.is_web(url) or url.startswith(_HARMLESS_SCHEMES) else "#"
        return self._address(url) + (f"#{anchor}" if anchor else "")

    def _address(self, url: str) -> str:
        """Return where a link to an in-scope URL leads. A placeholder stands there until that page is saved."""
        path = self.path_of(url)
        if path not in self._existing_files:
            write_unless_present(self._root, path, placeholders.unsaved_page(url).encode())
            self._existing_files[path] = True
        return PATH_TO_ROOT + path

    def forward(self, url: str, final_url: str) -> None:
        """Write the page of a redirected URL, which leads the reader on to its target."""
        write_atomically(
            self._root,
            self.path_of(url),
            placeholders.redirect_page(PATH_TO_ROOT + self.path_of(final_url), final_url).encode(),
        )
