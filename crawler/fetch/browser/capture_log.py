"""Collects the captures of a page's states, and adds the attributes that tie them together (see docs/archive.md)."""

import json
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from xml.sax.saxutils import escape

from crawler.model import Capture
from crawler.tree.inner_text import lines_of

# The words of a "load more" or "next" button. A line that is longer than these limits is a title with such a word.
_PAGER_WORD = re.compile(r"(?i)(?<![a-z])(more|next|load(ing|more)?)(?![a-z])|更多|下一页|加载")
_MAX_BUTTON_WORDS = 7
_MAX_BUTTON_CHINESE_CHARACTERS = 12
# When a list grows, this many lines may go or change: the text and the target of its button, or a count.
_MAX_PAGER_LINES = 2
# These cannot match the page's own text, because capture.js escapes `<` in text and `"` in attribute values.
_CONTROL_PLACEHOLDER = re.compile(rb' _control="([\w-]+)"(?=[^<>]*>)')
_OPENS = re.compile(rb' _opens="[^"]*"')
_ROOT_NAME = re.compile(rb"<[^\s>]+")
# A list with fewer captures than this is saved whole.
_CAPTURES_IN_A_PART = 5


class CaptureLog:
    """The captures that have not been saved yet.

    `save` saves some as one part of a long list. It gets them with the number of responses that belong to them,
    which `count_responses` gave when the last of them was added.
    """

    def __init__(
        self,
        save: Callable[[tuple[Capture, ...], int], Awaitable[None]] | None,
        count_responses: Callable[[], Awaitable[int]],
    ) -> None:
        self._save = save
        self._count_responses = count_responses
        self._response_count = 0
        self._seen: set[int] = set()
        self._detail_count = 0
        # The position and the fields of the last capture that is not a detail.
        self._last: tuple[int, dict[str, str]] | None = None
        self._may_replace_last = True
        self.captures: list[Capture] = []
        self.first: Capture | None = None

    def new_detail_id(self) -> str:
        self._detail_count += 1
        return str(self._detail_count)

    async def add(self, capture: Capture, fields: Mapping[str, str], *, may_start_part: bool) -> bool:
        """Keep a state of the page, unless it has been kept. `fields` come from the enclosing actions' `as`.

        Returns whether the state was new.
        Only the earlier captures are saved as a part, so there is always one left for the visit's result.
        """
        capture = with_fields(capture, fields)
        content = hash((frozenset(content_of(capture).items()), tuple(fields.items())))
        identity = hash((content, *_OPENS.findall(capture.xml)))
        if identity in self._seen:
            return False
        # The same content is not new either if it comes again without its `_opens`.
        self._seen |= {identity, hash((content,))}
        self.first = self.first or capture
        if self._last and self._may_replace_last and self._only_adds_to_last(capture, fields):
            position = self._last[0]
            self.captures[position] = capture
        else:
            if self._save and self._last and may_start_part and self._ends_part(fields):
                await self._save(tuple(self.captures), self._response_count)
                self.captures = []
            self._may_replace_last = True
            position = len(self.captures)
            self.captures.append(capture)
        self._last = (position, dict(fields))
        await self.add_responses_to_last()
        return True

    async def add_responses_to_last(self) -> None:
        """Count all responses so far as those of the last state."""
        self._response_count = await self._count_responses()

    def protect_last(self) -> None:
        """No later state will take the place of the last one, even if it only adds to it."""
        self._may_replace_last = False

    def _ends_part(self, fields: Mapping[str, str]) -> bool:
        """A part has one set of fields, so that they also hold for the records that are read from its responses."""
        assert self._last
        return len(self.captures) >= _CAPTURES_IN_A_PART or fields != self._last[1]

    def _only_adds_to_last(self, capture: Capture, fields: Mapping[str, str]) -> bool:
        assert self._last
        last = self.captures[self._last[0]]
        keeps_links = set(_OPENS.findall(last.xml)) <= set(_OPENS.findall(capture.xml))
        return fields == self._last[1] and keeps_links and not loses_content(last, capture)

    def add_details(self, captures: list[Capture]) -> None:
        """Keep the captures of the dialogs and panels that were opened from the last state."""
        self.captures += captures


def as_detail(capture: Capture, detail_id: str) -> Capture:
    return _with_root_attribute(capture, "_detail", detail_id)


def with_fields(capture: Capture, fields: Mapping[str, str]) -> Capture:
    if not fields:
        return capture
    return _with_root_attribute(capture, "_state", json.dumps(fields, ensure_ascii=False))


def with_opens(capture: Capture, targets: Mapping[str, str]) -> Capture:
    """Replace each control's placeholder with what a click on it opened. `targets` has those by the control's id."""

    def replace(match: re.Match[bytes]) -> bytes:
        target = targets.get(match[1].decode())
        return _attribute("_opens", target) if target else b""

    return Capture(_CONTROL_PLACEHOLDER.sub(replace, capture.xml))


def _with_root_attribute(capture: Capture, name: str, value: str) -> Capture:
    return Capture(_ROOT_NAME.sub(lambda match: match[0] + _attribute(name, value), capture.xml, count=1))


def _attribute(name: str, value: str) -> bytes:
    text = escape(re.sub("[\0-\x1f\ufffe\uffff]", " ", value), {'"': "&quot;"})
    return f' {name}="{text}"'.encode()


def content_of(capture: Capture) -> Counter[str]:
    """Counts the page's lines of text, link targets and image URLs."""
    addresses = (node.get("href") or node.get("src") or "" for node in capture.root.iter("a", "img"))
    return Counter([*lines_of(capture.root), *addresses])


def loses_content(earlier: Capture, later: Capture) -> bool:
    """When a list only grows, its button may go and a count such as "Showing 20" may change. Neither is content."""
    before, after = content_of(earlier), content_of(later)
    removed, added = before - after, after - before
    if removed.total() > _MAX_PAGER_LINES or before.total() - after.total() >= _MAX_PAGER_LINES:
        return True
    lost = Counter(_without_digits(line) for line in removed.elements() if not _is_pager_button(line))
    if after.total() <= before.total():
        return bool(lost)
    gained = Counter(map(_without_digits, added.elements()))
    kept = set(map(_without_digits, before & after))
    for text, count in lost.items():
        # A count is replaced by one other count. If "Order 1" is replaced by "Order 2" and "Order 3", they are rows.
        is_count = gained[text] == count or (gained[text] > 0 and text in kept)
        if not is_count:
            return True
    return False


def _is_pager_button(line: str) -> bool:
    """`line` is a line of text or a link's target."""
    if line in ("", "#"):
        return True
    if len(line.split()) > _MAX_BUTTON_WORDS or len(re.findall("[一-鿿]", line)) > _MAX_BUTTON_CHINESE_CHARACTERS:
        return False
    return bool(_PAGER_WORD.search(line))


def _without_digits(line: str) -> str:
    return re.sub(r"\d+", "", line)
