"""Blocks the requests that could change a site while the crawler, and not the user, chooses what to click."""

import json
import re
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from crawler.rules.destructive import is_destructive_url
from crawler.rules.forgery_tokens import has_token

_READ_METHODS = ("GET", "HEAD", "OPTIONS")
# The parameters that choose the operation where one endpoint serves many.
_OPERATION_KEY = re.compile(
    r"(?i)_*(op|act|do|cmd|fn|m|a|api|command|func(tion)?|action|method|operation|service|event(target)?|sha256hash)"
    r"[_-]?(name|id|type|code)?"
)
_GRAPHQL = re.compile(r"\s*(#.*\s*)*(\{|(query|mutation|subscription|fragment)\b[^{]*\{)")
_MULTIPART_FIELD = re.compile(r'name="([^"]+)"\r\n\r\n([^\r]*)')
_WRITE_WORD = re.compile(
    "add|apply|approve|archive|buy|cancel|clear|close|collect|confirm|create|del|delete|destroy|disable|drop|edit"
    "|enable|erase|favorite|follow|insert|like|lock|logout|mark|modify|move|mutation|pay|publish|purge|put|reject"
    "|remove|reset|revoke|save|send|set|star|submit|subscribe|toggle|trash|update|upload|vote|write"
)
_READ_WORD = re.compile("content|details?|fetch|find|get|info|list|load|page|query|search|show|view")


def operation_of(url: str, body: str | None) -> tuple[str, ...]:
    """Returns the endpoint of a request, followed by whatever names its operation, such as `action=list`."""
    parts = urlsplit(url)
    pairs: list[tuple[str, Any]] = [*parse_qsl(parts.query), *_body_fields(body or "")]
    names = set()
    for key, value in pairs:
        if key == "query" and isinstance(value, str) and _GRAPHQL.match(value):
            # Arguments that are written into a GraphQL document, such as a page number, do not change what it does.
            names.add("query=" + " ".join(re.sub(r"\([^()]*\)", " ", value).split()))
        elif (_OPERATION_KEY.fullmatch(key) and isinstance(value, str | int)) or (
            isinstance(value, str) and _WRITE_WORD.fullmatch(value.lower())
        ):
            names.add(f"{key}={value}")
    return (f"{parts.scheme}://{parts.netloc}{parts.path}", *sorted(names))


def _body_fields(body: str) -> list[tuple[str, Any]]:
    try:
        pending = [json.loads(body)]
    except (ValueError, RecursionError):
        if body.startswith("<"):
            # In SOAP and XML-RPC, the first tags or the method's name say what is asked.
            return [("method", " ".join(re.findall(r"<(methodName>[^<]*|[\w:]+)", body)[:6]))]
        return _MULTIPART_FIELD.findall(body) or list(parse_qsl(body))
    fields: list[tuple[str, Any]] = []
    for value in pending:
        if isinstance(value, dict):
            fields += value.items()
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return fields


def _words_of(operation: tuple[str, ...]) -> set[str]:
    text = " ".join([urlsplit(operation[0]).path, *operation[1:]])
    return set(re.findall("[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def _has(pattern: re.Pattern[str], words: set[str]) -> bool:
    return any(map(pattern.fullmatch, words))


class WriteGuard:
    """Learns which POST requests the page uses to load. While `is_active`, it allows only those and other reads.

    With `trusts_names`, it also allows a POST whose name says that it reads, such as `/api/notice/detail`.
    While `is_opening_tab`, it allows those too, and one beside a known read, such as `/api/notice/lots`.
    With `refuses_tokens`, a new GET that carries an anti-forgery token needs such a name too.
    """

    def __init__(self, *, trusts_names: bool = False, refuses_tokens: bool = False) -> None:
        self._refuses_tokens = refuses_tokens
        self._trusts_names = trusts_names
        self._loading_requests: set[tuple[str, str, str | None]] = set()
        self._blocked: dict[str, None] = {}
        self.is_learning = True
        self.is_active = False
        self.is_opening_tab = False
        self.blocked_count = 0

    def learn(self, method: str, url: str, body: str | None) -> None:
        if self.is_learning:
            self._loading_requests.add((method, url, body))

    @cached_property
    def _reads(self) -> set[tuple[str, ...]]:
        """This is worked out at the first click, so that a visit with no clicks does not pay for it."""
        return {(method, *operation_of(url, body)) for method, url, body in self._loading_requests}

    def allows(self, method: str, url: str, body: str | None, resource_type: str) -> bool:
        if not self.is_active:
            return True
        operation = operation_of(url, body)
        if method in _READ_METHODS:
            is_read = _is_static_file(url) or (method, *operation) in self._reads or not self._may_write(url, operation)
        else:
            is_read = method == "POST" and resource_type in ("XHR", "Fetch") and self._is_read(operation)
        if not is_read:
            self.record_blocked(f"{method} {' '.join(operation)}"[:200])
        return is_read

    def _may_write(self, url: str, operation: tuple[str, ...]) -> bool:
        if self._refuses_tokens and has_token(url) and not _has(_READ_WORD, _words_of(operation)):
            return True
        return _names_a_write(url, operation)

    def _is_read(self, operation: tuple[str, ...]) -> bool:
        if ("POST", *operation) in self._reads:
            return True
        words = _words_of(operation)
        if _has(_WRITE_WORD, words):
            return False
        if self.is_opening_tab:
            return _has(_READ_WORD, words) or self._is_beside_read(operation[0])
        return self._trusts_names and _has(_READ_WORD, words)

    def _is_beside_read(self, endpoint: str) -> bool:
        """A top folder such as `/api` holds endpoints of every kind, so sharing that one says nothing."""
        folder = endpoint.rpartition("/")[0]
        others = (read[1] for read in self._reads if read[1] != endpoint)
        return urlsplit(folder).path.count("/") > 1 and any(other.rpartition("/")[0] == folder for other in others)

    def record_blocked(self, description: str) -> None:
        self.blocked_count += 1
        self._blocked[description] = None

    @property
    def warnings(self) -> list[str]:
        return [
            f"a click was kept from sending {description}, which may change the site; "
            "to allow it, click that control with an action such as click_each"
            for description in self._blocked
        ]


def _is_static_file(url: str) -> bool:
    """An icon may be named delete.png, and the script of a route edit.js."""
    return bool(re.search(r"\.(png|gif|svg|jpe?g|webp|ico|m?js|css|woff2?|ttf)$", urlsplit(url).path))


def _names_a_write(url: str, operation: tuple[str, ...]) -> bool:
    """Some sites write on GET. The last word of such a request's path, or its operation, is then usually a verb."""
    last_segment = re.sub(r"[/\d]+$", "", urlsplit(url).path).rpartition("/")[2]
    words = _words_of((last_segment, *operation[1:]))
    return is_destructive_url(url) or (len(words) <= 4 and _has(_WRITE_WORD, words) and not _has(_READ_WORD, words))
