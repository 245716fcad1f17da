"""Keeps credentials out of all that is stored or said, also where a site repeats them."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from crawler.config import Config
from crawler.config.values import VARIABLE, expand
from crawler.mime.headers import is_text
from crawler.model import Capture, Fetched, Response

_SECRET_NAME = re.compile(r"(?i)pass|pwd|secret|token|key|auth|cookie|otp|pin\b|credential|sess|sid\b|jwt|密码")
_TOKEN = re.compile(r"(?=.*\d)[\w.%:+=~|-]{16,}")
_WORD = re.compile("[a-z]{0,12}")
_PRIVATE_HEADERS = {"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization"}
_MOST_LEARNT = 300
# A name that XML allows, since a poor password may be the name of an element.
_MASK = b"redacted"


def public_headers(headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _PRIVATE_HEADERS}


class Secrets:
    def __init__(self) -> None:
        self._configured: set[str] = set()
        self._learnt: dict[str, None] = {}
        self._token_cookies: set[str] = set()
        self._spellings: list[bytes] = []

    @classmethod
    def of(cls, config: Config) -> "Secrets":
        secrets = cls()
        for value in _configured(config):
            secrets.add(value)
        return secrets

    def add(self, value: str) -> None:
        self._configured.add(value)
        self._spell()

    def add_state(self, state: dict[str, Any]) -> None:
        """Learn the tokens in a session's cookies and storage."""
        self._token_cookies |= {one["name"] for one in state["cookies"] if _TOKEN.fullmatch(one["value"])}
        local = (item for origin in state.get("origins", ()) for item in origin["localStorage"])
        stored = {item["name"]: item["value"] for item in local}
        for items in state.get("sessionStorage", {}).values():
            stored |= items
        self.add_cookies([*state["cookies"], *({"name": name, "value": value} for name, value in stored.items())])

    def add_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        """A cookie that a page sets along the way may be the id of what it shows, which links need."""
        secret = (
            one["value"].strip('"')
            for one in cookies
            if one.get("httpOnly") or one["name"] in self._token_cookies or _SECRET_NAME.search(one["name"])
        )
        if new := [
            value for value in secret if len(value) >= 8 and not _WORD.fullmatch(value) and value not in self._learnt
        ]:
            self._learnt = dict.fromkeys([*self._learnt, *new][-_MOST_LEARNT:])
            self._spell()

    def _spell(self) -> None:
        forms = (str, unquote, quote_plus, lambda text: quote(text, safe=""), html.escape, _in_xml, _in_json)
        values = (value for value in (*self._configured, *self._learnt) if len(value) >= 4)
        self._spellings = sorted({form(value).encode() for value in values for form in forms}, key=len, reverse=True)

    def redact_bytes(self, data: bytes) -> bytes:
        for secret in self._spellings:
            if secret in data:
                is_word = len(secret) < 8 and secret.isalnum()
                data = re.sub(rb"\b%s\b" % secret, _MASK, data) if is_word else data.replace(secret, _MASK)
        return data

    def redact(self, text: str) -> str:
        return self.redact_bytes(text.encode(errors="replace")).decode(errors="replace")

    def redact_page(self, fetched: Fetched) -> Fetched:
        if not self._spellings:
            return fetched
        return replace(
            fetched,
            document=self._redact_response(fetched.document),
            final_url=self.redact(fetched.final_url),
            captures=tuple(Capture(self.redact_bytes(capture.xml)) for capture in fetched.captures),
            responses=tuple(map(self._redact_response, fetched.responses)),
            redirects=tuple(map(self.redact, fetched.redirects)),
            routes=tuple(map(self.redact, fetched.routes)),
            warnings=tuple(map(self.redact, fetched.warnings)),
        )

    def _redact_response(self, response: Response) -> Response:
        has_text = response.body and is_text(response.media_type)
        return replace(
            response,
            url=self.redact(response.url),
            headers={name: self.redact(value) for name, value in response.headers.items()},
            body=self.redact_bytes(response.body) if has_text and response.body else response.body,
            request_body=response.request_body and self.redact(response.request_body),
        )


def _in_xml(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _configured(config: Config) -> Iterator[str]:
    steps = [*config.actions, *(action for rule in config.rules for action in rule.actions)]
    for step in (*steps, *(config.login.steps if config.login else ())):
        if step.value and _SECRET_NAME.search(" ".join([step.fill or "", *VARIABLE.findall(step.value)])):
            is_login = config.login is not None and step in config.login.steps
            yield from [expand(step.value)] if is_login or VARIABLE.search(step.value) else []
    for name, value in config.headers.items():
        filled = ((variable, os.environ.get(variable, "")) for variable in VARIABLE.findall(value))
        yield from (text for variable, text in filled if len(text) >= 8 or _SECRET_NAME.search(variable))
        if _SECRET_NAME.search(name):
            yield expand(value)
            yield from re.findall(r"[ =]([^ ;]{8,})", expand(value))
    if config.login and config.login.basic:
        yield expand(config.login.basic.password)
    if config.proxy and (password := urlsplit(expand(config.proxy)).password):
        yield unquote(password)
