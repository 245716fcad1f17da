"""The text of one page or file, as it is searched and exported."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from crawler import urls
from crawler.model import Capture
from crawler.text.blocks import Block
from crawler.text.content import content_of, plain_text
from crawler.text.markdown import markdown_of
from crawler.text.metadata import metadata_of


@dataclass(frozen=True)
class PageText:
    """The text of a page or a file.

    `kind` is `html` or the file's format. `text` and `markdown` hold the main content. `other_text` holds the other
    text, which is searched too. If `error` is set, there is no text.
    """

    kind: str
    title: str = ""
    text: str = ""
    markdown: str = ""
    other_text: str = ""
    error: str | None = None
    headline: str | None = None
    author: str | None = None
    published: str | None = None
    language: str | None = None

    def title_or_file_name(self, url: str) -> str:
        """Return the title. For a file that has none, return the file name from its URL."""
        if self.title or self.kind == "html":
            return self.title
        return urls.readable(url.rpartition("/")[2])


def page_text_of(captures: Sequence[Capture]) -> PageText:
    """Return the text of a page. Each later capture adds only what the earlier ones did not show."""
    contents = [content_of(capture.root) for capture in captures]
    heading, title = contents[0].heading, captures[0].root.get("_title", "")
    main = _without_repeats([content.main for content in contents])
    with_heading = main if heading is None or heading in main else [heading, *main]
    rest = plain_text(_without_repeats([content.other_text for content in contents]))
    title = title or (heading.text if heading else "")
    metadata = asdict(metadata_of(captures[0].root))
    return PageText("html", title, plain_text(main), markdown_of(with_heading), rest, **metadata)


def _without_repeats(captures: list[list[Block]]) -> list[Block]:
    """Join the blocks of several captures, and leave out those that an earlier capture had."""
    blocks: list[Block] = []
    seen: set[tuple[str, str]] = set()
    for capture in captures:
        # A block counts as repeated only if one of its neighbours is the same too, because two rows of a list may have
        # the same price.
        texts = ["", *(block.text for block in capture), ""]
        contexts = [((texts[n], texts[n + 1]), (texts[n + 1], texts[n + 2])) for n in range(len(capture))]
        blocks += [block for block, pair in zip(capture, contexts, strict=True) if seen.isdisjoint(pair)]
        seen.update(context for pair in contexts for context in pair)
    return blocks
