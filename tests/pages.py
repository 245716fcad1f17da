"""A page as rules see it, made without a browser."""

from crawler import rules, urls
from crawler.config import load_config
from crawler.model import Capture, Fetched, Response
from crawler.tree.parsing import to_xml

URL = "http://example.com/a/page"


def view(html, responses=(), **config):
    capture = Capture(to_xml(html, URL, "utf-8", urls.resolve, 1500))
    fetched = Fetched(Response(URL, 200, {}, "Document", None), URL, "2024-03-01T20:00:00.000Z", (capture,), responses)
    return rules.PageView(load_config({"seeds": [URL], **config}), fetched, capture)


def read(html, responses=(), browser=None, **rule):
    page = view(html, responses, rules=[{"name": "r", **rule}], browser=browser)
    return rules.read(page.config, page.fetched)
