"""Finds the files that a page's fields of type `file` name, so that they can be downloaded before it is read."""

from collections.abc import Collection
from dataclasses import replace

from crawler.config import Config
from crawler.model import Fetched
from crawler.rules.links import read_links
from crawler.rules.merged_fields import MergedFields
from crawler.rules.page import PageView
from crawler.rules.records import RecordReader


def file_urls(config: Config, fetched: Fetched, detail_of: Collection[str]) -> list[str]:
    """The page is a detail of the rules `detail_of`."""
    if not config.saves_files:
        return []
    found: dict[str, None] = {}
    views = [replace(page, file_urls=found) for page in PageView.of(config, fetched)]
    RecordReader(config, None).read(views, is_last=True)
    read_links(views, None)
    for rule in config.rules:
        if rule.detail and rule.name in detail_of:
            for page in views:
                MergedFields(rule.detail.fields).read(page.root, page)
    return list(found)
