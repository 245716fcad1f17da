"""The login session of a crawl: its cookies and storage, and the headers that are sent only to trusted hosts."""

import base64
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crawler import urls
from crawler.config import Config
from crawler.config.load import read_text
from crawler.config.values import VARIABLE, expand
from crawler.errors import ConfigError
from crawler.fetch.auth.cookies_txt import read_cookies
from crawler.fetch.auth.redactor import Redactor
from crawler.fetch.auth.secrets import Secrets

State = dict[str, Any]


class Session:
    """Loads and saves the session. `state` is Playwright's storage state, with `sessionStorage` by origin added."""

    def __init__(self, config: Config, in_scope: Callable[[str], bool], named_sites: set[str]) -> None:
        self._config = config
        self._in_scope = in_scope
        self._named_sites = named_sites
        self._headers = {name: expand(value) for name, value in config.headers.items()}
        self.secrets = Secrets.of(config)
        self.redactor = Redactor(config, self.secrets)
        self.state: State = {"cookies": [], "origins": []}
        if any("\n" in value or "\r" in value for value in self._headers.values()):
            raise ConfigError("headers: a value from the environment holds a line break")
        if login := config.login:
            if login.basic:
                pair = f"{expand(login.basic.username)}:{expand(login.basic.password)}"
                self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
                self.secrets.add(self._headers["Authorization"].removeprefix("Basic "))
            self._load(config.path(login.cookies) if login.cookies else None)

    @property
    def path(self) -> Path:
        """The file in which the session is saved between runs."""
        login = self._config.login
        if login and login.session:
            return self._config.path(login.session)
        return self._config.path(Path(f"{self._config.name}.session.json"))

    def _load(self, cookie_file: Path | None) -> None:
        has_saved_session = self.path.exists()
        if has_saved_session:
            try:
                self.state |= json.loads(read_text(self.path))
            except (ValueError, TypeError):
                raise ConfigError(f"{self.path}: not a session file; delete it and sign in again") from None
        if cookie_file:
            saved = self.state["cookies"]
            imported = [cookie for cookie in read_cookies(cookie_file) if self._is_crawled_domain(cookie["domain"])]
            is_newer = not has_saved_session or cookie_file.stat().st_mtime > self.path.stat().st_mtime
            # A later cookie replaces an earlier one of the same name, so those of the newer file go last.
            self.state["cookies"] = saved + imported if is_newer else imported + saved
        self.secrets.add_state(self.state)

    def _is_crawled_domain(self, domain: str) -> bool:
        """A cookies.txt often holds all cookies of a browser. Those of other sites must not be sent to their frames."""
        hosts = (urls.hostname(f"http://{site}") for site in self._named_sites)
        name = domain.lstrip(".").removeprefix("www.")
        return any(f".{host}".endswith(f".{name}") or self._in_scope(f"http://{name}/") for host in hosts)

    def start(self, state: State) -> None:
        """Use the state from a new sign-in, and treat its tokens as secrets."""
        self.secrets.add_state(state)
        self.save(state)

    def save(self, state: State) -> None:
        """Update the session, and save it unless it is empty."""
        self.state |= state
        if self.state["cookies"] or self.state["origins"] or self.state.get("sessionStorage"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # mkstemp creates the file with mode 0600, so other users can never read it.
            descriptor, temporary_path = tempfile.mkstemp(dir=self.path.parent, suffix=".session.json")
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                json.dump(self.state, file)
            os.replace(temporary_path, self.path)

    @property
    def has_headers(self) -> bool:
        return bool(self._headers)

    def is_login_host(self, url: str) -> bool:
        login = self._config.login
        if login is None:
            return False
        site = urls.site(url)
        return site in login.hosts or (login.url is not None and site == urls.site(login.url))

    def headers_for(self, url: str) -> dict[str, str]:
        return self._headers if self._headers and self.is_trusted(url) else {}

    def is_trusted(self, url: str) -> bool:
        """Return whether credentials may be sent to this URL."""
        return urls.is_web(url) and (self._in_scope(url) or self.is_login_host(url))


def check_environment(config: Config) -> None:
    """Raise ConfigError if the config uses an environment variable that is not set, before any step needs it."""
    texts = [*config.headers.values(), config.proxy, *(text for step in config.all_actions for text in step.texts)]
    if config.login:
        texts += [step.value for step in config.login.steps]
        if config.login.basic:
            texts += [config.login.basic.username, config.login.basic.password]
    for text in texts:
        if text and VARIABLE.search(text):
            expand(text)
