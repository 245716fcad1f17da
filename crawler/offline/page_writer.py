"""Writing pages into a copy. A page's path follows from its URL, so no file is ever revisited for its links."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler import urls
from crawler.archive.blobs import Blobs
from crawler.archive.layout import slug, snapshot_path, write_atomically
from crawler.archive.writer import OfflinePaths
from crawler.config import Config
from crawler.frontier.scope import Scope
from crawler.mime.headers import file_name
from crawler.model import Fetched
from crawler.offline import placeholders
from crawler.offline.assets import UP, Assets, Loaded, extension_of
from crawler.offline.document import write_document
from crawler.offline.elements import Surroundings
from crawler.offline.stylesheets import Sheets
from crawler.rules import PageView
from crawler.rules.links import links_with_elements
from crawler.tree import Element

_HARMLESS_SCHEMES = ("mailto:", "tel:", "sms:", "ftp:", "magnet:")
_WOULD_RUN = re.compile(r"\.([sx]?html?|xht|mht(ml)?|hta|php|aspx?|jsp|do|action|cgi)")


class OfflineWriter:
    def __init__(
        self, root: Path, config: Config, scope: Scope, blobs: Blobs | None, *, single_file: bool = False
    ) -> None:
        self._root = root
        self._config = config
        self._scope = scope
        self._identity = config.scope.identity()
        self._assets = Assets(root, blobs, inline=single_file)
        self._sheets = Sheets(self._assets)
        self._present: set[str] = set()

    def path_of(self, url: str) -> str:
        return snapshot_path(self._identity.key(url))

    def write(self, fetched: Fetched) -> OfflinePaths:
        copied = self._place(fetched)
        path = copied.snapshot
        if copied.file:
            response = fetched.document
            self._assets.write(copied.file, response.body or b"", response.digest or "")
            write_atomically(
                self._root, path, placeholders.about_file(_name_of(fetched), UP + copied.file, response).encode()
            )
            return copied
        views, loaded = PageView.of(self._config, fetched), Loaded(fetched.responses)
        paths = [path, *(f"{path.removesuffix('.html')}-{number}.html" for number in range(2, len(views) + 1))]
        for position, view in enumerate(views):
            footer = placeholders.parts_bar([UP + part for part in paths], position) if len(views) > 1 else ""
            write_atomically(self._root, paths[position], self.html(view, loaded, footer).encode())
        return copied

    def _place(self, fetched: Fetched) -> OfflinePaths:
        return OfflinePaths(self.path_of(fetched.final_url), None if fetched.captures else _file_path(fetched))

    def html(self, view: PageView, loaded: Loaded, footer: str = "") -> str:
        rewrites = any(follow.rewrite for rule in view.rules for follow in rule.follow or ())
        followed = (
            {element: link.target for element, link in links_with_elements(view) if not link.reason} if rewrites else {}
        )

        def document(root: Element, footer: str = "") -> str:
            here, known = urls.without_fragment(root.get("_url", "")), {}

            def link(reference: str, element: Element) -> str:
                if element in followed:
                    return self._local(followed[element], "")
                start, anchor = urls.split_anchor(reference.strip())
                if not start and urls.without_fragment(root.get("_base", "")) == here:
                    return f"#{anchor}"
                if start not in known:
                    url = view.resolve(start, root)
                    known[start] = self._local(*view.split_anchor(url)) if url else "#"
                return known[start] + (f"#{anchor}" if anchor and "#" not in known[start] else "")

            return write_document(Surroundings(root, loaded, self._assets, self._sheets, link, document), footer)

        return document(view.root, footer)

    def _local(self, url: str, anchor: str) -> str:
        if not self._scope.covers(url):
            return url if urls.is_web(url) or url.startswith(_HARMLESS_SCHEMES) else "#"
        return self._address(url) + (f"#{anchor}" if anchor else "")

    def _address(self, url: str) -> str:
        """Where a link to one of the crawl's own URLs leads."""
        path = self.path_of(url)
        if path not in self._present:
            if not (self._root / path).exists():
                write_atomically(self._root, path, placeholders.unsaved(url).encode())
            self._present = self._present if len(self._present) < 50_000 else set()
            self._present.add(path)
        return UP + path

    def forward(self, url: str, final_url: str) -> None:
        write_atomically(
            self._root, self.path_of(url), placeholders.forwarding(UP + self.path_of(final_url), final_url).encode()
        )


class Unwritten(OfflineWriter):
    """A worker of a shared crawl only says where pages will be. `crawler pull` writes them."""

    def write(self, fetched: Fetched) -> OfflinePaths:
        return self._place(fetched)

    def forward(self, url: str, final_url: str) -> None:
        pass


def _name_of(fetched: Fetched) -> str:
    return file_name(fetched.document.headers) or unquote(posixpath.basename(urlsplit(fetched.final_url).path))


def _file_path(fetched: Fetched) -> str:
    stem, extension = posixpath.splitext(_name_of(fetched).lower())
    if not re.fullmatch(r"\.[a-z0-9]{1,8}", extension) or _WOULD_RUN.fullmatch(extension):
        extension = extension_of(fetched.document.media_type) or ".bin"
    digest = fetched.document.digest or ""
    extension += ".txt" if _WOULD_RUN.fullmatch(extension) else ""
    return f"files/{digest[:2]}/{slug(stem) or 'file'}-{digest[2:14]}{extension}"
