"""The text of one page or file, as it is searched and exported."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from crawler import urls
from crawler.model import Capture
from crawler.text.blocks import Block, layout_of
from crawler.text.content import content_of, plain_text
from crawler.text.markdown import markdown_of
from crawler.text.metadata import metadata_of
from crawler.text.site_boilerplate import Mark, key_of, marks_of
from crawler.tree.inner_text import HEADING_TAGS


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


@dataclass(frozen=True)
class ExtractedText:
    """A page's text, and what is needed to compare it with the other pages of its site.

    `keys` identify all its blocks, and `marks` describe its main text. `quoted` are the URLs that its headings link to.
    """

    page_text: PageText
    keys: list[int] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)


def page_text_of(captures: Sequence[Capture]) -> PageText:
    return extraction_of(captures).page_text


def extraction_of(captures: Sequence[Capture], boilerplate: frozenset[int] = frozenset()) -> ExtractedText:
    """Extract the text of a page. Each later capture adds only what the earlier ones did not show."""
    root, layouts = captures[0].root, [layout_of(capture.root) for capture in captures]
    contents = [
        content_of(capture.root, layout, boilerplate) for capture, layout in zip(captures, layouts, strict=True)
    ]
    heading, blocks = contents[0].heading, layouts[0].blocks
    main = _without_repeats([content.main for content in contents])
    with_heading = main if heading is None or heading in main else [heading, *main]
    page_text = PageText(
        "html",
        root.get("_title") or (heading.text if heading else ""),
        plain_text(main),
        markdown_of(with_heading),
        plain_text(_without_repeats([content.other_text for content in contents])),
        **asdict(metadata_of(root, layouts[0])),
    )
    quoted = {style.href for block in blocks if block.box.tag in HEADING_TAGS for _, style in block.runs if style.href}
    return ExtractedText(page_text, sorted({key_of(block) for block in blocks}), marks_of(main), sorted(quoted))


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
