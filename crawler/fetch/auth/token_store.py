"""Learns a session's anti-forgery tokens from its pages, and keeps them out of the archive."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from cachetools import LRUCache

from crawler import urls
from crawler.config import Config
from crawler.fetch.auth.rewriting import is_static, rewrite_page
from crawler.mime.headers import is_text
from crawler.model import Fetched
from crawler.rules import forgery_tokens

_MAX_REMEMBERED = 20_000
_MIN_LENGTH = 8
# Sites escape a token's punctuation in many ways, so tokens are found by their runs of letters and digits. The first
# two alternatives keep the digits of an escape, such as %3D, out of the run that follows it.
_RUN = re.compile(rb"%(?:25)*[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|([A-Za-z0-9]{8,})")
_WORDS = re.compile(rb"[A-Za-z][a-z]{1,14}(?:[A-Z][a-z]{2,14})*")
_URL_IN_TEXT = re.compile(r"https?://\S+")
_MASK = forgery_tokens.TOKEN_MASK.encode()


class TokenStore:
    def __init__(self, config: Config) -> None:
        self._rules_text = str(config.for_archive().get("rules", ""))
        self._runs: LRUCache[bytes, bool] = LRUCache(_MAX_REMEMBERED)

    def is_in(self, url: str) -> bool:
        """Whether the URL holds a token that an earlier page showed."""
        return any(run in self._runs for run in _RUN.findall(url.encode(errors="replace")))

    def redact(self, message: str) -> str:
        tokens = {token for url in _urls_in(message) for token in forgery_tokens.tokens_in_url(url)}
        return self._redact(message.encode(errors="replace"), _runs_of(tokens), _short_forms(tokens)).decode()

    def redact_page(self, fetched: Fetched, from_cookies: set[str]) -> Fetched:
        tokens = _tokens_of(fetched) | from_cookies
        # The page's own URL is being crawled, so it must stay as it is. It can hold a token only if it is a seed.
        own_url = fetched.redirects[0] if fetched.redirects else fetched.final_url
        tokens = {token for token in tokens if token not in unquote(own_url) and forgery_tokens.TOKEN_MASK not in token}
        runs, short_forms = _runs_of(tokens), _short_forms(tokens)
        self._runs.update(dict.fromkeys(runs, True))
        # These may also be ids. So they are masked on this page only, and later links to them are still followed.
        for capture in fetched.captures:
            fields = forgery_tokens.tokens_only_in_forms(capture.root, fetched.final_url)
            runs |= _runs_of(value for name, value in fields.items() if name not in self._rules_text)
        if not self._runs and not runs and not short_forms:
            return fetched
        kept = frozenset(_RUN.findall(own_url.encode()))
        return rewrite_page(fetched, lambda data: self._redact(data, runs, short_forms, kept), static_files=False)

    def _redact(
        self, data: bytes, runs: set[bytes], short_forms: set[bytes], kept: frozenset[bytes] = frozenset()
    ) -> bytes:
        found = {run for run in set(_RUN.findall(data)) - kept if run in runs or run in self._runs}
        if found:
            data = _RUN.sub(lambda match: _MASK if match[1] in found else match[0], data)
        for form in short_forms:
            data = data.replace(form, _MASK)
        return data


def _urls_in(message: str) -> list[str]:
    return [url.rstrip(",.)") for url in _URL_IN_TEXT.findall(message)]


def _tokens_of(fetched: Fetched) -> set[str]:
    tokens = set()
    in_warnings = [url for warning in fetched.warnings for url in _urls_in(warning)]
    refused = [url for url in in_warnings if not any(url == response.url for response in fetched.responses)]
    for capture in fetched.captures:
        tokens |= forgery_tokens.tokens_in_page(capture.root, fetched.final_url, [*fetched.routes, *refused])
        tokens |= forgery_tokens.tokens_in_source(capture.xml)
    if not fetched.captures:
        return tokens
    if fetched.document.body:
        tokens |= forgery_tokens.tokens_in_scripts(fetched.document.body, fetched.captures[-1].xml)
    for response in (fetched.document, *fetched.responses):
        if urls.is_web(response.url) and not is_static(response):
            tokens |= forgery_tokens.tokens_in_source(
                f"{response.url} {response.request_body}".encode(errors="replace")
            )
            if response.body and is_text(response.media_type):
                tokens |= forgery_tokens.tokens_in_source(response.body)
    return tokens


def _runs_in(token: str) -> list[bytes]:
    """A part of a token that is only a word or a number may also be ordinary content, so it is left out."""
    runs = [run for run in _RUN.findall(token.encode(errors="replace")) if run]
    if re.fullmatch("[0-9a-f]{10,}", token):
        return runs
    return [run for run in runs if not run.isdigit() and not _WORDS.fullmatch(run)]


def _runs_of(tokens: Iterable[str]) -> set[bytes]:
    return {run for token in tokens for run in _runs_in(token)}


def _short_forms(tokens: Iterable[str]) -> set[bytes]:
    """Return the spellings of the tokens that have no long run, and so must be searched for whole."""
    short = [token for token in tokens if len(token) >= _MIN_LENGTH and not token.isalnum() and not _runs_in(token)]
    return {form.encode() for token in short if re.search(r"\d", token) for form in (token, quote(token, safe=""))}
