"""Finds rows that several pages of a list show, as `/products` and `/products?page=1` do.

Each page keeps its own records in the catalogue, so the result does not depend on the order of the crawl.
"""

import json

from crawler.model import DETAIL_URL, Row


class RepeatedRows:
    """Rows on two pages are one if they have the same detail page and the same key, or else the same fields."""

    def __init__(self) -> None:
        self._first_pages: dict[int, int] = {}

    def is_new(self, record: Row) -> bool:
        if not record.get(DETAIL_URL):
            return True
        content = record["_key"]
        if content == record["_url"]:
            content = json.dumps([value for name, value in record.items() if not name.startswith("_")])
        page = hash(record["_url"])
        return self._first_pages.setdefault(hash((record["_rule"], record[DETAIL_URL], content)), page) == page
