"""Keeps credentials out of the archive and out of messages, even when a site repeats them in its pages."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote, urlsplit

from cachetools import FIFOCache

from crawler.config import Config
from crawler.config.values import VARIABLE, expand
from crawler.rules.forgery_tokens import is_token_name, looks_random
from crawler.urls.identity import MASK
from crawler.urls.parts import words

# This is searched in the words of a name. So `apiKey` matches, and `keyword`, `author` and `passenger` do not.
_SECRET_NAME = re.compile(
    r"pass(?:word|wd|code|phrase)|pwd|secret|token|cookie|credential|sess|jwt|密码|auth(?!ors?\b)"
    r"|(?:pass|otp|sid|\bpin|(?<!search )(?<!search)(?<!query )(?<!sort )key)\d*\b"
)
_TOKEN = re.compile(r"(?=.*\d)[\w.%:+=~|-]{16,}")
# A password such as `admin` or `2024` is also ordinary content. It is replaced only after a label such as `password=`.
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{0,13}|[A-Z]{1,10}|\d{1,6}|[\u4e00-\u9fff]{1,6}")
_LABEL = rb"""(?i:pass(?:word|wd|code)?|pwd|secret|token|key|pin)(?:["']|&quot;)?(?: ?[:=] ?| value=)(?:["']|&quot;)?"""
# A cookie value such as "accepted" or "Ada_Lovelace" is a setting or a name.
_WORDS = re.compile(r"(?=.{0,24}$)(?:[A-Z]?[a-z]{2,12}(?![a-z])[ _+.-]?){1,3}")
_PRIVATE_HEADERS = {"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization"}
_MAX_SESSION_TOKENS = 300
_MIN_TOKEN_LENGTH = 8
_MIN_SECRET_LENGTH = 4
_MASK = MASK.encode()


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
        self._ordinary_words: set[bytes] = set()
        # The latest value of each cookie that holds an anti-forgery token.
        self._forgery_cookies: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._encoded_secrets or self._ordinary_words)

    @property
    def forgery_cookies(self) -> set[str]:
        return set(self._forgery_cookies.values())

    @classmethod
    def of(cls, config: Config) -> "Secrets":
        secrets = cls()
        seeds = " ".join(seed.url or seed.sitemap or "" for seed in config.seeds)
        for value in _secrets_in(config):
            # A password that is also in a seed, such as the name of the site, is in most of the site's links.
            secrets.add(value, is_word=value in re.sub(r"\?\S*|//[^/\s]*@", "", seeds))
        return secrets

    def add(self, value: str, *, is_word: bool = False) -> None:
        if len(value) < _MIN_SECRET_LENGTH:
            return
        if is_word or _ORDINARY_WORD.fullmatch(value):
            self._ordinary_words.add(value.encode())
        else:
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
        tokens = []
        for cookie in cookies:
            name, value = cookie["name"], cookie["value"].strip('"')
            is_secret = name in self._token_cookie_names or _is_secret_name(name)
            if cookie.get("httpOnly") and (looks_random(value) or len(value) >= 2 * _MIN_TOKEN_LENGTH):
                is_secret = True
            could_be_token = len(value) >= _MIN_TOKEN_LENGTH and not _WORDS.fullmatch(value)
            if could_be_token and is_token_name(name):
                self._forgery_cookies[name] = unquote(value)
            if is_secret and could_be_token:
                tokens.append(value)
        self.add_session_tokens(tokens)

    def add_session_tokens(self, values: Iterable[str]) -> None:
        if new := [value for value in values if value not in self._session_tokens]:
            self._session_tokens.update(dict.fromkeys(new, True))
            self._update_encoded_secrets()

    def _update_encoded_secrets(self) -> None:
        values = (*self._configured, *self._session_tokens)
        encoded = {text.encode() for value in values for text in _encodings(value)}
        self._encoded_secrets = sorted(encoded, key=len, reverse=True)

    def has_configured_in(self, data: bytes) -> bool:
        """Whether the data holds a secret from the config, and not only a token of the session."""
        if self._redact_ordinary_words(data) != data:
            return True
        return any(text.encode() in data for value in self._configured for text in _encodings(value))

    def _redact_ordinary_words(self, data: bytes) -> bytes:
        for word in self._ordinary_words:
            if word in data:
                data = re.sub(rb"(%s)%s(?![\w-])" % (_LABEL, re.escape(word)), rb"\1" + _MASK, data)
        return data

    def redact_bytes(self, data: bytes) -> bytes:
        data = self._redact_ordinary_words(data)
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


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(" ".join(words(name))))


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
            has_secret_name = any(map(_is_secret_name, [step.fill or "", *variables]))
            if has_secret_name and (variables or step in login_steps):
                yield expand(text)


def _secrets_in_header(name: str, value: str) -> Iterator[str]:
    for variable in VARIABLE.findall(value):
        text = os.environ.get(variable, "")
        if len(text) >= _MIN_TOKEN_LENGTH or _is_secret_name(variable):
            yield text
    if _is_secret_name(name):
        yield expand(value)
        # A site may repeat only a part, such as the token of `Bearer TOKEN` or one value of a Cookie header.
        yield from re.findall(r"[ =]([^ ;]{8,})", expand(value))
