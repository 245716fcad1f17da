"""The templates of the crawler's own HTML pages. Every value is escaped."""

from functools import cache

import jinja2


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("crawler.offline")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(name)
