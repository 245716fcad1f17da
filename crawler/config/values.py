"""The small value types of a config: durations, sizes, selectors, patterns, URLs and hosts."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from crawler import urls
from crawler.errors import ConfigError
from crawler.tree import selectors
from crawler.urls.globs import url_glob

T = TypeVar("T")
VARIABLE = re.compile(r"\$\{(\w+)\}")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_section(cls, value: Any) -> Any:
        """Treat a section whose keys are all commented out as empty. YAML reads it as null."""
        return {} if value is None else value


def _with_units(units: dict[str, float], example: str) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", value.strip().lower())
        if not match or match[2] not in units:
            raise ValueError(f"{value!r} is not {example}")
        return float(match[1]) * units[match[2]]

    return read


_seconds = _with_units(
    {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400},
    "a duration; write seconds, or 500ms, 2m, 8h",
)
_bytes = _with_units(
    {"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    "a size; write bytes, or 500KB, 20MB, 2GB",
)


def _checked_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(value: str) -> str:
        check(value)
        return value

    return AfterValidator(validate)


@lru_cache(maxsize=1024)
def regex(expression: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except re.error as error:
        raise ValueError(f"bad regular expression {expression!r}: {error}") from None


@lru_cache(maxsize=1024)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Compile a URL pattern. It is a regular expression if it starts with `re:`, and a wildcard pattern otherwise."""
    if pattern.startswith("re:"):
        search = regex(pattern[3:]).search
        return lambda url: bool(search(url) or search(urls.local_part(url)))
    if not pattern.startswith(("/", "*")) and "://" not in pattern:
        raise ValueError(f"the pattern {pattern!r} can match no URL; start it with /, *, a scheme, or re: for a regex")
    matches = url_glob(pattern)
    if "://" in pattern:
        return matches
    if pattern.startswith("*"):
        return lambda url: matches(url) or matches(urls.local_part(url))
    return lambda url: matches(urls.local_part(url))


def first_match(patterns: Iterable[str], url: str) -> str | None:
    """Return the first pattern that matches the URL, either as it is sent or with its escapes decoded."""
    forms = (url, unquote(url)) if "%" in url else (url,)
    return next((pattern for pattern in patterns if any(map(_matcher(pattern), forms))), None)


def web_url(text: str) -> str:
    """Return the normal form of an http or https URL, or raise ValueError with advice."""
    text = text.strip()
    if "://" not in text:
        raise ValueError(f"{text!r} has no scheme; write https://{text.lstrip('/')}")
    url = urls.resolve(text)
    if url is None or not urls.is_web(url):
        raise ValueError(f"{text!r} is not a valid http:// or https:// URL")
    if "@" in urls.origin(url):
        raise ValueError("a URL may not hold a password, as URLs are archived; put it under login.basic")
    return url


def _host(text: str) -> str:
    url = urls.resolve(text if "://" in text else f"http://{text}")
    if url is None or "*" in text or urls.local_part(url) != "/":
        raise ValueError(f"{text!r} is not a host; write example.com or example.com:8080")
    return urls.site(url)


def expand(text: str) -> str:
    """Replace `${NAME}` from the environment.

    Call this only when the value is used, so that no Config holds a secret.
    """

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ConfigError(f"the config uses ${{{match[1]}}}, which is not set in the environment")
        return os.environ[match[1]]

    return VARIABLE.sub(value, text)


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return value
    return [value]


def _as_size(value: Any) -> Any:
    return int(_bytes(value)) if isinstance(value, str) else value


# A list, which the user may write as a single value.
Many = Annotated[list[T], BeforeValidator(_as_list)]
Duration = Annotated[float, Field(ge=0), BeforeValidator(_seconds, json_schema_input_type=float | str)]
Size = Annotated[int, Field(gt=0), BeforeValidator(_as_size, json_schema_input_type=int | str)]
Count = Annotated[int, Field(ge=0, lt=2**62)]
Positive = Annotated[int, Field(gt=0, lt=2**62)]
Css = Annotated[str, _checked_by(selectors.css)]
XPath = Annotated[str, _checked_by(selectors.xpath)]
Regex = Annotated[str, _checked_by(regex)]
Pattern = Annotated[str, _checked_by(_matcher)]
WebUrl = Annotated[str, AfterValidator(web_url)]
Host = Annotated[str, AfterValidator(_host)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]*$")]
