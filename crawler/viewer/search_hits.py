"""Showing a query's hits in a snapshot: which part of the page to open, and the marks in it."""

from dataclasses import replace
from pathlib import Path

from aiohttp import web
from lxml import etree

from crawler import tree
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.model import Response
from crawler.rules.loaded_responses import LoadedResponses
from crawler.search.query import parse
from crawler.text.matching import Matcher
from crawler.tree import Element
from crawler.tree.inner_text import text_of
from crawler.viewer.highlighting import highlight
from crawler.viewer.request_context import RequestContext

HITS_SCRIPT = (Path(__file__).parent / "static" / "hits_in_page.js").read_text(encoding="utf-8")


def matcher_of(context: RequestContext) -> Matcher:
    return parse(context.text("q")).matcher()


def mark_capture(root: Element, responses: tuple[Response, ...], matcher: Matcher) -> LoadedResponses:
    """Mark the hits in a capture. Return its responses, of which the recorded widgets now have marks too."""
    if not matcher:
        return LoadedResponses(responses)
    recorded = LoadedResponses(responses).get(root.get("_widgets"))
    if not (recorded and recorded.body):
        highlight(root, matcher)
        return LoadedResponses(responses)
    widgets = tree.parse(recorded.body)
    highlight(root, matcher, widgets)
    return LoadedResponses((*responses, replace(recorded, body=tree.serialise(widgets))))


def marked_text(text: str, matcher: Matcher) -> str:
    """Return a file's text as HTML, with its hits marked."""
    holder = etree.Element("div")
    holder.text = tree.xml_text(text)
    highlight(holder, matcher)
    return etree.tostring(holder, encoding="unicode", method="html")


def part_to_show(context: RequestContext, archive: ArchiveReader, url_id: int) -> int:
    """Return the part that was asked for. With none, return the first of those that have the most of the query."""
    if context.text("part") or not context.text("q") or archive.capture_count(url_id) < 2:
        return context.number("part")
    matcher, counts = matcher_of(context), []
    for capture in archive.fetched(url_id, ()).captures:
        counts.append(matcher.count_phrases(text_of(tree.parse(capture.xml))))
        if counts[-1] == len(matcher):
            break
    return counts.index(max(counts))


def redirect_to_hit(context: RequestContext, archive: ArchiveReader, url_id: int) -> web.Response:
    """Go to the next or the previous part that has a hit, as the parameter `hit` says. The last is before the first."""
    if context.text("hit") not in ("next", "previous"):
        raise ConfigError("hit must be next or previous")
    step, fragment = (1, "first") if context.text("hit") == "next" else (-1, "last")
    matcher, captures, current = matcher_of(context), archive.fetched(url_id, ()).captures, context.number("part")
    others = ((current + step * distance) % len(captures) for distance in range(1, len(captures)))
    part = next((part for part in others if matcher.count_phrases(text_of(tree.parse(captures[part].xml)))), current)
    location = f"{context.current_url(part=part, hit=None)}#snapshot-crawler-{fragment}-hit"
    return web.Response(status=303, headers={"Location": location})
