"""Marks where each part of a long list starts among the captures of its visit.

The root of a part's first capture gets the attribute `_part`, which holds the number of the part's responses.
The attribute directly follows the tag's name, so it can be read without parsing the capture.
"""

import re
from dataclasses import replace

from crawler.model import Capture, Fetched

_ROOT_TAG = re.compile(rb'\s*(?:<\?[^>]*>\s*)?<[^\s/>]+(?: _part="(\d+)")?')


def marked(part: Fetched) -> Fetched:
    if not part.captures:
        return part
    first, *others = part.captures
    match = _ROOT_TAG.match(first.xml)
    assert match, "a capture starts with its root element"
    xml = b'%s _part="%d"%s' % (match[0], len(part.responses), first.xml[match.end() :])
    return replace(part, captures=(Capture(xml), *others))


def response_count(capture: Capture) -> int | None:
    """Return the number of responses in the part that this capture starts, or None if it starts none."""
    match = _ROOT_TAG.match(capture.xml)
    return int(match[1]) if match and match[1] else None
