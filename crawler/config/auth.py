"""Settings for sites behind a login."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, field_validator, model_validator

from crawler.config.actions import Action
from crawler.config.values import Css, Host, Many, Positive, Section, WebUrl


class Check(Section):
    """How to tell whether the crawl is still signed in. A plain string is short for `{present: ...}`."""

    present: Css | None = None
    """A selector that matches only when you are signed in, such as that of the logout link."""
    absent: Css | None = None
    """A selector that matches only when you are signed out, such as that of the password field."""
    url: WebUrl | None = None
    """The page to test when the crawled pages do not show whether you are signed in. Default: the first seed."""
    every: Positive = 20
    """Test `url` at the latest when this many crawled pages are waiting for the session to be confirmed."""

    @model_validator(mode="after")
    def _has_selector(self) -> Self:
        if self.present is None and self.absent is None:
            raise ValueError("check needs present or absent, a selector that tells whether you are signed in")
        return self


def _as_check(value: Any) -> Any:
    return {"present": value} if isinstance(value, str) else value


class Basic(Section):
    """HTTP basic authentication. `${NAME}` is read from the environment."""

    username: str
    """The user name."""
    password: str
    """The password."""


class Login(Section):
    """How to sign in and stay signed in."""

    url: WebUrl | None = None
    """The login page. Default: the first seed."""
    steps: Many[Action] = []
    """The actions that sign in on the login page. They run again whenever `check` fails."""
    check: Annotated[Check | None, BeforeValidator(_as_check)] = None
    session: Path | None = None
    """The file in which the session is saved. Default: `<name>.session.json` beside the config."""
    cookies: Path | None = None
    """A cookies.txt file in the Netscape format. The session starts with its cookies."""
    basic: Basic | None = None
    hosts: Many[Host] = []
    """Other hosts that may receive credentials and be redirected to, such as a single sign-on server or an API."""

    @field_validator("steps")
    @classmethod
    def _steps_run_once(cls, steps: list[Action]) -> list[Action]:
        if any(step.click_each or step.values or step.do or step.as_ for step in steps):
            raise ValueError("a login step runs once, so it cannot have click_each, values, do or as")
        return steps
