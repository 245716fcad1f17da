"""Builds captured pages without a browser or a server, and text to fill them."""

import json
import random

from lxml import etree

from crawler import rules, tree, urls
from crawler.config import load_config
from crawler.model import Capture, Fetched, Response
from crawler.tree.parsing import to_xml

URL = "http://example.com/a/page"


def capture_of(html):
    return Capture(to_xml(html, URL, "utf-8", urls.resolve, 1500))


def marked_capture(html, state=None, dialog=None):
    """Returns a capture as actions leave it. In `html`, write `_opens` and `_opened` as `data-opens`, `data-opened`."""
    root = tree.parse(capture_of(html).xml.replace(b" data-open", b" _open"))
    if state:
        root.set("_state", json.dumps(state))
    if dialog:
        root.set("_detail", dialog)
    return Capture(etree.tostring(root, encoding="utf-8"))


def view(html, responses=(), **config):
    capture = capture_of(html)
    fetched = Fetched(Response(URL, 200, {}, "Document", None), URL, "2024-03-01T20:00:00.000Z", (capture,), responses)
    return rules.PageView(load_config({"seeds": [URL], **config}), fetched, capture)


def read(html, responses=(), browser=None, **rule):
    """Applies one rule, named `r`, to the page."""
    page = view(html, responses, rules=[{"name": "r", **rule}], browser=browser)
    return rules.read(page.config, page.fetched)


def prose(seed, words):
    """Returns sentences of made-up words, which are the same for the same seed."""
    generator = random.Random(seed)
    made = ["".join(generator.choices(["ka", "lo", "mi", "ner", "tu", "sab", "ri", "do"], k=3)) for _ in range(words)]
    return " ".join(" ".join(made[start : start + 10]).capitalize() + "." for start in range(0, words, 10))
