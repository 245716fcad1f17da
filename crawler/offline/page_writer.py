"""Writing pages into an offline copy.

A page's path follows from its URL. So a link can be written before its target is saved, and no later pass changes it.
"""

from pathlib import Path

from cachetools import FIFOCache

from crawler import urls
from crawler.archive.blobs import Blobs
from crawler.archive.layout import snapshot_path, write_atomically
from crawler.archive.writer import OfflinePaths
from crawler.config import Config
from crawler.frontier.scope import Scope
from crawler.model import Fetched
from crawler.offline import placeholders
from crawler.offline.assets import PATH_TO_ROOT, Assets, LoadedResponses
from crawler.offline.document import write_document
from crawler.offline.elements import DocumentContext
from crawler.offline.paths import download_name, offline_paths
from crawler.offline.stylesheets import StyleSheets
from crawler.rules import PageView
from crawler.rules.links import links_with_elements
from crawler.tree import Element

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
        self._existing_files: FIFOCache[str, bool] = FIFOCache(50_000)

    def path_of(self, url: str) -> str:
        return snapshot_path(self._identity.key(url))

    def write(self, fetched: Fetched) -> OfflinePaths:
        """Write one file for each capture of the page. A download gets a small page that links to the file."""
        paths = offline_paths(self._identity, fetched)
        if paths.file:
            response = fetched.document
            self._assets.write(paths.file, response.body or b"", response.digest or "")
            html = placeholders.file_page(download_name(fetched), PATH_TO_ROOT + paths.file, response)
            write_atomically(self._root, paths.snapshot, html.encode())
            return paths
        views, loaded = PageView.of(self._config, fetched), LoadedResponses(fetched.responses)
        stem = paths.snapshot.removesuffix(".html")
        files = [paths.snapshot, *(f"{stem}-{number}.html" for number in range(2, len(views) + 1))]
        for position, view in enumerate(views):
            footer = (
                placeholders.captures_nav([PATH_TO_ROOT + file for file in files], position) if len(views) > 1 else ""
            )
            write_atomically(self._root, files[position], self.html(view, loaded, footer).encode())
        return paths

    def html(self, view: PageView, loaded: LoadedResponses, footer: str = "") -> str:
        """Return one capture as HTML whose links and assets are local."""
        # A link that a rule rewrites must lead to the page that the crawl saved, and not to its own address.
        rewritten: dict[Element, str] = {}
        if any(follow.rewrite for rule in view.rules for follow in rule.follow or ()):
            rewritten = {element: link.target for element, link in links_with_elements(view) if not link.reason}

        def document(root: Element, footer: str = "") -> str:
            own_url = urls.without_fragment(root.get("_url", ""))
            resolved: dict[str, str] = {}

            def link(reference: str, element: Element) -> str:
                if element in rewritten:
                    return self._href(rewritten[element], "")
                page, anchor = urls.split_anchor(reference.strip())
                if not page and urls.without_fragment(root.get("_base", "")) == own_url:
                    return f"#{anchor}"
                if page not in resolved:
                    url = view.resolve(page, root)
                    resolved[page] = self._href(*view.split_anchor(url)) if url else "#"
                if anchor and "#" not in resolved[page]:
                    return f"{resolved[page]}#{anchor}"
                return resolved[page]

            return write_document(DocumentContext(root, loaded, self._assets, self._sheets, link, document), footer)

        return document(view.root, footer)

    def _href(self, url: str, anchor: str) -> str:
        if not self._scope.covers(url):
            return url if urls.is_web(url) or url.startswith(_HARMLESS_SCHEMES) else "#"
        return self._address(url) + (f"#{anchor}" if anchor else "")

    def _address(self, url: str) -> str:
        """Return where a link to an in-scope URL leads. A placeholder stands there until that page is saved."""
        path = self.path_of(url)
        if path not in self._existing_files:
            if not (self._root / path).exists():
                write_atomically(self._root, path, placeholders.unsaved_page(url).encode())
            self._existing_files[path] = True
        return PATH_TO_ROOT + path

    def forward(self, url: str, final_url: str) -> None:
        """Write the page of a redirected URL, which leads the reader on to its target."""
        write_atomically(
            self._root,
            self.path_of(url),
            placeholders.redirect_page(PATH_TO_ROOT + self.path_of(final_url), final_url).encode(),
        )
