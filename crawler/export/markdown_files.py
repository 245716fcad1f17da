"""Writes one Markdown file for each page, with front matter, and with links that lead from file to file."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from crawler.archive.layout import key_digest, slug
from crawler.archive.reader import ArchiveReader
from crawler.export.output_file import replacing
from crawler.export.view_tables import ReportUnreadable
from crawler.model import ProgressBar
from crawler.search.text_store import TextStore
from crawler.urls import readable

# File systems allow a name 255 bytes, and a letter takes up to four.
_MAX_NAME_LENGTH = 55
# Code and escaped characters are matched first, so that text which only looks like a link is left alone.
_LINK = re.compile(r"\\.|(?P<fence>`++)(?s:.*?)(?<!`)(?P=fence)(?!`)|\]\((?P<url>https?://[^\s()]+)\)")


def write_markdown_files(archive: ArchiveReader, folder: Path, bar: ProgressBar, report: ReportUnreadable) -> int:
    """Write the files, and return their number. A saved file whose text cannot be read is reported instead."""
    with closing(TextStore(archive.root)) as texts:
        sources = texts.update(archive, bar)
        duplicates, unreadable = texts.duplicates(sources), texts.unreadable(sources)
        report(unreadable)
        without_text = {url for url, _ in unreadable}
        urls = {source.url_id: source.url for source in sources}
        paths = {url_id: markdown_path(url) for url_id, url in urls.items() if url not in without_text}

        @lru_cache(maxsize=50_000)
        def path_of(url: str) -> str | None:
            visit = archive.visit_by_url(url)
            return paths.get(visit.final_id or visit.url_id) if visit else None

        with bar("Writing pages", len(paths)) as advance:
            for source in sources:
                if not (path := paths.get(source.url_id)):
                    continue
                page, duplicate = texts.page_text(source.content_key), duplicates.get(source.url_id)
                front_matter = {
                    "url": source.url,
                    "title": page.title_or_file_name(source.url),
                    "headline": page.headline,
                    "author": page.author,
                    "published": page.published,
                    "language": page.language,
                    "fetched_at": archive.existing_visit(source.url_id).fetched_at,
                    "duplicate_of": urls[duplicate.original] if duplicate else None,
                }
                _write(folder / path, front_matter, _with_local_links(page.markdown, path, path_of))
                advance()
    return len(paths)


def markdown_path(url: str) -> str:
    """Return a page's path in the folder. It depends only on the URL, so a later export replaces the same file."""
    parts = urlsplit(url)
    name = _name(re.sub(r"\.html?$", "", parts.path) + f" {parts.query} {parts.fragment}") or "index"
    return f"{slug(parts.netloc) or 'site'}/{name}-{key_digest(url).hex()[:10]}.md"


def _name(address: str) -> str:
    """Return the last words of an address, in any script."""
    # Bytes that are not UTF-8, such as those of GBK, stay encoded and are left out.
    decoded = re.sub(r"%[89A-Fa-f][0-9A-Fa-f]", " ", readable(address))
    text = unicodedata.normalize("NFC", unquote(decoded).lower())
    name = "-".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split())
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    end = name[-_MAX_NAME_LENGTH - 1 :]
    return end.partition("-")[2] or end[1:]


def _with_local_links(markdown: str, own_path: str, path_of: Callable[[str], str | None]) -> str:
    def local(match: re.Match[str]) -> str:
        if not match["url"] or not (path := path_of(match["url"])):
            return match[0]
        relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(own_path)}")
        fragment = match["url"].partition("#")[2]
        # A fragment such as `#/list` is a route, which the file already stands for.
        if fragment and not fragment.startswith(("/", "!")):
            relative += f"#{fragment}"
        return f"]({relative})"

    return _LINK.sub(local, markdown)


def _write(path: Path, front_matter: dict[str, str | None], markdown: str) -> None:
    known = {name: value for name, value in front_matter.items() if value}
    header = yaml.safe_dump(known, allow_unicode=True, sort_keys=False, width=1_000_000)
    with replacing(path) as temporary:
        temporary.write_text(f"---\n{header}---\n\n{markdown}\n", encoding="utf-8", newline="\n")
