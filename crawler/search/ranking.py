"""The fields of the full-text index, and how a query weighs them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import cast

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
# This field holds each word of a page once, without stemming. Prefixes and spelling suggestions use it.
VOCABULARY = "vocabulary"
_TITLE_PARTS = re.compile(r"\s[-–—|·»]\s|[|｜]|(?<=[^\x00-\x7f])[_—-]+|:\s")
# This goes between the texts of two links, so that no phrase matches across them.
_ANCHOR_SEPARATOR = " \u00b6 "
# A prefix finds every word that starts with it. This many of the most common ones also add to the score.
_SCORED_COMPLETIONS = 4
# The score of a condition that only filters. It is above zero, so that every hit has a positive score.
_NO_SCORE = 0.001


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder().add_integer_field("id", indexed=True, fast=True)
    for name in _PHRASE_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in _EXACT_FIELDS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field(VOCABULARY, tokenizer_name="whitespace", index_option="basic")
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


def type_of(kind: str) -> str:
    """Return the value of `type:` for a format. The old and the new format of an office file share one."""
    return kind.removesuffix("x") if kind in ("docx", "xlsx", "pptx") else kind


def build_document(url_id: int, url: str, title: str, page_text: PageText, anchors: list[str]) -> tantivy.Document:
    vocabulary = set(tokens.alphabetic_words(f"{title} {page_text.text} {page_text.other_text}"))
    chinese_words = tokens.chinese_words(page_text.text)
    vocabulary.update(chinese_words, tokens.chinese_words(f"{title} {page_text.other_text}"))
    fields = {
        VOCABULARY: " ".join(vocabulary),
        "title": " ".join(tokens.terms(title)),
        "anchors": _ANCHOR_SEPARATOR.join(" ".join(tokens.terms(anchor)) for anchor in anchors),
        "text": " ".join(tokens.terms(page_text.text)),
        "rest": " ".join(tokens.terms(page_text.other_text)),
        "title_words": " ".join(tokens.words(title, with_parts=True)),
        "chinese_words": " ".join(chinese_words),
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
    for kind in {page_text.kind, type_of(page_text.kind), extension}:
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


def _starts_with(prefix: str) -> tantivy.Query:
    """A prefix has only letters and digits, so it needs no escaping."""
    return tantivy.Query.const_score_query(tantivy.Query.regex_query(_SCHEMA, VOCABULARY, f"{prefix}.*"), _NO_SCORE)


def phrase_query(phrase: Phrase) -> tantivy.Query:
    return _in_fields(phrase, _PHRASE_FIELDS)


def _bonuses(query: Query) -> list[tantivy.Query]:
    """Return the queries that add to the score of a hit."""
    exact = [("names", query.name)]
    exact += [(name, word) for word in sorted(set(query.words)) for name in ("title_words", "chinese_words")]
    return [
        *(_in_fields(phrase, ("title", "text"), 0.5) for phrase in query.optional),
        *(tantivy.Query.boost_query(_term(name, term), _EXACT_FIELDS[name]) for name, term in exact),
    ]


def _completions(query: Query, searcher: tantivy.Searcher) -> list[Query]:
    """Return the query as it may have been meant, with its prefixes as whole words and as the most common words."""
    if not query.prefixes:
        return [query]
    choices = {}
    for prefix in query.prefixes:
        common = searcher.terms_with_prefix(VOCABULARY, prefix, limit=_SCORED_COMPLETIONS)
        choices[prefix] = list(dict.fromkeys([prefix, *(word for word, _ in common)]))
    return [
        query.completed({prefix: words[number % len(words)] for prefix, words in choices.items()})
        for number in range(max(map(len, choices.values())))
    ]


def _bonus(query: Query, searcher: tantivy.Searcher) -> tantivy.Query:
    """A hit is scored with the completion of the prefixes that suits it best."""
    alternatives = []
    for whole in _completions(query, searcher):
        added = [phrase for phrase in whole.required if phrase not in query.required]
        alternatives.append(_any([*map(phrase_query, added), *_bonuses(whole)]))
    return tantivy.Query.disjunction_max_query(alternatives)


def _all_in_title(query: Query) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Must, _in_fields(phrase, ["title"])) for phrase in query.required])


def words_together(query: Query, searcher: tantivy.Searcher) -> tantivy.Query:
    """Find the pages that have a query's words as a phrase, or all of them in the title."""
    ways = []
    for whole in _completions(query, searcher):
        if whole.optional:
            ways += [_in_fields(whole.phrase, ("title", "anchors", "text")), _all_in_title(whole)]
    return _any(ways)


def named_by_a_word(query: Query) -> tantivy.Query:
    """Find the pages whose title has a word of the query that is also their whole name, as `json` is for a module."""
    both = ("names", "title_words")
    return _any(tantivy.Query.boolean_query([(Occur.Must, _term(name, word)) for name in both]) for word in query.words)


def all_matches(query: tantivy.Query, searcher: tantivy.Searcher) -> tuple[list[int], list[float]]:
    """Return the id and the score of every page that matches."""
    hits = searcher.search(query, searcher.num_docs + 1, count=False).hits
    ids = searcher.fast_field_values("id", [address for _, address in hits])
    return cast(list[int], ids), [score for score, _ in hits]


def compile_query(query: Query, searcher: tantivy.Searcher) -> tantivy.Query:
    if not (query.required or query.prefixes or query.filters):
        return tantivy.Query.empty_query()
    clauses = [
        *((Occur.Must, phrase_query(phrase)) for phrase in query.required),
        *((Occur.Must, _starts_with(prefix)) for prefix in query.prefixes),
        (Occur.Should, _bonus(query, searcher)),
        *((Occur.MustNot, _in_fields(phrase, ("title", "text", "rest"))) for phrase in query.excluded),
        *((Occur.MustNot, _starts_with(prefix)) for prefix in query.excluded_prefixes),
        *((Occur.MustNot, _term(name, value)) for name, value in query.excluded_filters),
    ]
    for name, values in query.filters.items():
        any_value = _any(_term(name, value) for value in values)
        clauses.append((Occur.Must, tantivy.Query.const_score_query(any_value, _NO_SCORE)))
    return tantivy.Query.boolean_query(clauses)
