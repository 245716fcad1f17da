"""Reading a page as it was served: its tree, the assets that it names, and where it refreshes to."""

from collections.abc import Iterator

from crawler import tree, urls
from crawler.errors import FetchError, over_limit
from crawler.fetch import redirects
from crawler.mime.charsets import XHTML, decode_body
from crawler.model import Capture, Response
from crawler.rules.element_links import refresh_target
from crawler.tree import css_references, parsing, selectors, xhtml

_STYLES_WITH_URLS = "//@style[contains(., 'url(')]"
# These come before `src`. The last is `xlink:href`, as the tree spells it.
_IMAGE_ATTRIBUTES = ("_src", "poster", "background", "href", "xlinkU00003Ahref")


def parse_document(response: Response, url: str, max_depth: int) -> Capture:
    charset, html = decode_body(response.headers, response.body or b"")
    try:
        if response.media_type == XHTML and (xml := xhtml.to_xml(html, url, charset, urls.resolve, max_depth)):
            return Capture(xml)
        # A browser shows malformed XHTML only up to the mistake. The HTML parser keeps the rest too.
        return Capture(parsing.to_xml(html, url, charset, urls.resolve, max_depth))
    except parsing.TooDeep:
        raise FetchError(over_limit("the page's DOM", "dom_depth", max_depth)) from None


def refresh_url(root: tree.Element, response: Response) -> str | None:
    """Return the URL of another page that a Refresh header or meta tag redirects to, if there is one."""
    contents = [response.headers.get("refresh", "")]
    for meta in root.iter("meta"):
        is_in_noscript = next(meta.iterancestors("noscript"), None) is not None
        if meta.get("http-equiv", "").lower() == "refresh" and not is_in_noscript:
            contents.append(meta.get("content", ""))
    for content in contents:
        if redirects.follows_refresh(content) and (reference := refresh_target(content)):
            url = urls.resolve(reference, root.get("_base"))
            if url and urls.is_web(url) and urls.without_fragment(url) != response.url:
                return url
    return None


def choose_image_sources(root: tree.Element) -> bool:
    """Set `_src` to the file that a browser would show, where `src` is missing or is a lazy loader's placeholder.

    Returns whether the tree was changed.
    """
    changed = False
    for image in root.iter("img"):
        source = lazy_source(image)
        if not source and not image.get("src"):
            source = "".join(image.get("srcset", "").split()[:1]).rstrip(",")
        if source:
            image.set("_src", source)
            changed = True
    return changed


def lazy_source(image: tree.Element) -> str | None:
    """Return the address that a lazy loader would put into the image's `src`."""
    return image.get("data-src") or image.get("data-original") or image.get("data-lazy-src")


def script_references(root: tree.Element) -> Iterator[tuple[str, str]]:
    """Yield the address and resource type of each script that a document names, and of the data that it preloads."""
    for element in root.iter("script", "link"):
        relations = element.get("rel", "").lower().split()
        preloaded = element.get("as") if "preload" in relations else None
        if element.tag == "script" and element.get("nomodule") is None:
            yield element.get("src", "#"), "Script"
        elif "modulepreload" in relations or preloaded in ("script", "fetch"):
            yield element.get("href", "#"), "Fetch" if preloaded == "fetch" else "Script"


def asset_references(root: tree.Element) -> Iterator[tuple[str, str]]:
    """Yield the address, as written, and the resource type of each stylesheet and image that a document names."""
    for element in root.iter("link", "img", "input", "video", "image", "use", "body"):
        if element.tag == "link":
            if "stylesheet" in element.get("rel", "").lower():
                yield element.get("href", "#"), "Stylesheet"
        elif reference := _image_reference(element):
            yield reference, "Image"
    for css in (*selectors.xpath(_STYLES_WITH_URLS)(root), *(style.text or "" for style in root.iter("style"))):
        yield from css_asset_references(css)


def css_asset_references(css: str) -> Iterator[tuple[str, str]]:
    """Do the same for CSS. Images and fonts have the type `Other`, because CSS does not say whether they are used."""
    for piece in css_references.split_at_urls(css):
        if isinstance(piece, css_references.Reference):
            yield piece.address, "Stylesheet" if piece.is_sheet else "Other"


def _image_reference(element: tree.Element) -> str | None:
    for name in _IMAGE_ATTRIBUTES:
        if reference := element.get(name):
            return reference
    # The `src` of a video is not an image.
    return None if element.tag == "video" else element.get("src")
