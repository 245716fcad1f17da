"""Reads the `srcset` and `sizes` attributes of responsive images, and says which file a screen would load."""

import re
from dataclasses import dataclass

# As in the HTML standard, a URL may hold commas, but a comma at its end starts the next candidate.
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|\s+([^,]*)|$)")
_DESCRIPTOR = re.compile(r"(\d+\.?\d*|\.\d+)([wx])")
_WIDTH_CONDITION = re.compile(r"\(\s*(min|max)-width\s*:\s*(\d+\.?\d*)(px|r?em)\s*\)")
_LENGTH = re.compile(r"(?:^|\s)(\d+\.?\d*)(px|r?em|vw)\s*$")
_PIXELS_PER_EM = 16


@dataclass(frozen=True)
class Candidate:
    """One file of a `srcset`. `unit` is `w` if `value` is its width in pixels, and `x` if it is a pixel density."""

    address: str
    value: float
    unit: str

    @property
    def descriptor(self) -> str:
        return f"{self.value:g}{self.unit}"


@dataclass(frozen=True)
class Screen:
    """`width` is in CSS pixels."""

    width: int
    density: float


def candidates_of(srcset: str) -> list[Candidate]:
    candidates = []
    for match in _CANDIDATE.finditer(srcset):
        if descriptor := _DESCRIPTOR.match((match[2] or "").strip() or "1x"):
            candidates.append(Candidate(match[1], float(descriptor[1]), descriptor[2]))
    return candidates


def choices_on(screen: Screen, candidates: list[Candidate], sizes: str) -> list[Candidate]:
    """Return the smallest file that is sharp on this screen, and the one below it if a browser may find that enough."""
    slot = max(_slot_width(sizes.lower(), screen.width), 1)

    def density(candidate: Candidate) -> float:
        return candidate.value / slot if candidate.unit == "w" else candidate.value

    ordered = sorted(candidates, key=density)
    for position, candidate in enumerate(ordered):
        if density(candidate) >= screen.density:
            below = ordered[max(position - 1, 0)]
            # Chromium compares the screen's density with the geometric mean of the two.
            is_below_enough = density(below) * density(candidate) > screen.density**2
            return [below, candidate] if is_below_enough and below is not candidate else [candidate]
    return ordered[-1:]


def _slot_width(sizes: str, screen_width: int) -> float:
    """Return the width that `sizes` gives the image. A length that needs computing counts as the screen's width."""
    units = {"px": 1, "em": _PIXELS_PER_EM, "rem": _PIXELS_PER_EM, "vw": screen_width / 100}
    for entry in sizes.split(","):
        limits = [(kind, float(number) * units[unit]) for kind, number, unit in _WIDTH_CONDITION.findall(entry)]
        applies = all(screen_width >= limit if kind == "min" else screen_width <= limit for kind, limit in limits)
        if applies and entry.strip() != "auto":
            length = _LENGTH.search(entry)
            return float(length[1]) * units[length[2]] if length else screen_width
    return screen_width
