"""Proposes fields from what a page says about itself in JSON-LD and in meta tags."""

import re
from collections.abc import Iterator
from itertools import islice

from crawler.model import Row
from crawler.rules import PageView
from crawler.rules.suggest import naming
from crawler.rules.suggest.proposals import Spec

# These JSON-LD types describe the site, and not the subject of the page.
_SITE_TYPES = ("BreadcrumbList", "ListItem", "WebSite", "Organization", "SearchAction", "EntryPoint", "ImageObject")
_META_FIELDS = {"description": "description", "image": "og:image", "published": "article:published_time"}
_MAX_FIELDS = 12


def subject_of(page: PageView) -> Row | None:
    """Return the JSON-LD object that the page is about. A `WebPage` counts only if there is no other."""
    entities = [entity for entity in page.linked_data if str(entity["@type"]).isalnum()]
    subjects = [entity for entity in entities if entity["@type"] not in _SITE_TYPES]
    return min(subjects, key=lambda entity: entity["@type"] == "WebPage", default=None)


def json_ld_fields(page: PageView) -> list[tuple[str, Spec]]:
    """Return a name and a field for each simple value of the page's subject, and of the objects in it."""
    subject = subject_of(page)
    return list(islice(_simple_values(subject), _MAX_FIELDS)) if subject else []


def meta_fields() -> list[tuple[str, Spec]]:
    return [(name, {"meta": meta}) for name, meta in _META_FIELDS.items()]


def _simple_values(subject: Row) -> Iterator[tuple[str, Spec]]:
    properties = list(subject.items())
    for key, value in subject.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, dict):
            properties += [(f"{key}.{inner_key}", inner_value) for inner_key, inner_value in inner.items()]
    for path, value in properties:
        if isinstance(value, str | int | float) and re.fullmatch(r"[A-Za-z][A-Za-z\d.]*", path):
            spec = {"jsonld": f"{subject['@type']}.{path}"}
            if path.endswith("price"):
                spec["type"] = "number"
            elif path.startswith("date"):
                spec["type"] = "date"
            yield naming.name_from_key(path.removeprefix("offers.").removesuffix(".name")), spec
