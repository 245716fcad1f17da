"""Reading the URLs in one sitemap, which is XML, an RSS or Atom feed, or a plain list."""

import re
from dataclasses import dataclass, field

from lxml import etree

from crawler.tree import Element

_CHUNK_BYTES = 1 << 16
_ROOT_NAMES = ("urlset", "sitemapindex", "rss", "RDF", "feed")
_ENTRY_TAGS = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")
_CDATA_OR_STRAY_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9A-Fa-f]+);)", re.DOTALL
)


@dataclass
class Sitemap:
    """Addresses as they are written. If there is an `error`, these are the ones that came before it."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    error: str | None = None


def parse_sitemap(body: bytes) -> Sitemap:
    if body.startswith(b"http"):
        return Sitemap(body.decode(errors="replace").split())
    sitemap = _parse_xml(body)
    if sitemap.error and b"&" in body:
        # The most common mistake is a query whose `&` is not escaped, and its meaning is clear.
        repaired = _parse_xml(_CDATA_OR_STRAY_AMPERSAND.sub(lambda match: match[1] or b"&amp;", body))
        return max(repaired, sitemap, key=lambda result: len(result.pages) + len(result.sitemaps))
    return sitemap


def _parse_xml(body: bytes) -> Sitemap:
    sitemap = Sitemap()
    parser = etree.XMLPullParser(tag=_ENTRY_TAGS, resolve_entities=False)
    try:
        for start in range(0, len(body), _CHUNK_BYTES):
            try:
                parser.feed(body[start : start + _CHUNK_BYTES])
            finally:
                # After an error, the parser still holds the entries that came before it.
                _add_entries(parser, sitemap)
        # Closing reports the last entry of a file that was cut off. Its address may be incomplete, so it is not read.
        if _local_name(parser.close()) not in _ROOT_NAMES:
            sitemap.error = "not a sitemap: it is neither a urlset, a sitemapindex, RSS nor Atom"
    except etree.XMLSyntaxError as error:
        sitemap.error = f"not a well-formed sitemap: {error.msg}"
    return sitemap


def _add_entries(parser: etree.XMLPullParser, sitemap: Sitemap) -> None:
    for _, entry in parser.read_events():
        is_in_sitemap = any(_local_name(ancestor) in _ROOT_NAMES for ancestor in entry.iterancestors())
        if is_in_sitemap and (address := _address(entry).strip()):
            (sitemap.sitemaps if _local_name(entry) == "sitemap" else sitemap.pages).append(address)
        entry.clear()


def _address(entry: Element) -> str:
    name = _local_name(entry)
    if name == "entry":
        # An Atom entry also links to its comments and enclosures. The page itself is the `alternate` link.
        links = (link for link in entry.iterfind("{*}link") if link.get("rel", "alternate") == "alternate")
        return next((link.get("href", "") for link in links), "")
    if name == "item":
        permalinks = (guid for guid in entry.iterfind("guid") if guid.get("isPermaLink", "true") == "true")
        texts = [link.text for link in entry.iterfind("{*}link")]
        texts += [guid.text for guid in permalinks if (guid.text or "").strip().startswith("http")]
        return next(filter(None, texts), "")
    return entry.findtext("{*}loc") or ""


def _local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
