"""Keeps credentials out of the archive and out of messages, even when a site repeats them in its pages."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from cachetools import FIFOCache

from crawler.config import Config
from crawler.config.values import VARIABLE, expand
from crawler.mime.headers import is_text
from crawler.model import Capture, Fetched, Response

_SECRET_NAME = re.compile(r"(?i)pass|pwd|secret|token|key|auth|cookie|otp|pin\b|credential|sess|sid\b|jwt|密码")
_TOKEN = re.compile(r"(?=.*\d)[\w.%:+=~|-]{16,}")
# A cookie value such as "accepted" is a setting. Redacting it would damage the text of pages.
_ORDINARY_WORD = re.compile("[a-z]{0,12}")
_PRIVATE_HEADERS = {"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization"}
_MAX_SESSION_TOKENS = 300
_MIN_TOKEN_LENGTH = 8
_MIN_SECRET_LENGTH = 4
# The mask is a valid XML name, because a weak password may also be the name of an element in a capture.
_MASK = b"redacted"


def public_headers(headers: dict[str, str]) -> dict[str, str]:
    """Return the headers with lower-case names, and without those that carry credentials."""
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _PRIVATE_HEADERS}


class Secrets:
    """Collects the secrets of a config and the tokens of its session, and replaces them with `redacted`."""

    def __init__(self) -> None:
        self._configured: set[str] = set()
        self._session_tokens: FIFOCache[str, bool] = FIFOCache(_MAX_SESSION_TOKENS)
        self._token_cookie_names: set[str] = set()
        # Every secret in every encoding, longest first, so that a secret that contains another is replaced whole.
        self._encoded_secrets: list[bytes] = []

    @classmethod
    def of(cls, config: Config) -> "Secrets":
        secrets = cls()
        for value in _secrets_in(config):
            secrets.add(value)
        return secrets

    def add(self, value: str) -> None:
        self._configured.add(value)
        self._update_encoded_secrets()

    def add_state(self, state: dict[str, Any]) -> None:
        """Add the tokens in a session's cookies and storage."""
        self._token_cookie_names |= {cookie["name"] for cookie in state["cookies"] if _TOKEN.fullmatch(cookie["value"])}
        local = (item for origin in state.get("origins", ()) for item in origin["localStorage"])
        stored = {item["name"]: item["value"] for item in local}
        for items in state.get("sessionStorage", {}).values():
            stored |= items
        self.add_cookies([*state["cookies"], *({"name": name, "value": value} for name, value in stored.items())])

    def add_cookies(self, cookies: Iterable[Mapping[str, Any]]) -> None:
        """Add the values that look like credentials.

        Not every cookie is secret: one that a page sets may hold the id of what the page shows, which links need.
        """
        is_changed = False
        for cookie in cookies:
            name, value = cookie["name"], cookie["value"].strip('"')
            is_secret = cookie.get("httpOnly") or name in self._token_cookie_names or _SECRET_NAME.search(name)
            could_be_token = len(value) >= _MIN_TOKEN_LENGTH and not _ORDINARY_WORD.fullmatch(value)
            if is_secret and could_be_token and value not in self._session_tokens:
                self._session_tokens[value] = True
                is_changed = True
        if is_changed:
            self._update_encoded_secrets()

    def _update_encoded_secrets(self) -> None:
        values = [value for value in (*self._configured, *self._session_tokens) if len(value) >= _MIN_SECRET_LENGTH]
        encoded = {text.encode() for value in values for text in _encodings(value)}
        self._encoded_secrets = sorted(encoded, key=len, reverse=True)

    def redact_bytes(self, data: bytes) -> bytes:
        for secret in self._encoded_secrets:
            if secret not in data:
                continue
            if len(secret) < _MIN_TOKEN_LENGTH and secret.isalnum():
                # A short secret may occur by chance inside a longer word, so only whole words are replaced.
                data = re.sub(rb"\b%s\b" % secret, _MASK, data)
            else:
                data = data.replace(secret, _MASK)
        return data

    def redact(self, text: str) -> str:
        return self.redact_bytes(text.encode(errors="replace")).decode(errors="replace")

    def redact_page(self, fetched: Fetched) -> Fetched:
        if not self._encoded_secrets:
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
        body, request_body = response.body, response.request_body
        if body and is_text(response.media_type):
            body = self.redact_bytes(body)
        if request_body:
            request_body = self.redact(request_body)
        headers = {name: self.redact(value) for name, value in response.headers.items()}
        return replace(response, url=self.redact(response.url), headers=headers, body=body, request_body=request_body)


def _encodings(value: str) -> set[str]:
    """Return the forms in which a value may appear in a URL, in HTML, in a capture's XML or in JSON."""
    in_xml = value.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")
    in_json = json.dumps(value)[1:-1]
    return {value, unquote(value), quote_plus(value), quote(value, safe=""), html.escape(value), in_xml, in_json}


def _secrets_in(config: Config) -> Iterator[str]:
    yield from _secrets_in_steps(config)
    for name, value in config.headers.items():
        yield from _secrets_in_header(name, value)
    if config.login and config.login.basic:
        yield expand(config.login.basic.password)
    if config.proxy and (password := urlsplit(expand(config.proxy)).password):
        yield unquote(password)


def _secrets_in_steps(config: Config) -> Iterator[str]:
    """Yield what steps type, if the field or the variable is named like a secret.

    Outside the login steps, only a value that comes from the environment counts.
    """
    login_steps = config.login.steps if config.login else ()
    for step in (*config.all_actions, *login_steps):
        for text in filter(None, step.texts):
            variables = VARIABLE.findall(text)
            has_secret_name = _SECRET_NAME.search(" ".join([step.fill or "", *variables]))
            if has_secret_name and (variables or step in login_steps):
                yield expand(text)


def _secrets_in_header(name: str, value: str) -> Iterator[str]:
    for variable in VARIABLE.findall(value):
        text = os.environ.get(variable, "")
        if len(text) >= _MIN_TOKEN_LENGTH or _SECRET_NAME.search(variable):
            yield text
    if _SECRET_NAME.search(name):
        yield expand(value)
        # A site may repeat only a part, such as the token of `Bearer TOKEN` or one value of a Cookie header.
        yield from re.findall(r"[ =]([^ ;]{8,})", expand(value))
