"""Takes credentials, anti-forgery tokens and session ids out of each page, before anything else sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from crawler import rules, tree
from crawler.config import Config
from crawler.fetch import FetchRequest
from crawler.fetch.auth.masked_links import MaskedLinks
from crawler.fetch.auth.rewriting import rewrite_page
from crawler.fetch.auth.secrets import Secrets
from crawler.fetch.auth.shown_keys import shown_keys
from crawler.fetch.auth.token_store import TokenStore
from crawler.model import Fetched
from crawler.rules.url_sessions import SessionIdDetector
from crawler.urls.identity import MASK, MASKED_SESSION_PAIR

CONTENT_CHANGED = f"a password or token in the page's content was replaced with {MASK!r}"


class Redactor:
    def __init__(self, config: Config, secrets: Secrets) -> None:
        identity = config.scope.identity()
        self._config = config
        self._secrets = secrets
        self._tokens = TokenStore(config) if config.only_reads else None
        self._session_ids = SessionIdDetector(identity) if identity.needs_session_evidence else None
        self._links = MaskedLinks(identity)
        # A seed may have the word of the mask in its own address.
        for seed in filter(None, (seed.url for seed in config.seeds)):
            self._links.remember(seed, seed)

    def has_known_token(self, url: str) -> bool:
        """Whether the URL holds a value that an earlier page used as an anti-forgery token."""
        return self._tokens is not None and self._tokens.is_in(url)

    def redact(self, message: str) -> str:
        return self._secrets.redact(self._tokens.redact(message) if self._tokens else message)

    def restore(self, request: FetchRequest) -> FetchRequest:
        """Put back what was masked in the request's URL. An anti-forgery token is never put back."""
        return self._links.restore(request, has_secrets=bool(self._secrets))

    def redact_page(self, fetched: Fetched, cookies: Sequence[Mapping[str, Any]] = ()) -> Fetched:
        """`cookies` are those that the site has set, in Playwright's format."""
        if self._config.login:
            self._secrets.add_cookies(cookies)
        keys = self._keys_shown_in(fetched)
        self._secrets.add_session_tokens(keys)
        # Tokens go first. One that is also a cookie would otherwise count as a secret, and be restored in its link.
        without_tokens = self._tokens.redact_page(fetched, self._secrets.forgery_cookies) if self._tokens else fetched
        redacted = self._without_secrets(without_tokens, cookies)
        if redacted is not fetched and (keys or self._is_content_changed(fetched, redacted)):
            return replace(redacted, warnings=(*redacted.warnings, CONTENT_CHANGED))
        return redacted

    def _keys_shown_in(self, fetched: Fetched) -> set[str]:
        if not self._config.signs_in:
            return set()
        # A value in the page's own address is an id.
        return {key for capture in fetched.captures for key in shown_keys(capture.root) if key not in fetched.final_url}

    def _without_secrets(self, fetched: Fetched, cookies: Sequence[Mapping[str, Any]]) -> Fetched:
        sessions = self._session_ids.sessions_in(fetched, cookies) if self._session_ids else set()
        if not sessions and not self._secrets:
            return fetched

        def redact(data: bytes) -> bytes:
            for pair in sessions:
                data = data.replace(pair.encode(), f"{pair.partition('=')[0]}={MASK}".encode())
            return self._secrets.redact_bytes(data)

        redacted = rewrite_page(fetched, redact, static_files=True)
        if any(MASK.encode() in capture.xml for capture in redacted.captures) or redacted.routes != fetched.routes:
            for link in rules.read(self._config, fetched).links:
                masked = redact(link.target.encode(errors="replace")).decode(errors="replace")
                # A session id that is in only some of the links serves there as an anti-forgery token.
                is_token = self._session_ids and self._tokens and not sessions and MASKED_SESSION_PAIR.search(masked)
                if MASK in masked and not is_token:
                    self._links.remember(masked, link.target)
        return redacted

    def _is_content_changed(self, fetched: Fetched, redacted: Fetched) -> bool:
        """Tokens and session ids in links, forms and scripts are on most pages, and are not worth a warning."""
        if not fetched.captures:
            return fetched.document.body != redacted.document.body
        for old, new in zip(fetched.captures, redacted.captures, strict=True):
            if new is old:
                continue
            if self._secrets.has_configured_in(old.xml) or tree.text_of(old.root) != tree.text_of(new.root):
                return True
        return self._config.reads_responses and any(
            old.body != new.body and "json" in old.media_type
            for old, new in zip(fetched.responses, redacted.responses, strict=True)
        )
