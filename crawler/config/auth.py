"""Settings for sites behind a login."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from crawler.config.actions import Action
from crawler.config.values import Css, Host, Many, Positive, Section, WebUrl


class Check(Section):
    """How to tell that the session still holds. A plain string stands for `{present: ...}`."""

    present: Css | None = None
    """Matches only when signed in, such as the logout link."""
    absent: Css | None = None
    """Matches only when signed out, such as the password field."""
    url: WebUrl | None = None
    """The page to test when crawled pages do not show the answer. Default: the first seed."""
    every: Positive = 20
    """Test `url` at the latest when this many pages are waiting for the answer."""

    @model_validator(mode="after")
    def _has_sign(self) -> Self:
        if self.present is None and self.absent is None:
            raise ValueError("check needs present or absent, a selector that tells whether you are signed in")
        return self


def _as_check(value: Any) -> Any:
    return {"present": value} if isinstance(value, str) else value


class Basic(Section):
    """HTTP basic authentication. `${NAME}` is read from the environment."""

    username: str
    """The user's name."""
    password: str
    """The user's password."""


class Login(Section):
    """How to sign in, and stay so."""

    url: WebUrl | None = None
    """The login page. Default: the first seed."""
    steps: Many[Action] = []
    """Actions that sign in on that page. They run again whenever `check` fails."""
    check: Annotated[Check | None, BeforeValidator(_as_check)] = None
    session: Path | None = None
    """Where the session is kept. Default: `<name>.session.json` beside the config."""
    cookies: Path | None = None
    """A cookies.txt file, in the Netscape format, to start from."""
    basic: Basic | None = None
    hosts: Many[Host] = []
    """Further hosts that may get credentials and redirects, such as single sign-on or an API."""
