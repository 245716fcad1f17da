"""Markup and files that the tests of this folder share."""

import zipfile
from functools import cache
from pathlib import Path

from crawler.text.page_text import page_text_of
from tests.support.pages import capture_of
from tests.support.server import links

MENU = f"<nav>{links(*(f'http://other.test/menu-{n}' for n in range(8)))}</nav>"


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def text_of(*captures):
    """Returns the text of a page, given the HTML of each of its captures."""
    return page_text_of([capture_of(html) for html in captures])


@cache
def document(name):
    """Returns a file that LibreOffice 7.4 saved. Each report has the words 年度报告 and Annual report."""
    with zipfile.ZipFile(Path(__file__).parent / "documents.zip") as files:
        return files.read(name)
