"""Rules: which pages to read, what to extract from them, and which of their links to follow."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    PlainSerializer,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from crawler.config.actions import Action, with_nested
from crawler.config.values import Css, Many, Pattern, Regex, Section, XPath
from crawler.plugins import FIELD_TYPES, load_plugin, plugin_names

FieldType = Literal["text", "int", "float", "number", "price", "url", "file", "date", "bool"]
DetectKind = Literal["product", "article"]
DETECTED_FIELDS: dict[DetectKind, dict[str, FieldType]] = {
    "product": {
        "name": "text",
        "price": "price",
        "price_currency": "text",
        "regular_price": "float",
        "sku": "text",
        "gtin": "text",
        "brand": "text",
        "in_stock": "bool",
        "image": "url",
        "category": "text",
        "description": "text",
    },
    "article": {"headline": "text", "author": "text", "published": "date", "language": "text"},
}
# The context in which the config of an archive is validated.
STORED_CONFIG = "stored"
# A field's name in a URL template, such as `{id}` in `/#/detail/{id}`.
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def _or_plugin_type(value: Any, check_built_in: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if isinstance(value, str) and value not in get_args(FieldType):
        # An archive must open on a machine that lacks the plugin.
        if info.context == STORED_CONFIG:
            return value
        if value in plugin_names(FIELD_TYPES):
            load_plugin(FIELD_TYPES, value)
            return value
    return check_built_in(value)


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str | list) else value)


class Field(Section):
    """One value of a record. A plain string is short for `{css: ...}`."""

    css: Many[Css] = []
    """A CSS selector, or several to try in turn."""
    xpath: Many[XPath] = []
    """An XPath 1.0 expression, or several to try in turn."""
    label: Many[str] = []
    """Take the value beside this label: in the next cell, in the `dd` of a `dt`, or after `Label:`."""
    meta: Many[str] = []
    """Take the content of the `meta` tag that has this name, property or itemprop."""
    jsonld: Many[str] = []
    """A path in the page's JSON-LD that starts with the type, such as `Product.offers.price`."""
    json_: Many[str] = []
    """A path such as `data.items.0.name`. It is read in `response`, in the text of a match, or in a JSON item."""
    response: Pattern | None = None
    """A URL pattern. `json` is read from the responses that the page loaded from matching URLs."""
    attr: str | None = None
    """Take this attribute instead of the text."""
    html: bool = False
    """Take the inner HTML instead of the text."""
    table: bool = False
    """Read the match as a table. The value is a list of rows, keyed by the header. In `each`, each row is an item."""
    pairs: bool = False
    """Read the match as labels and values: a two-column table, a `dl`, or `Label: value` lines."""
    fields: dict[str, "ShortField"] = {}
    """Nested fields, which are read inside the match."""
    regex: Regex | None = None
    """Keep only the first group of this regular expression, or its whole match if it has no group."""
    type: Annotated[FieldType, WrapValidator(_or_plugin_type), PlainSerializer(str)] = "text"
    """The type that the text is converted to. Other packages can add types."""
    decimal: Literal[".", ","] | None = None
    """The site's decimal mark, for numbers such as `1.299` that could be read two ways."""
    date_order: Literal["DMY", "MDY", "YMD"] | None = None
    """The site's order of day, month and year, for dates such as `03/04/2021` that could be read two ways."""
    all: bool = False
    """Return a list of all matches instead of only the first."""
    default: Any = None
    """The value to use when the page has none."""
    required: bool = False
    """Wait for this value to appear, and warn if it does not."""

    model_config = Section.model_config | {"alias_generator": lambda name: name.rstrip("_")}

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if sum(map(bool, (self.attr, self.html, self.table, self.pairs, self.fields))) > 1:
            raise ValueError("use only one of attr, html, table, pairs and fields")
        if self.response and not self.json_:
            raise ValueError("response needs json, the path of the value, such as json: data.price")
        return self

    @property
    def has_source(self) -> bool:
        """Whether the field says where its value is. If not, the value is the item itself."""
        return bool(self.css or self.xpath or self.label or self.meta or self.jsonld or self.json_)


ShortField = Annotated[Field, _shorthand("css")]


class Rewrite(Section):
    """How to change the URL of a link before it is queued."""

    regex: Regex
    """A regular expression for the part of the link's absolute URL to replace."""
    to: str
    """The replacement. `\\1` is the first group."""

    @model_validator(mode="after")
    def _groups_exist(self) -> Self:
        try:
            re.sub(self.regex, self.to, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"bad replacement {self.to!r}: {error}") from None
        return self


class Follow(Section):
    """Links to follow. A plain string is short for `{css: ...}`."""

    css: Many[Css] = []
    """CSS selectors for the links, or for elements that contain them."""
    xpath: Many[XPath] = []
    """XPath expressions for the links, or for elements that contain them."""
    attr: str | None = None
    """Take the URL from this attribute, for elements that are not links."""
    url: str | None = None
    """Build a URL for each item, such as `/#/detail/{id}`. A name is a field or a path in a JSON item."""
    pagination: bool = False
    """These links do not add to the depth, and they pass on the fields that were carried to this page."""
    rewrite: Rewrite | None = None
    """Change each URL before it is queued."""
    carry: dict[str, ShortField] = {}
    """Fields to read around each link. They are added to the records of the page that the link leads to."""

    @model_validator(mode="after")
    def _has_selector(self) -> Self:
        if self.url is None:
            if not self.css and not self.xpath:
                raise ValueError("follow needs css or xpath, or url")
        elif self.css or self.xpath or self.attr:
            raise ValueError("url builds the link from fields, so it cannot go with css, xpath or attr")
        elif not PLACEHOLDER.search(self.url) or re.search("[{}]", PLACEHOLDER.sub("", self.url)):
            raise ValueError(f"the url {self.url!r} needs a field's name in braces, as in '/#/detail/{{id}}'")
        return self


