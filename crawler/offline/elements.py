"""What each kind of element becomes in an offline page."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from crawler import tree, urls
from crawler.offline import sprites
from crawler.offline.assets import NOTHING, Assets, Loaded
from crawler.offline.stylesheets import Sheets
from crawler.tree import Element

XLINK = tree.xml_name("xlink:href")
Attributes = dict[str, str]


@dataclass
class Shape:
    """How to write one element. Without `text`, its own children are written."""

    tag: str
    attributes: Attributes
    text: str | None = None
    after: Element | None = None


@dataclass
class Surroundings:
    """One document, and what its elements need from outside it."""

    root: Element
    loaded: Loaded
    assets: Assets
    sheets: Sheets
    link: Callable[[str, Element], str]
    frame: Callable[[Element], str]
    icons: dict[tuple[Element | None, str], str] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=count)

    @property
    def base(self) -> str:
        return self.root.get("_base", "")

    def resolve(self, reference: str) -> str | None:
        return urls.resolve(reference.strip(), self.base, self.root.get("_charset", "utf-8"))

    def css(self, text: str) -> str:
        return self.sheets.text(text, self.base, self.loaded)

    def picture(self, reference: str) -> str:
        if reference.startswith("data:"):
            return self.assets.shrink(reference)
        url = self.resolve(reference) or ""
        response = self.loaded.get(url)
        return self.assets.media(response) + "".join(url.partition("#")[1:]) if response else NOTHING


def shape_of(element: Element, tag: str, attributes: Attributes, around: Surroundings) -> Shape | None:
    """`attributes` holds the element's harmless ones. None leaves it out."""
    return SPECIAL[tag](element, Shape(tag, attributes), around)


def _inert(element: Element, shape: Shape, around: Surroundings) -> Shape | None:
    """An empty template shows nothing, and keeps `:nth-child` and `+` counting as they did."""
    return None if next(element.iterancestors()).tag == "head" else Shape("template", {}, "")


def _link(element: Element, shape: Shape, around: Surroundings) -> Shape:
    if (reference := element.get("href", element.get(XLINK))) is not None:
        shape.attributes["href"] = around.link(reference, element)
        shape.attributes.pop("download", None)
    return shape


def _image(element: Element, shape: Shape, around: Surroundings) -> Shape:
    if reference := element.get("_src") or element.get("src"):
        shape.attributes["src"] = local = around.picture(reference)
        response = around.loaded.get(around.resolve(reference)) if local != reference else None
        if local == NOTHING and element.get("_broken") is None:
            shape.attributes["data-missing"] = around.resolve(reference) or ""
        elif response and (drawn := element.get("_width")):
            pixels = _pixel_width(response.body or b"")
            if pixels and str(pixels) != drawn:
                shape.attributes |= {"srcset": f"{local} {pixels}w", "sizes": f"{drawn}px"}
    return shape


@lru_cache(maxsize=16)
def _pixel_width(body: bytes) -> int | None:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(body)).width
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _input(element: Element, shape: Shape, around: Surroundings) -> Shape:
    return _image(element, shape, around) if element.get("type", "").lower() == "image" else shape


def _svg_image(element: Element, shape: Shape, around: Surroundings) -> Shape:
    reference = element.get("href") or element.get(XLINK) or "#"
    shape.attributes["href"] = reference if reference.startswith("#") else around.picture(reference)
    return shape


def _use(element: Element, shape: Shape, around: Surroundings) -> Shape:
    reference = (element.get("href") or element.get(XLINK) or "#").strip()
    address, _, name = reference.partition("#")
    shape.attributes["href"] = f"#{name}"
    if address and (sprite := around.loaded.get(around.resolve(address))) and sprite.body:
        mark = (next(element.iterancestors(tree.SHADOW), None), f"{sprite.digest}#{name}")
        if (prefix := around.icons.get(mark)) is None:
            prefix = f"sprite-{next(around.numbers)}-"
            shape.after = sprites.icon(sprite.body, name, prefix)
            # A gradient or clip path does not work from inside a hidden svg, so each use gets its own.
            if shape.after is None or b"url(#" not in tree.serialise(shape.after):
                around.icons[mark] = prefix
        shape.attributes["href"] = f"#{prefix}{name}"
    return shape


