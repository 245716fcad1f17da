"""Reads a formula as TeX, from the markup of KaTeX, MathJax, MathML and wikis."""

import re
from dataclasses import dataclass

from crawler.tree import Element

_WRAPPER_CLASS = re.compile(r"(?:^|\s)(?:katex|katex-display|mwe-math-element)(?:\s|$)")
_IMAGE_CLASS = re.compile(r"(?:^|\s)(?:mwe-math-fallback-image-\w+|tex|latex|math)(?:\s|$)")
_SOURCE_CLASS = re.compile(r"math|tex\b", re.IGNORECASE)
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|\$\$(.+)\$\$|\$(.+)\$", re.DOTALL)
_TEMPLATES = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_MAX_DEPTH = 60


@dataclass(frozen=True, slots=True)
class Formula:
    """`is_display` says that the formula stands on a line of its own."""

    tex: str
    is_display: bool


def formula_of(element: Element, classes: str) -> Formula | None:
    """Return the formula if this element holds all the forms of one. An empty formula is a copy of another one."""
    tag = element.tag
    if tag == "script":
        kind = element.get("type", "")
        return _formula(element.text or "", "display" in kind) if kind.startswith("math/tex") else None
    if tag == "img":
        return _formula(element.get("alt", ""), False) if _IMAGE_CLASS.search(classes) and element.get("alt") else None
    if classes.startswith("MathJax") and tag != "mjx-container":
        # MathJax 2 keeps the source in a script after the rendered formula and its preview.
        has_source = element.xpath("following-sibling::*[position() < 3][self::script][starts-with(@type, 'math/tex')]")
        return Formula("", False) if has_source else None
    if tag in ("span", "div") and _SOURCE_CLASS.search(classes) and (formula := _undrawn(element)):
        return formula
    if tag not in ("math", "mjx-container") and not _WRAPPER_CLASS.search(classes):
        return None
    math = next(element.iter("math"), None)
    if math is None:
        source = element.xpath("string((.//@data-latex)[1])")
        return _formula(source, element.get("display") == "true") if source else None
    sources = (note.text for note in math.iter("annotation") if "tex" in note.get("encoding", "").lower())
    tex = next(sources, None) or math.get("alttext") or _tex_of(math, 0)
    return _formula(tex, math.get("display") == "block" or "katex-display" in classes)


def _undrawn(element: Element) -> Formula | None:
    """Return the formula if the element still holds its TeX, as it does until a script has drawn it."""
    match = _DELIMITED.fullmatch("".join(element.xpath("text()")).strip())
    if match is None or not match.lastindex or re.search(r"(?<!\\)(?:\$|\\[)\]])", match[match.lastindex]):
        return None
    # The only other thing that such an element may hold is the number of the equation.
    if any(character.isalpha() for text in element.xpath("*//text()") for character in text):
        return None
    return _formula(match[match.lastindex], match.lastindex in (2, 3))


def _formula(tex: str, is_display: bool) -> Formula:
    # A comment would swallow the rest of the formula once its lines are joined.
    tex = " ".join(re.sub(r"(?<!\\)%.*", "", tex).split())
    if styled := re.fullmatch(r"\{\\(?:display|text)style (.*)\}", tex):
        tex = styled[1].strip()
    return Formula(tex, is_display)


def _tex_of(element: Element, depth: int) -> str:
    """Convert presentation MathML. Symbols stay as the Unicode characters that they are."""
    tag = str(element.tag)
    if tag.startswith("annotation") or tag == "mphantom":
        return ""
    if len(element) == 0 or depth > _MAX_DEPTH:
        text = re.sub(r"[{}%#&$_]", r"\\\g<0>", re.sub("[\u2061-\u2064]", "", "".join(element.itertext()).strip()))
        if tag == "mtext":
            return rf"\text{{{text}}}"
        return rf"\mathrm{{{text}}}" if tag == "mi" and len(text) > 1 else text
    parts = [_tex_of(child, depth + 1) for child in element.iterchildren("*")]
    if tag in _TEMPLATES and len(parts) == (3 if tag in ("msubsup", "munderover") else 2):
        return _TEMPLATES[tag].format(*parts)
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mfenced":
        return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
