"""Actions: the steps that prepare a page for capture, or that sign in."""

from typing import Any, Self

from pydantic import model_validator

from crawler.config.values import Css, Duration, Positive, Section

VERBS = ("click", "click_until_gone", "fill", "press", "select", "scroll", "evaluate", "remove", "wait_for", "wait")


class Action(Section):
    """One step in the browser. It has exactly one verb, such as `click`, and may have options."""

    click: Css | None = None
    """Click the first visible element that matches this selector."""
    click_until_gone: Css | None = None
    """Click this "more" or "next" button until it is gone, is disabled or changes nothing."""
    fill: Css | None = None
    """Type `value` into this field."""
    press: str | None = None
    """Press this key, such as `Enter`. It goes to the field `within`, or else to the element that has the focus."""
    select: Css | None = None
    """In this `select` element, choose the option whose value or label is `value`."""
    scroll: Css | None = None
    """Scroll this element, or `body`, to its end. Rows that the page removes while it scrolls are kept."""
    evaluate: str | None = None
    """Run this JavaScript in the page."""
    remove: Css | None = None
    """Remove every element that matches this selector from the page."""
    wait_for: Css | None = None
    """Wait until an element matches this selector."""
    wait: Duration | None = None
    """Wait for this length of time."""
    value: str | None = None
    """The text for `fill`, or the option for `select`. `${NAME}` is read from the environment."""
    within: Css | None = None
    """The field in which `press` presses its key."""
    max: Positive = 200
    """The maximum number of clicks for `click_until_gone`, or of screens for `scroll`."""
    optional: bool = False
    """Do not warn if the element is missing."""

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
        """The value of the verb, such as the selector of `click`."""
        return getattr(self, self.verb)
