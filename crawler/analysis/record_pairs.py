"""Matching the versions of records in two crawls, and finding the fields in which they differ."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from crawler.model import DETAIL_URL, Row


def has_key(record: Row) -> bool:
    """If a rule has no key, all the records of a page have its URL as their `_key`."""
    return bool(record["_key"] != record["_url"])


def fields_of(record: Row | None) -> Row:
    return {name: value for name, value in (record or {}).items() if not name.startswith("_")}


def content_of(record: Row) -> str:
    """Return a text that is the same for records with the same fields."""
    return repr(fields_of(record))


def digest_of(record: Row) -> str:
    """Return a short form of `content_of`, for an address."""
    return hashlib.sha256(content_of(record).encode(errors="replace")).hexdigest()[:12]


def changed_fields(old: Row | None, new: Row | None) -> Row:
    """Return `[old value, new value]` for each field that differs."""
    before, after = old or {}, new or {}
    # If only one version of a record has a field, the rules have changed and the site has not.
    names = [name for name in after if name in before] if old and new else [*before, *after]
    differing = (name for name in names if before.get(name) != after.get(name) and not name.startswith("_"))
    return {name: [before.get(name), after.get(name)] for name in differing}


def distinct(records: list[Row]) -> dict[str, Row]:
    """Keep the first record with each content, because one item may be listed on several pages."""
    by_content: dict[str, Row] = {}
    for record in records:
        by_content.setdefault(content_of(record), record)
    return by_content


def pair_records(old: list[Row], new: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Pair the old and new records that share a `_key`. None stands for a record that was added or removed."""
    if len(old) == len(new) == 1:
        yield old[0], new[0]
        return
    old_by_content, new_by_content = distinct(old), distinct(new)
    yield from ((record, new_by_content[text]) for text, record in old_by_content.items() if text in new_by_content)
    removed = [record for text, record in old_by_content.items() if text not in new_by_content]
    added = [record for text, record in new_by_content.items() if text not in old_by_content]
    if old and new and has_key(new[0]):
        on_page = {record["_url"]: record for record in reversed(removed)}
        yield from ((on_page.get(record["_url"], (removed or old)[0]), record) for record in added)
    elif removed and added:
        yield from _pair_by_values(removed, added, naming_field([*old_by_content.values()], [*new_by_content.values()]))
    else:
        yield from ((record, None) for record in removed)
        yield from ((None, record) for record in added)


def _pair_by_values(removed: list[Row], added: list[Row], field: str | None) -> Iterator[tuple[Row | None, Row | None]]:
    """Pair the records that are alone, on each side, in having their value of `field`."""
    old_by_name, new_by_name = _by_value(removed, field), _by_value(added, field)
    for name in dict.fromkeys([*old_by_name, *new_by_name]):
        old, new = old_by_name[name], new_by_name[name]
        if name and len(old) == len(new) == 1:
            yield old[0], new[0]
        else:
            yield from ((record, None) for record in old)
            yield from ((None, record) for record in new)


def _by_value(records: list[Row], field: str | None) -> dict[str | None, list[Row]]:
    groups = defaultdict(list)
    for record in records:
        groups[_text(record, field)].append(record)
    return groups


def naming_field(old: list[Row], new: list[Row]) -> str | None:
    """Choose the field that best serves as a key: the link to the detail page, or else a text such as a name.

    It is the text field whose distinct values are most often found on both sides. Digits count last, because a rank
    or a price that two items share does not make them one item.
    """
    if all(record.get(DETAIL_URL) for record in (*old, *new)):
        return DETAIL_URL
    scores = {}
    for field in fields_of(new[0]):
        before, after = ([text for record in side if (text := _text(record, field))] for side in (old, new))
        unique_before, unique_after = _unique(before), _unique(after)
        if len(unique_before) + len(unique_after) > (len(old) + len(new)) / 2:
            shared = unique_before & unique_after
            shared_words = _unique(map(_letters, before)) & _unique(map(_letters, after))
            scores[field] = (len(shared_words), sum(len(_letters(text)) for text in shared), len(shared))
    return max(scores, key=scores.__getitem__, default=None)


def _unique(texts: Iterable[str]) -> set[str]:
    return {text for text, count in Counter(texts).items() if text and count == 1}


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _text(record: Row, field: str | None) -> str | None:
    value = record.get(field or "")
    return value if isinstance(value, str) else None
