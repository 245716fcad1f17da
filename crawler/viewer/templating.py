"""The viewer's templates, and the functions that build its addresses."""

from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2

from crawler import urls
from crawler.analysis.field_values import format_value, is_number
from crawler.analysis.record_pairs import digest_of
from crawler.analysis.word_diff import marked_words, shortened
from crawler.model import Row
from crawler.text.matching import split_at_spans


def url_for(path: str, /, *pairs: tuple[str, str], **values: Any) -> str:
    """Build a URL of the viewer. Empty values are left out."""
    parameters = [*pairs, *((name, value) for name, value in values.items() if value not in (None, ""))]
    return f"{path}?{urlencode(parameters, errors='replace')}" if parameters else path


def history_url(record: Row, back: str = "") -> str:
    """`item` tells the record from others with its key, as the items of a list have if their rule has no key."""
    return url_for("/records/history", rule=record["_rule"], key=record["_key"], item=digest_of(record), back=back)


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("crawler.viewer")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(url_for=url_for, split_at_spans=split_at_spans, is_number=is_number)
    environment.globals.update(history_url=history_url, marked_words=marked_words, shortened=shortened)
    environment.filters.update(
        readable=urls.readable,
        format_value=format_value,
        thousands="{:,}".format,
        format_time=lambda time: f"{time[:16].replace('T', ' ')} UTC" if time else "",
    )
    return environment