ShortFollow = Annotated[Follow, _shorthand("css")]


class Detail(Section):
    """The page, dialog or panel that each item leads to. Its fields join those of the item in one record."""

    detect: DetectKind | None = None
    """Find the fields of a product or an article in the detail. The rule's and the detail's `fields` override them."""
    fields: dict[str, ShortField] = {}
    """The fields to read in the detail, by name."""
    actions: Many[Action] = []
    """Steps to run on the detail before it is captured."""
    follow: ShortFollow | None = None
    """The link to the detail, read inside the item. Default: what a click on the item opened, or else its own link."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if not self.fields and not self.detect:
            raise ValueError("detail needs fields to read, such as fields: {buyer: {label: Buyer}}, or detect")
        if self.follow and (self.follow.carry or self.follow.pagination):
            raise ValueError("detail.follow takes no carry or pagination: the item's fields already join the detail's")
        _check_sources(self.fields)
        return self


def _check_sources(fields: dict[str, Field]) -> None:
    for name, field in fields.items():
        if not field.has_source:
            raise ValueError(f"the field {name!r} needs one of css, xpath, label, meta, jsonld or json")


class Rule(Section):
    """What to do on one kind of page. Every rule that applies is used."""

    name: str
    """The name of the rule, which its records are listed under."""
    match: Many[Pattern] = []
    """Patterns for the URLs that the rule applies to. Default: all URLs."""
    when: Css | None = None
    """Apply the rule only to pages on which this selector matches."""
    gone_if: Css | None = None
    """Treat a page on which this selector matches as gone, as if it had answered 404."""
    wait_for: Css | None = None
    """Wait until an element matches this selector."""
    actions: Many[Action] = []
    """Steps to run before the page is captured."""
    follow: Many[ShortFollow] | None = None
    """If this is set, only these links are followed from the rule's pages. `[]` follows no links."""
    each: ShortField | None = None
    """Make one record for each match of this selector. The fields are read inside the match."""
    detect: DetectKind | None = None
    """Find the fields of a product or an article with no selectors, on the page or in each match of `each`."""
    fields: dict[str, ShortField] = {}
    """The record's fields, by name."""
    detail: Detail | None = None
    key: Many[str] = []
    """The fields that identify a record. Default: the page's URL."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.each is None:
            _check_sources(self.fields)
        for name, field in self.all_fields.items():
            if name.startswith("_"):
                raise ValueError(f"the field {name!r} starts with _, which marks our own columns; rename it")
            if field.type == "price" and f"{name}_currency" in self.all_fields:
                raise ValueError(f"{name}_currency is filled from the price {name!r}; rename that field")
        if self.detect and self.each is not None and (self.each.json_ or self.each.jsonld or self.each.response):
            raise ValueError("detect reads what a page shows, so it cannot go with an each that reads JSON")
        if self.detect and self.detail and self.detail.detect:
            raise ValueError("detect and detail.detect would fill the same fields; keep one of them")
        if self.each is not None and not (self.each.has_source and (self.fields or self.detect)):
            raise ValueError("each needs a selector, and fields to read inside its matches")
        if self.detail and self.each is None:
            raise ValueError("detail needs each, the selector of the items that lead to the details")
        if self.detail and (shared := [name for name in self.detail.fields if name in self.fields]):
            raise ValueError(f"the field {shared[0]!r} is in both fields and detail.fields; rename one")
        for follow in self.all_follows:
            self._check_template(follow.url or "")
        return self

    def _check_template(self, template: str) -> None:
        # The keys of a JSON item are not known until the page is read.
        if self.each is not None and self.each.json_:
            return
        known = [*self.fields, *(action.as_ for action in with_nested(self.actions))]
        if unknown := [name for name in PLACEHOLDER.findall(template) if name not in known]:
            raise ValueError(f"the url {template!r} uses {unknown[0]!r}, which is none of the rule's fields")

    @property
    def all_fields(self) -> dict[str, Field]:
        """The rule's own fields, followed by those of its detail."""
        return self.fields | self.detail.fields if self.detail else self.fields

    @property
    def detected_kind(self) -> DetectKind | None:
        """What the rule or its detail detects."""
        return self.detect or (self.detail.detect if self.detail else None)

    @property
    def field_types(self) -> dict[str, FieldType]:
        """The type of each field of the rule's records, detected or not. It is empty if the rule makes no records."""
        detected = DETECTED_FIELDS[self.detected_kind] if self.detected_kind else {}
        return detected | {name: field.type for name, field in self.all_fields.items()}

    @property
    def all_follows(self) -> list[Follow]:
        """The entries of `follow`, and the link to the detail."""
        follows = list(self.follow or ())
        if self.detail and self.detail.follow:
            follows.append(self.detail.follow)
        return follows

    @property
    def all_actions(self) -> list[Action]:
        """Every action of the rule and of its detail, at any depth."""
        return list(with_nested([*self.actions, *(self.detail.actions if self.detail else ())]))
