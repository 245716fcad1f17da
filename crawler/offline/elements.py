"""Rewrites the elements that load, run or link to something, so that they work in an offline page."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from crawler import tree
from crawler.model import Response
from crawler.offline import sprites
from crawler.offline.assets import EMPTY_URL
from crawler.offline.document_context import Attributes, DocumentContext
from crawler.tree import Element, srcset

XLINK = tree.xml_name("xlink:href")


@dataclass
class Output:
    """What to write for one element.

    `text` replaces the element's content. If it is None, the element's own children are written. `after` is an extra
    element to write after this one.
    """

    tag: str
    attributes: Attributes
    text: str | None = None
    after: Element | None = None


def output_for(element: Element, tag: str, attributes: Attributes, context: DocumentContext) -> Output | None:
    """Return what to write for an element, or None to leave it out. `attributes` holds its harmless attributes."""
    return REWRITERS[tag](element, Output(tag, attributes), context)


def _omit(element: Element, output: Output, context: DocumentContext) -> Output | None:
    """Replace the element by an empty template, which shows nothing but still counts for `:nth-child` and `+`."""
    if next(element.iterancestors("head"), None) is not None:
        return None
    return Output("template", {}, "")


def _link(element: Element, output: Output, context: DocumentContext) -> Output:
    href = element.get("href")
    label = next(element.iterancestors("label"), None) if href and href[0] == "#" else None
    if label is not None and href == f"#{label.get('for')}":
        # The link would take the click from its label, and only the site's script would then check the input.
        output.attributes.pop("href", None)
    elif (reference := element.get(XLINK) if href is None else href) is not None:
        output.attributes["href"] = context.link(reference, element)
        output.attributes.pop("download", None)
        output.attributes |= context.link_attributes(output.attributes)
        if output.attributes["href"].startswith("#") and context.is_srcdoc:
            # Such a document takes its base URL from the page, so a bare anchor would load the page into the frame.
            output.attributes["href"] = f"about:srcdoc{output.attributes['href']}"
    return output


def _image(element: Element, output: Output, context: DocumentContext) -> Output:
    if reference := element.get("_src") or element.get("src"):
        output.attributes["src"] = local = context.image_url(reference)
        response = context.loaded.get(context.resolve(reference)) if local != reference else None
        if local == EMPTY_URL and element.get("_broken") is None:
            output.attributes["data-missing"] = context.resolve(reference) or ""
        elif response and (choices := _saved_srcset(element, context, shown=response)):
            output.attributes |= choices
        elif response and (shown_width := element.get("_width")):
            pixels = _pixel_width(response.body or b"")
            if pixels and str(pixels) != shown_width:
                # The image was shown at another pixel density. These attributes give it the same size again.
                output.attributes |= {"srcset": f"{local} {pixels}w", "sizes": f"{shown_width}px"}
    return output


def _picture_source(element: Element, output: Output, context: DocumentContext) -> Output:
    output.attributes |= _saved_srcset(element, context)
    return output


def _saved_srcset(element: Element, context: DocumentContext, shown: Response | None = None) -> Attributes:
    """Return `srcset` and `sizes` with the files that were saved, or nothing if those leave the browser no choice.

    A single file holds only the image that was shown. So does an image with `sizes=auto`, which needs lazy loading.
    """
    sizes = element.get("sizes", "")
    if context.assets.inline or "auto" in sizes or not element.get("srcset"):
        return {}
    candidates = srcset.candidates_of(element.get("srcset", ""))
    if element.get("src") and all(found.unit == "x" and found.value != 1 for found in candidates):
        candidates.append(srcset.Candidate(element.get("src", ""), 1, "x"))
    saved = {found: file for found in candidates if (file := context.loaded.get(context.resolve(found.address)))}
    if not saved or (shown and (len(saved) == 1 or shown not in saved.values())):
        return {}
    choices = ", ".join(f"{context.assets.media(file)} {found.descriptor}" for found, file in saved.items())
    return {"srcset": choices, "sizes": sizes} if sizes else {"srcset": choices}


@lru_cache(maxsize=16)
def _pixel_width(body: bytes) -> int | None:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(body)).width
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _input(element: Element, output: Output, context: DocumentContext) -> Output:
    return _image(element, output, context) if element.get("type", "").lower() == "image" else output


def _svg_image(element: Element, output: Output, context: DocumentContext) -> Output:
    reference = element.get("href") or element.get(XLINK) or "#"
    output.attributes["href"] = reference if reference.startswith("#") else context.image_url(reference)
    return output


def _use(element: Element, output: Output, context: DocumentContext) -> Output:
    reference = (element.get("href") or element.get(XLINK) or "#").strip()
    address, _, name = reference.partition("#")
    output.attributes["href"] = f"#{name}"
    sprite = context.loaded.get(context.resolve(address)) if address else None
    if sprite and sprite.body:
        icon_key = (next(element.iterancestors(tree.SHADOW), None), f"{sprite.digest}#{name}")
        if (prefix := context.icons.get(icon_key)) is None:
            prefix = f"sprite-{next(context.numbers)}-"
            output.after = sprites.icon(sprite.body, name, prefix)
            # A gradient or a clip path does not work from inside a hidden svg, so an icon that has one is copied for
            # each use.
            if output.after is None or b"url(#" not in tree.serialise(output.after):
                context.icons[icon_key] = prefix
        output.attributes["href"] = f"#{prefix}{name}"
    return output


def _canvas(element: Element, output: Output, context: DocumentContext) -> Output:
    """Replace a canvas by its captured image, because without scripts a canvas shows nothing."""
    captured = element.get("_image")
    if not captured:
        return output
    return Output("img", output.attributes | {"src": context.image_url(captured), "alt": ""}, "")


def _style(element: Element, output: Output, context: DocumentContext) -> Output | None:
    if element.get("_disabled") is not None:
        return _omit(element, output, context)
    return Output("style", output.attributes, safe_css(context.css(element.get("_css") or "".join(element.itertext()))))


def safe_css(css: str) -> str:
    """Escape each `<` that could start a tag, because a style inside SVG is parsed as markup.

    The `<` in a range query, such as `(400px<width)`, is kept.
    """
    return re.sub(r"<(?=[/!?a-zA-Z])(?!width|height|inline-size|block-size|aspect-ratio)", r"\\3c ", css)


def _resource_link(element: Element, output: Output, context: DocumentContext) -> Output | None:
    relations, reference = element.get("rel", "").lower().split(), element.get("_href") or element.get("href", "")
    if "stylesheet" not in relations or element.get("_disabled") is not None or "disabled" in output.attributes:
        return _omit(element, output, context)
    url = context.resolve(reference) or ""
    response = context.loaded.get(url)
    if edited := element.get("_css"):
        # The browser writes some shorthand properties as empty values. The original sheet still has them, so it goes
        # first.
        original = response.css if response and ": ;" in edited else ""
        css = context.sheets.text(f"{original}\n{edited}", url if response else context.base, context.loaded)
        return Output("style", output.attributes, safe_css(css))
    output.attributes["rel"] = "alternate stylesheet" if "alternate" in relations else "stylesheet"
    if response:
        output.attributes["href"] = context.sheet_url(
            response, element, context.base if url.startswith("blob:") else None
        )
    elif url.startswith("data:"):
        output.attributes["href"] = url
    else:
        output.attributes["data-missing"] = url
    return output


def _meta(element: Element, output: Output, context: DocumentContext) -> Output | None:
    return _omit(element, output, context) if {"http-equiv", "charset"} & set(output.attributes) else output


def _frame(element: Element, output: Output, context: DocumentContext) -> Output:
    document = next((child for child in element if isinstance(child.tag, str) and tree.is_document(child)), None)
    reference = element.get("src") or element.get("data")
    if document is None and output.tag in ("object", "embed"):
        response = context.loaded.get(context.resolve(reference)) if reference else None
        if response and response.media_type.startswith("image/"):
            return Output("img", output.attributes | {"src": context.assets.media(response)}, "")
        return Output("object", output.attributes)
    if output.tag in ("object", "embed"):
        output = Output("iframe", output.attributes | {"frameborder": "0"})
    if document is not None and context.assets.inline and output.tag == "iframe":
        output.attributes["srcdoc"] = context.frame(document)
    elif document is not None:
        output.attributes["src"] = context.assets.put(context.frame(document).encode(), "text/html")
    elif reference and (local := context.link(reference, element)).startswith("../"):
        output.attributes["src"] = local
    return Output(output.tag, output.attributes, "")


def _media(element: Element, output: Output, context: DocumentContext) -> Output:
    """Give a video or audio element its saved file. Without one, it keeps a still frame and the file's address."""
    attributes = output.attributes
    if poster := element.get("_image") or element.get("poster"):
        attributes["poster"] = context.image_url(poster)
    reference = tree.media_source(element)
    if reference is None:
        return output
    url = context.resolve(reference) or ""
    response = context.loaded.get(url)
    local = context.assets.playable(response) if response else None
    if reference.startswith(("data:audio/", "data:video/")):
        local = reference
    if local is None:
        attributes["data-missing"] = url
        attributes["title"] = f"Not in the archive: {url}"
        return output
    attributes["src"] = local + "".join(url.partition("#")[1:])
    if element.get("_background") is not None:
        attributes |= {"autoplay": "", "muted": ""}
        return output
    # Opening a snapshot makes no sound. The page's own buttons need its scripts, so the browser's are shown.
    attributes.pop("autoplay", None)
    attributes["controls"] = ""
    if levels := element.get("_player"):
        attributes["data-snapshot-player"] = levels
    return output


def _form(element: Element, output: Output, context: DocumentContext) -> Output:
    """Turn a form inside another form into a `div`, because the parser would drop its tag."""
    if next(element.iterancestors("form"), None) is not None:
        return Output("div", output.attributes)
    return output


def _renamed(tag: str) -> Callable[[Element, Output, DocumentContext], Output]:
    return lambda element, output, context: Output(tag, output.attributes)


REWRITERS: dict[str, Callable[[Element, Output, DocumentContext], Output | None]] = {
    **dict.fromkeys(("script", "noscript", "noframes", "noembed", "template", "portal", "fencedframe"), _omit),
    **dict.fromkeys(("a", "area"), _link),
    **dict.fromkeys(("iframe", "frame", "object", "embed"), _frame),
    **dict.fromkeys(("video", "audio"), _media),
    **dict.fromkeys(("image", "feimage"), _svg_image),
    **dict.fromkeys(("xmp", "plaintext", "listing"), _renamed("pre")),
    "img": _image,
    "input": _input,
    "use": _use,
    "canvas": _canvas,
    "style": _style,
    "link": _resource_link,
    "meta": _meta,
    "source": _picture_source,
    "form": _form,
}
