"""The data of the list of pages by section. static/structure.js shows it, in index.html and in the viewer."""

import json
from collections.abc import Callable, Sequence

from crawler import urls
from crawler.archive.page_list import ListedPage
from crawler.urls.sections import group_into_sections

_MAX_NOTES = 3
_MAX_NOTE_LENGTH = 300


def structure_json(pages: Sequence[ListedPage], thumbnail: Callable[[str], str | None], *, with_paths: bool) -> str:
    """Return JSON that is safe inside a script element. `thumbnail` returns the address for a screenshot's digest.

    Each column is one array, which is smaller and quicker to read than one object for each page.
    """
    addresses = [urls.readable(page.url) if "%" in page.url else page.url for page in pages]
    sections, section_of_page = group_into_sections(addresses)
    columns = {
        "url": addresses,
        "section": section_of_page,
        "title": [page.title or "" for page in pages],
        "depth": [page.depth for page in pages],
        "kinds": [" ".join(page.kinds) for page in pages],
        "savedAt": [(page.fetched_at or "")[:19] for page in pages],
        "notes": [_notes(page.notes) if page.notes else "" for page in pages],
        "thumbnail": [(page.screenshot and thumbnail(page.screenshot)) or "" for page in pages],
    }
    if with_paths:
        columns["path"] = [page.snapshot or "" for page in pages]
    text = json.dumps({"sections": sections, "pages": columns}, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _notes(notes: Sequence[str]) -> str:
    lines = [note.partition("\n")[0][:_MAX_NOTE_LENGTH] for note in notes[:_MAX_NOTES]]
    if len(notes) > _MAX_NOTES:
        lines.append(f"and {len(notes) - _MAX_NOTES:,} more")
    return "\n".join(lines)
