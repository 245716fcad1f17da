"""Related queries: the query with one more word, which its best hits have next to it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import tantivy

from crawler.search.query import Query
from crawler.search.ranking import VOCABULARY
from crawler.text import tokens
from crawler.text.matching import Matcher

_MAX_RELATED = 6
_MAX_QUERY_LENGTH = 60
# Only the start of a long text is read, and only its first matches.
_MAX_TEXT, _MAX_MATCHES = 50_000, 20
_NEIGHBOUR = rf"{tokens.LETTER}{{3,30}}+|[{tokens.WIDE}]{{2,8}}"
_AFTER = re.compile(rf"[ .]?({_NEIGHBOUR})(?![\d_'’])")
_BEFORE = re.compile(rf"(?<![^\W{tokens.WIDE}])({_NEIGHBOUR})[ .]?\Z")
# fmt: off
_STOP_WORDS = frozenset("""
    about above after again against all already also always among and another any are because been before being below
    between both but can cannot could did does done during each either else etc even every for from further had has
    have her here him his how however if instead into its itself just least less like many may might more most much
    must neither never nor not now often once one only onto other others otherwise our out over own per rather same
    see several shall she should since some still such than that the their them then there these they this those three
    through thus too two under unless until upon use used uses using very via was were what when where whether which
    while who whose why will with within without would yet you your
    一个 一些 一种 一样 不是 不会 不能 也是 以及 以下 任何 但是 你的 使用 例如 其中 其他 其它 具有 关于 包含
    包括 可以 可能 同时 各种 因为 因此 如何 如果 它们 对于 就是 已经 应该 当前 必须 我们 或者 所以 所有 提供
    是否 有些 某个 某些 根据 每个 没有 然后 用于 由于 能够 而且 许多 这个 这些 这样 这种 进行 通常 通过 那么
    那些 都是 需要 非常 作为 为了 之后 之前 之间 什么 哪个 哪些 哪里 怎么 怎样 十分
""".split())  # noqa: SIM905
# fmt: on


class _Candidate(NamedTuple):
    word: str
    query: str


def related_queries(query: Query, texts: list[str], searcher: tantivy.Searcher) -> list[str]:
    """`texts` are those of the best hits. A word counts more if many of them have it, and few other pages do."""
    wanted, filters = query.split_off_filters()
    if not (query.required or query.prefixes) or len(wanted) > _MAX_QUERY_LENGTH:
        return []
    find = _completions if query.prefixes else _neighbours
    weights: dict[_Candidate, float] = defaultdict(float)
    for text in texts:
        for candidate, count in Counter(find(query, wanted, text[:_MAX_TEXT])).items():
            weights[candidate] += 1 + math.log(count)

    def score(candidate: _Candidate) -> float:
        rarity = math.log(1 + searcher.num_docs / (1 + searcher.doc_freq(VOCABULARY, candidate.word)))
        return weights[candidate] * math.sqrt(rarity)

    seen = {tuple(tokens.terms(word)) for word in query.words}
    related = []
    for word, text in sorted(weights, key=score, reverse=True):
        if (terms := tuple(tokens.terms(word))) not in seen:
            seen.add(terms)
            related.append(f"{text} {filters}".strip())
    return related[:_MAX_RELATED]


def _neighbours(query: Query, wanted: str, text: str) -> Iterator[_Candidate]:
    """Yield the words before and after the whole query. If the text has its words apart, the last one is used."""
    whole = Matcher([query.phrase]).spans(text, _MAX_MATCHES)
    for start, end in whole or Matcher(query.required[-1:]).spans(text, 2):
        if (after := _AFTER.match(text, end)) and _is_topic(word := _word_at(after[1], 0)):
            yield _Candidate(word, _joined(wanted, word) if whole else f"{wanted} {word}")
        before = _BEFORE.search(text, max(start - 32, 0), start)
        if whole and before and _is_topic(word := _word_at(before[1], -1)):
            yield _Candidate(word, _joined(word, wanted))


def _completions(query: Query, wanted: str, text: str) -> Iterator[_Candidate]:
    """Yield the words that the last prefix stands for, where they are next to the query's other words."""
    *earlier, prefix = query.prefixes
    for start, end in Matcher([], [prefix]).spans(text, 5 * _MAX_MATCHES):
        word = tokens.fold(text[start:end])
        whole = query.completed({other: f"{other}*" for other in earlier} | {prefix: word})
        around = text[max(start - _MAX_QUERY_LENGTH, 0) : end + _MAX_QUERY_LENGTH]
        if f" {' '.join(whole.phrase)} " in f" {' '.join(tokens.terms(around))} ":
            yield _Candidate(word, whole.split_off_filters()[0])


def _word_at(text: str, position: int) -> str:
    """Chinese text is split into words. Folding may leave nothing of a text."""
    return (tokens.words(text) or [""])[position]


def _is_topic(word: str) -> bool:
    return len(word) > 1 and word not in _STOP_WORDS


def _joined(left: str, right: str) -> str:
    """Chinese words are written with no space between them."""
    is_chinese = re.fullmatch(f"[{tokens.WIDE}]+", left + right)
    return left + right if is_chinese else f"{left} {right}"
