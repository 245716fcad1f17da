"""The templates of the crawler's own HTML pages. Every value is escaped."""

from functools import cache
from pathlib import Path

import jinja2


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("crawler.offline")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(name)


def has_title_ending(path: Path, ending: str) -> bool:
    """Recognise a file that one of these templates has made, so that no file of the user's is overwritten."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"{ending}</title>".encode() in file.read(4096)
