"""Keeps credentials out of all that is stored or said, also where a site repeats them."""

import html
import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from crawler.archive.blobs import is_text
from crawler.config import Config
from crawler.config.values import VARIABLE, expand
from crawler.model import Capture, Fetched, Response

_SECRET_NAME = re.compile(r"(?i)pass|pwd|secret|token|key|auth|cookie|otp|pin\b|credential|session|jwt|密码")
_TOKEN = re.compile(r"(?=.*\d)[\w.%:+=~|-]{16,}")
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
        stored = [item for origin in state.get("origins", ()) for item in origin["localStorage"]]
        stored += [
            {"name": key, "value": value}
            for items in state.get("sessionStorage", {}).values()
            for key, value in items.items()
        ]
        named = [*state["cookies"], *(item for item in stored if _SECRET_NAME.search(item["name"]))]
        values = (
            value
            for item in named
            if _TOKEN.fullmatch(value := item["value"].strip('"'))
            or (len(value) >= 8 and (item.get("httpOnly") or _SECRET_NAME.search(item["name"])))
        )
        if new := [value for value in values if value not in self._learnt]:
            self._learnt = dict.fromkeys([*self._learnt, *new][-_MOST_LEARNT:])
            self._spell()

    def _spell(self) -> None:
        forms = (str, unquote, quote_plus, lambda text: quote(text, safe=""), html.escape, _in_xml, _in_json)
        values = (value for value in (*self._configured, *self._learnt) if len(value) >= 4)
        self._spellings = sorted({form(value).encode() for value in values for form in forms}, key=len, reverse=True)

    def hide_bytes(self, data: bytes) -> bytes:
        for secret in self._spellings:
            if secret in data:
                is_word = len(secret) < 8 and secret.isalnum()
                data = re.sub(rb"\b%s\b" % secret, _MASK, data) if is_word else data.replace(secret, _MASK)
        return data

    def hide(self, text: str) -> str:
        return self.hide_bytes(text.encode(errors="replace")).decode(errors="replace")

    def hide_in(self, fetched: Fetched) -> Fetched:
        if not self._spellings:
            return fetched
        return replace(
            fetched,
            document=self._hide_in_response(fetched.document),
            final_url=self.hide(fetched.final_url),
            captures=tuple(Capture(self.hide_bytes(capture.xml)) for capture in fetched.captures),
            responses=tuple(map(self._hide_in_response, fetched.responses)),
            redirects=tuple(map(self.hide, fetched.redirects)),
            routes=tuple(map(self.hide, fetched.routes)),
            warnings=tuple(map(self.hide, fetched.warnings)),
        )

    def _hide_in_response(self, response: Response) -> Response:
        has_text = response.body and is_text(response.media_type)
        return replace(
            response,
            url=self.hide(response.url),
            headers={name: self.hide(value) for name, value in response.headers.items()},
            body=self.hide_bytes(response.body) if has_text and response.body else response.body,
            request_body=response.request_body and self.hide(response.request_body),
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
        yield from (os.environ[variable] for variable in VARIABLE.findall(value) if variable in os.environ)
        if _SECRET_NAME.search(name):
            yield expand(value)
            yield from re.findall(r"[ =]([^ ;]{8,})", expand(value))
    if config.login and config.login.basic:
        yield expand(config.login.basic.password)
    if config.proxy and (password := urlsplit(expand(config.proxy)).password):
        yield unquote(password)
