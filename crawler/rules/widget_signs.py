"""Notices tabs, menus, dialogs and carousels that need `snapshot.interactive` to work in the offline copy."""

from crawler.config import Config
from crawler.config.actions import with_nested
from crawler.model import Capture, Fetched

# Looking for these in the capture's bytes costs almost nothing, so every page is counted.
_SIGNS = (
    b' role="tab"',
    b' aria-expanded="',
    b' aria-haspopup="',
    b' data-toggle="',
    b' data-bs-toggle="',
    b' aria-roledescription="carousel"',
    b"swiper-slide-active",
    b"slick-current",
)


def has_widgets(capture: Capture) -> bool:
    return any(sign in capture.xml for sign in _SIGNS)


class WidgetCounter:
    def __init__(self, config: Config) -> None:
        self._is_wanted = not config.snapshot.interactive and config.snapshot.assets and config.render != "http"
        self._config = config
        self._count = 0

    def examine(self, fetched: Fetched) -> None:
        if self._is_wanted and fetched.captures and has_widgets(fetched.captures[-1]):
            self._count += not self._ends_in_loop(fetched.final_url)

    def _ends_in_loop(self, url: str) -> bool:
        """A last action that goes through tabs, rows or values makes the captures itself, and records no widgets."""
        actions = [*self._config.actions, *(step for rule in self._config.rules_for(url) for step in rule.actions)]
        return any(step.click_each or step.values for step in with_nested(actions[-1:]))

    def notices(self) -> list[str]:
        if not self._count:
            return []
        pages = "1 page has" if self._count == 1 else f"{self._count:,} pages have"
        return [
            f"{pages} tabs, menus or carousels that do nothing offline. "
            "To make them work, set snapshot.interactive: true."
        ]
