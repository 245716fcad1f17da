"""Steps that prepare a page, or sign in."""

from typing import Any, Self

from pydantic import model_validator

from crawler.config.values import Css, Duration, Positive, Section

VERBS = ("click", "click_until_gone", "fill", "press", "select", "scroll", "evaluate", "remove", "wait_for", "wait")


class Action(Section):
    """One step: a verb, with its options."""

    click: Css | None = None
    """Click the first visible match."""
    click_until_gone: Css | None = None
    """Click a "more" or "next" button until it is gone, is disabled or changes nothing."""
    fill: Css | None = None
    """Type `value` into this field."""
    press: str | None = None
    """Press this key, such as `Enter`, in the field `within` or wherever the focus is."""
    select: Css | None = None
    """Choose the option with the value or label `value`."""
    scroll: Css | None = None
    """Scroll this element, or `body`, to its end, keeping rows that leave the page on the way."""
    evaluate: str | None = None
    """Run this JavaScript in the page."""
    remove: Css | None = None
    """Remove every match from the page."""
    wait_for: Css | None = None
    """Wait until this matches."""
    wait: Duration | None = None
    """Wait this long."""
    value: str | None = None
    """For `fill` and `select`. `${NAME}` is read from the environment."""
    within: Css | None = None
    """For `press`: the field to press the key in."""
    max: Positive = 200
    """The most clicks or screens for `click_until_gone` and `scroll`."""
    optional: bool = False
    """No warning if the element is not there."""

    @model_validator(mode="after")
    def _one_verb(self) -> Self:
        verbs = [verb for verb in VERBS if getattr(self, verb) is not None]
        if len(verbs) != 1:
            raise ValueError(f"an action takes exactly one of {', '.join(VERBS)}; start each with a dash")
        if verbs[0] in ("fill", "select") and self.value is None:
            raise ValueError(f"{verbs[0]} needs a value, as in {{{verbs[0]}: '#city', value: Beijing}}")
        return self

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb) is not None)

    @property
    def subject(self) -> Any:
        return getattr(self, self.verb)
