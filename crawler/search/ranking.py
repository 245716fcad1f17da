"""The fields of the full-text index, and how a query weighs them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import tantivy
from tantivy import Occur

from crawler.search.query import Phrase, Query, name_term, site_terms
from crawler.text import tokens
from crawler.text.files import extension_of
from crawler.text.page_text import PageText

# The weights of the fields that keep their terms in order. A Chinese word is matched there as a phrase of single
# characters, so it is found however the text around it is split into words.
_PHRASE_FIELDS = {"title": 2.5, "anchors": 1.2, "text": 1.0, "rest": 0.25}
# The weights of the fields that reward an exact match: a whole unstemmed word, or the whole text of a link or title.
_EXACT_FIELDS = {"title_words": 1.0, "chinese_words": 1.0, "names": 2.0}
_TITLE_PARTS = re.compile(r"\s[-–—|·»]\s|[|｜]|(?<=[^\x00-\x7f])[_—-]+|:\s")
# This goes between the texts of two links, so that no phrase matches across them.
_ANCHOR_SEPARATOR = " \u00b6 "


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder().add_integer_field("id", indexed=True, fast=True)
    for name in _PHRASE_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in _EXACT_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("site", "type"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


def open_index(folder: Path) -> tantivy.Index:
    folder.mkdir(exist_ok=True)
    index = tantivy.Index(_SCHEMA, str(folder))
    index.config_reader("manual")
    return index


def weighted_anchors(anchors: Counter[str]) -> list[str]:
    """Repeat each link text by the logarithm of its count.

    A text that a thousand links share then counts only a few times, and more such links seldom cause reindexing.
    """
    return [text for text, count in sorted(anchors.items()) for _ in range(1 + int(math.log(count, 3)))]


def build_document(url_id: int, url: str, title: str, page_text: PageText, anchors: list[str]) -> tantivy.Document:
    fields = {
        "title": " ".join(tokens.terms(title)),
        "anchors": _ANCHOR_SEPARATOR.join(" ".join(tokens.terms(anchor)) for anchor in anchors),
        "text": " ".join(tokens.terms(page_text.text)),
        "rest": " ".join(tokens.terms(page_text.other_text)),
        "title_words": " ".join(tokens.words(title, with_parts=True)),
        "chinese_words": " ".join(tokens.chinese_words(page_text.text)),
        # The first part of the title counts as much as three links.
        "names": " ".join(map(name_term, [*anchors, *_TITLE_PARTS.split(title)[:1] * 3])),
    }
    entry = tantivy.Document()
    entry.add_integer("id", url_id)
    for name, value in fields.items():
        entry.add_text(name, value)
    for term in site_terms(url):
        entry.add_text("site", term)
    extension = "" if page_text.kind == "html" else extension_of(url)
    # Without its final x, "docx" is also found by `type:doc`.
    for kind in {page_text.kind, page_text.kind.removesuffix("x"), extension}:
        entry.add_text("type", kind)
    return entry


def _term(field: str, term: str) -> tantivy.Query:
    return tantivy.Query.term_query(_SCHEMA, field, term, "basic" if field in ("site", "type") else "freq")


def _any(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, query) for query in queries])


def _in_fields(phrase: Phrase, fields: Iterable[str], weight: float = 1.0) -> tantivy.Query:
    def in_field(name: str) -> tantivy.Query:
        query = tantivy.Query.phrase_query(_SCHEMA, name, [*phrase]) if len(phrase) > 1 else _term(name, phrase[0])
        return tantivy.Query.boost_query(query, weight * _PHRASE_FIELDS[name])

    return _any(map(in_field, fields))


def compile_query(query: Query) -> tantivy.Query:
    if not (query.required or query.filters):
        return tantivy.Query.empty_query()
    exact = [("names", query.name)]
    exact += [(name, word) for word in set(query.words) for name in ("title_words", "chinese_words")]
    clauses = [
        *((Occur.Must, _in_fields(phrase, _PHRASE_FIELDS)) for phrase in query.required),
        *((Occur.MustNot, _in_fields(phrase, ("title", "text", "rest"))) for phrase in query.excluded),
        *((Occur.Should, _in_fields(phrase, ("title", "text"), 0.5)) for phrase in query.optional),
        *((Occur.Should, tantivy.Query.boost_query(_term(name, term), _EXACT_FIELDS[name])) for name, term in exact),
        *((Occur.MustNot, _term(name, value)) for name, value in query.excluded_filters),
    ]
    for name, values in query.filters.items():
        clauses.append(
            (Occur.Must, tantivy.Query.const_score_query(_any(_term(name, value) for value in values), 0.001))
        )
    return tantivy.Query.boolean_query(clauses)
