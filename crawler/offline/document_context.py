"""What the elements of one offline document need from outside it: its assets, links and frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from crawler import tree, urls
from crawler.model import Response
from crawler.offline.assets import EMPTY_URL, Assets
from crawler.offline.stylesheets import StyleSheets
from crawler.rules.loaded_responses import LoadedResponses
from crawler.tree import Element, css_rules

Attributes = dict[str, str]


@dataclass
class DocumentContext:
    """One document, and what its elements need from outside it.

    `link` returns the offline URL for a link, and `link_attributes` any attributes to add to it. `frame` returns the
    HTML of a frame's document. `icons` holds the id prefix of each sprite icon that was copied into the document or a
    shadow root, and `numbers` numbers those.
    `wrapped` holds the elements whose content needs a wrapper, as `nesting` explains. `later_names` are the classes
    and ids that the page gets only when a reader operates a control. `script` is one of ours for the head.
    """

    root: Element
    loaded: LoadedResponses
    assets: Assets
    sheets: StyleSheets
    link: Callable[[str, Element], str]
    link_attributes: Callable[[Attributes], Attributes]
    frame: Callable[[Element], str]
    script: str = ""
    icons: dict[tuple[Element | None, str], str] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)
    wrapped: set[Element] = field(default_factory=set)
    later_names: frozenset[str] = frozenset()

    @property
    def base(self) -> str:
        return self.root.get("_base", "")

    @property
    def is_srcdoc(self) -> bool:
        """Whether this is a frame's document that is written into the `srcdoc` attribute of its frame."""
        holder = self.root.getparent()
        return self.assets.inline and holder is not None and holder.tag != "frame"

    def resolve(self, reference: str) -> str | None:
        return urls.resolve(reference.strip(), self.base, self.root.get("_charset", "utf-8"))

    def css(self, text: str) -> str:
        return self.sheets.text(text, self.base, self.loaded)

    def sheet_url(self, sheet: Response, user: Element, base: str | None) -> str:
        """Return the offline URL of a style sheet, for the `link` element, shadow root or document that uses it."""
        shadow_root = user if user.tag == tree.SHADOW else next(user.iterancestors(tree.SHADOW), None)
        if self.assets.inline and shadow_root is not None:
            sheet = self.sheets.only_rules_for(css_rules.names_in(shadow_root) | self.later_names, sheet)
        return self.sheets.file(sheet, self.loaded, base)

    def image_url(self, reference: str) -> str:
        """Return the offline URL of an image."""
        if reference.startswith("data:"):
            return self.assets.shrink(reference)
        url = self.resolve(reference) or ""
        response = self.loaded.get(url)
        if response is None:
            return EMPTY_URL
        return self.assets.media(response) + "".join(url.partition("#")[1:])
