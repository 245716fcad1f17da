"""Groups URLs into the sections of a site: by host, folder, query parameter and hash route."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from crawler.urls.syntax import local_part, site

# A step starts at a separator. A namespace, such as `/Category:`, is a step of its own.
_STEP = re.compile(r"#?!?/?[^/:#]+:?")
_MAX_STEPS = 24
_MIN_URLS_IN_SECTION = 2


class SiteSection(NamedTuple):
    """`parent` is the position of the enclosing section, which always comes earlier. The first one encloses all."""

    name: str
    parent: int | None


def group_into_sections(urls: Sequence[str]) -> tuple[list[SiteSection], list[int]]:
    """Return the sections, and for each URL the position of the innermost section that holds it."""
    steps = _steps_of_all(urls)
    sections: list[SiteSection] = []
    section_of_url = [0] * len(urls)
    # Each entry has the URLs of a section, its parent, the number of steps that they share, and its name so far.
    pending: list[tuple[Sequence[int], int | None, int, str]] = [(range(len(urls)), None, 0, "")]
    while pending:
        members, parent, level, name = pending.pop()
        by_step = defaultdict(list)
        for member in members:
            by_step[steps[member][level] if level < min(len(steps[member]), _MAX_STEPS) else ""].append(member)
        if len(by_step) == 1 and (shared := next(iter(by_step))) and (level == 0 or len(members) > 1):
            # A section that would only lead to one other is joined with it.
            pending.append((members, parent, level + 1, name + shared))
            continue
        for step, group in by_step.items():
            if step and len(group) >= _MIN_URLS_IN_SECTION:
                pending.append((group, len(sections), level + 1, step))
            else:
                for member in group:
                    section_of_url[member] = len(sections)
        sections.append(SiteSection(name, parent))
    return sections, section_of_url


def _steps_of_all(urls: Sequence[str]) -> list[list[str]]:
    """The parameters with the fewest values come first, because `action=edit` names a section and `id=7` a page."""
    all_steps = []
    queries = []
    values: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for url in urls:
        page, mark, route = url.partition("#")
        steps = [site(page)]
        all_steps.append(steps)
        for part in filter(None, (local_part(page), mark + route)):
            path, _, query = part.partition("?")
            steps += _STEP.findall(path)
            if query:
                place = "".join(steps)
                pairs = [pair.partition("=") for pair in query.split("&")[:_MAX_STEPS]]
                for name, _, value in pairs:
                    values[place, name].add(value)
                queries.append((steps, len(steps), place, pairs))
    # A URL may have a query in its route too. That one is put in first, so that the other's position stays right.
    for steps, position, place, pairs in reversed(queries):
        pairs.sort(key=lambda pair: (len(values[place, pair[0]]), pair[0]))
        query_steps: list[str] = []
        for name, equals, value in pairs:
            query_steps.append(f"{'&' if query_steps else '?'}{name}{equals}")
            query_steps += _STEP.findall(value)
        steps[position:position] = query_steps
    return all_steps
