"""Actions: the steps that prepare a page for capture, or that sign in."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from crawler.config.values import Duration, Many, Positive, Section
from crawler.tree import selectors

VERBS = (
    "click",
    "click_each",
    "click_until_gone",
    "fill",
    "press",
    "select",
    "scroll",
    "evaluate",
    "remove",
    "wait_for",
    "wait",
)


def split_target(target: str) -> tuple[Literal["css", "xpath", "text"], str]:
    """Return the kind of an action's target, and the target without its prefix. The prefixes are Playwright's."""
    if target.startswith("xpath="):
        return "xpath", target.removeprefix("xpath=")
    if target.startswith(("//", "(//")):
        return "xpath", target
    if target.startswith("text="):
        return "text", target.removeprefix("text=")
    return "css", target.removeprefix("css=")


def _check_target(target: str) -> str:
    kind, expression = split_target(target)
    if kind == "xpath":
        selectors.xpath(expression)
    elif kind == "text":
        if not expression.strip():
            raise ValueError("text= needs the text to look for, as in text=Next")
    elif expression.startswith(("/", "./", "(")):
        raise ValueError(f"bad CSS selector {target!r}. For XPath, write xpath={target}")
    else:
        selectors.css(expression)
    return target


Target = Annotated[str, AfterValidator(_check_target)]


class Action(Section):
    """One step in the browser. It has exactly one verb, such as `click`, and may have options.

    An element is named by a CSS selector, by `xpath=...`, or by its visible text, as in `text=Next`.
    """

    click: Target | None = None
    """Click the first visible element that matches this selector."""
    click_each: Target | None = None
    """Click each visible match in turn, such as tabs or rows. Run `do`, capture, and return to the state before."""
    click_until_gone: Target | None = None
    """Click this "more" or "next" button until it is gone, is disabled or changes nothing."""
    fill: Target | None = None
    """Type `value` into this field."""
    press: str | None = None
    """Press this key, such as `Enter`. It goes to the field `within`, or else to the element that has the focus."""
    select: Target | None = None
    """In this select control, choose the option whose value or label is `value`."""
    scroll: Target | None = None
    """Scroll the panes in this element, or in `body`, to their ends. A virtual list keeps all its rows and columns."""
    evaluate: str | None = None
    """Run this JavaScript in the page."""
    remove: Target | None = None
    """Remove every element that matches this selector from the page."""
    wait_for: Target | None = None
    """Wait until an element matches this selector."""
    wait: Duration | None = None
    """Wait for this length of time."""
    value: str | None = None
    """The text for `fill`, or the option for `select`. `${NAME}` is read from the environment."""
    values: Annotated[Many[str], Field(min_length=1)] | None = None
    """Repeat `fill` or `select` with each of these values. For `select`, `all` means every option."""
    do: Many["Action"] = []
    """Actions to run after each click of `click_each`, on each page of `click_until_gone`, or for each of `values`."""
    as_: str | None = Field(None, alias="as")
    """The name of a field. The label of the clicked control, or the value, goes into it in the records found there."""
    within: Target | None = None
    """The field in which `press` presses its key."""
    max: Positive = 200
    """The maximum number of clicks for `click_until_gone` or `click_each`, or of screens for `scroll`."""
    optional: bool = False
    """Do not warn if the element is missing."""

    @field_validator("as_")
    @classmethod
    def _check_field_name(cls, name: str | None) -> str | None:
        if name is not None and (not name.strip() or name.startswith("_")):
            raise ValueError("write the name of a field, such as category. It may not start with _")
        return name

    @model_validator(mode="after")
    def _one_verb(self) -> Self:
        verbs = [verb for verb in VERBS if getattr(self, verb) is not None]
        if len(verbs) != 1:
            raise ValueError(f"an action takes exactly one of {', '.join(VERBS)}; start each with a dash")
        if verbs[0] in ("fill", "select") and self.value is None and self.values is None:
            raise ValueError(f"{verbs[0]} needs a value, as in {{{verbs[0]}: '#city', value: Beijing}}")
        return self

    @model_validator(mode="after")
    def _options_fit_verb(self) -> Self:
        if self.values is not None and self.verb not in ("fill", "select"):
            raise ValueError(f"values goes with fill or select, not with {self.verb}")
        if self.values is not None and self.value is not None:
            raise ValueError("use only one of value and values")
        if self.do and not self.repeats:
            raise ValueError("do goes with click_each, click_until_gone or values; put other steps in the same list")
        if self.as_ and self.click_each is None and self.verb not in ("fill", "select"):
            raise ValueError(f"as goes with click_each, fill or select, not with {self.verb}")
        return self

    @property
    def repeats(self) -> bool:
        """Whether the action takes the page through several states, in each of which `do` runs."""
        return self.click_each is not None or self.click_until_gone is not None or self.values is not None

    @property
    def selects_all(self) -> bool:
        return self.select is not None and self.values == ["all"]

    @property
    def texts(self) -> list[str]:
        """What the action types or chooses, before `${NAME}` is replaced."""
        if self.value is not None:
            return [self.value]
        return self.values or []

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb) is not None)

    @property
    def subject(self) -> Any:
        """The value of the verb, such as the selector of `click`."""
        return getattr(self, self.verb)


def with_nested(actions: Iterable[Action]) -> Iterator[Action]:
    """Yield each action, followed by the actions in its `do` at any depth."""
    for action in actions:
        yield action
        yield from with_nested(action.do)
