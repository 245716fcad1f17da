"""An application that a tab has loaded, and that can show another of its routes without loading again."""

from dataclasses import dataclass, replace
from html import escape

from crawler import tree, urls
from crawler.fetch.browser.tab import STATIC
from crawler.model import Fetched, Response

_MOST_ASSETS = 1000


class NoApplication(Exception):
    """The tab holds no page that could change to this route."""


@dataclass
class Application:
    """`assets` are all that it has loaded: the browser asks for none of them again, though a route may show them."""

    url: str
    document: Response
    assets: dict[str, Response]
    pictures: set[str]
    text: str = ""

    @classmethod
    def of(cls, fetched: Fetched) -> "Application":
        application = cls(fetched.final_url, fetched.document, {}, set())
        application._learn(fetched)
        return application

    def can_show(self, url: str) -> bool:
        return urls.origin(url) == urls.origin(self.url) and url != self.url and len(self.assets) < _MOST_ASSETS

    def _learn(self, fetched: Fetched) -> None:
        loaded = {one.url: one for one in fetched.responses if one.kind in STATIC and urls.is_web(one.url)}
        self.assets |= loaded
        self.pictures |= {url for url, one in loaded.items() if one.kind == "Image" and _is_named(url, fetched)}
        self.url, self.text = fetched.final_url, tree.text_of(fetched.captures[-1].root)

    def completed(self, fetched: Fetched) -> Fetched:
        """The route's page with the assets that it shows. Raises NoApplication if the route changed nothing."""
        before, own = self.text, {one.url for one in fetched.responses}
        self._learn(fetched)
        if self.text == before or fetched.redirects:
            raise NoApplication
        shown = {image.get("_src") for capture in fetched.captures for image in capture.root.iter("img")}
        inherited = [
            one for url, one in self.assets.items() if url not in own and (url not in self.pictures or url in shown)
        ]
        return replace(fetched, responses=(*inherited, *fetched.responses), via="route")


def _is_named(url: str, fetched: Fetched) -> bool:
    """Whether an `img` shows it. Any other image is a style sheet's, and may be on every route."""
    return any(f'_src="{escape(url, quote=False)}"'.encode() in capture.xml for capture in fetched.captures)