def _canvas(element: Element, shape: Shape, around: Surroundings) -> Shape:
    """Without scripts, a canvas shows nothing at all."""
    picture = element.get("_image")
    return Shape("img", shape.attributes | {"src": around.picture(picture), "alt": ""}, "") if picture else shape


def _style(element: Element, shape: Shape, around: Surroundings) -> Shape | None:
    if element.get("_disabled") is not None:
        return _inert(element, shape, around)
    return Shape("style", shape.attributes, safe_css(around.css(element.get("_css") or "".join(element.itertext()))))


def safe_css(css: str) -> str:
    """Inside SVG a style is parsed as markup, so no tag may start in it. Range queries keep their `<`."""
    return re.sub(r"<(?=[/!?a-zA-Z])(?!width|height|inline-size|block-size|aspect-ratio)", r"\\3c ", css)


def _resource_link(element: Element, shape: Shape, around: Surroundings) -> Shape | None:
    relations, reference = element.get("rel", "").lower().split(), element.get("_href") or element.get("href", "")
    if "stylesheet" not in relations or element.get("_disabled") is not None or "disabled" in shape.attributes:
        return _inert(element, shape, around)
    url = around.resolve(reference) or ""
    response = around.loaded.get(url)
    if edited := element.get("_css"):
        # The original still holds the shorthands that the browser could not spell.
        original = response.css if response and ": ;" in edited else ""
        css = around.sheets.text(f"{original}\n{edited}", url if response else around.base, around.loaded)
        return Shape("style", shape.attributes, safe_css(css))
    shape.attributes["rel"] = "alternate stylesheet" if "alternate" in relations else "stylesheet"
    if response:
        shape.attributes["href"] = around.sheets.file(
            response, around.loaded, around.base if url.startswith("blob:") else None
        )
    else:
        shape.attributes |= {"href": url} if url.startswith("data:") else {"data-missing": url}
    return shape


def _meta(element: Element, shape: Shape, around: Surroundings) -> Shape | None:
    return _inert(element, shape, around) if {"http-equiv", "charset"} & set(shape.attributes) else shape


def _frame(element: Element, shape: Shape, around: Surroundings) -> Shape:
    document = next((child for child in element if isinstance(child.tag, str) and tree.is_document(child)), None)
    reference = element.get("src") or element.get("data")
    if document is None and shape.tag in ("object", "embed"):
        response = around.loaded.get(around.resolve(reference)) if reference else None
        if response and response.media_type.startswith("image/"):
            return Shape("img", shape.attributes | {"src": around.assets.media(response)}, "")
        return Shape("object", shape.attributes)
    if shape.tag in ("object", "embed"):
        shape = Shape("iframe", shape.attributes | {"frameborder": "0"})
    if document is not None and around.assets.inline and shape.tag == "iframe":
        shape.attributes["srcdoc"] = around.frame(document)
    elif document is not None:
        shape.attributes["src"] = around.assets.put(around.frame(document).encode(), "text/html")
    elif reference and (local := around.link(reference, element)).startswith("../"):
        shape.attributes["src"] = local
    return Shape(shape.tag, shape.attributes, "")


def _video(element: Element, shape: Shape, around: Surroundings) -> Shape:
    if poster := element.get("poster"):
        shape.attributes["poster"] = around.picture(poster)
    return shape


def _form(element: Element, shape: Shape, around: Surroundings) -> Shape:
    return Shape("div", shape.attributes) if next(element.iterancestors("form"), None) is not None else shape


def _renamed(tag: str) -> Callable[[Element, Shape, Surroundings], Shape]:
    return lambda element, shape, around: Shape(tag, shape.attributes)


SPECIAL: dict[str, Callable[[Element, Shape, Surroundings], Shape | None]] = {
    **dict.fromkeys(("script", "noscript", "noframes", "noembed", "template", "portal", "fencedframe"), _inert),
    **dict.fromkeys(("a", "area"), _link),
    **dict.fromkeys(("iframe", "frame", "object", "embed"), _frame),
    **dict.fromkeys(("image", "feimage"), _svg_image),
    **dict.fromkeys(("xmp", "plaintext", "listing"), _renamed("pre")),
    "img": _image,
    "input": _input,
    "use": _use,
    "canvas": _canvas,
    "style": _style,
    "link": _resource_link,
    "meta": _meta,
    "video": _video,
    "form": _form,
}
