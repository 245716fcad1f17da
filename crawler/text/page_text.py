"""What one page or file says."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawler import urls
from crawler.model import Capture
from crawler.text.blocks import Block
from crawler.text.content import content_of, plain_text
from crawler.text.markdown import markdown_of


@dataclass(frozen=True)
class Passage:
    """`rest` is searched, though it is not main content. With an `error`, there is no text."""

    kind: str
    title: str = ""
    text: str = ""
    markdown: str = ""
    rest: str = ""
    error: str | None = None

    def title_at(self, url: str) -> str:
        """A file with no title of its own goes by its name."""
        return self.title or ("" if self.kind == "html" else urls.readable(url.rpartition("/")[2]))


def passage_of(captures: Sequence[Capture]) -> Passage:
    """A later capture adds what the earlier ones did not show."""
    contents = [content_of(capture.root) for capture in captures]
    heading, title = contents[0].heading, captures[0].root.get("_title", "")
    main = _each_once([content.main for content in contents])
    headed = main if heading is None or heading in main else [heading, *main]
    rest = plain_text(_each_once([content.rest for content in contents]))
    return Passage("html", title or (heading.text if heading else ""), plain_text(main), markdown_of(headed), rest)


def _each_once(captures: list[list[Block]]) -> list[Block]:
    blocks: list[Block] = []
    seen: set[tuple[str, str]] = set()
    for capture in captures:
        # Told apart by a neighbour too, since two rows of a list may well have the same price.
        texts = ["", *(block.text for block in capture), ""]
        marks = [((texts[n], texts[n + 1]), (texts[n + 1], texts[n + 2])) for n in range(len(capture))]
        blocks += [block for block, pair in zip(capture, marks, strict=True) if seen.isdisjoint(pair)]
        seen.update(mark for pair in marks for mark in pair)
    return blocks
