"""Pages as rules see them, made without a browser, and text to fill them."""

import random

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


def prose(seed, words):
    """Sentences of made-up words, the same for the same seed."""
    chance = random.Random(seed)
    made = ["".join(chance.choices(["ka", "lo", "mi", "ner", "tu", "sab", "ri", "do"], k=3)) for _ in range(words)]
    return " ".join(" ".join(made[start : start + 10]).capitalize() + "." for start in range(0, words, 10))
