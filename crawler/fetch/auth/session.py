"""Who the crawl is to a site: its cookies and storage, and the headers that only trusted hosts get."""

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
from crawler.fetch.auth.secrets import Secrets

State = dict[str, Any]


class Session:
    """`state` is Playwright's storage state, with `sessionStorage` by origin added."""

    def __init__(self, config: Config, in_scope: Callable[[str], bool], named_sites: set[str]) -> None:
        self._config = config
        self._in_scope = in_scope
        self._named_sites = named_sites
        self._headers = {name: expand(value) for name, value in config.headers.items()}
        self.secrets = Secrets.of(config)
        self.state: State = {"cookies": [], "origins": []}
        if any("\n" in value or "\r" in value for value in self._headers.values()):
            raise ConfigError("headers: a value from the environment holds a line break")
        if login := config.login:
            if login.basic:
                pair = f"{expand(login.basic.username)}:{expand(login.basic.password)}"
                self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
                self.secrets.add(self._headers["Authorization"].removeprefix("Basic "))
            self._load(login.cookies and config.path(login.cookies))

    @property
    def path(self) -> Path:
        login = self._config.login
        return self._config.path((login and login.session) or Path(f"{self._config.name}.session.json"))

    def _load(self, cookie_file: Path | None) -> None:
        is_kept = self.path.exists()
        if is_kept:
            try:
                self.state |= json.loads(read_text(self.path))
            except (ValueError, TypeError):
                raise ConfigError(f"{self.path}: not a session file; delete it and sign in again") from None
        if cookie_file:
            cookies, kept = read_cookies(cookie_file), self.state["cookies"]
            is_newer = not is_kept or cookie_file.stat().st_mtime > self.path.stat().st_mtime
            ours = [cookie for cookie in cookies if self._is_ours(cookie["domain"])]
            self.state["cookies"] = kept + ours if is_newer else ours + kept
        self.secrets.add_state(self.state)

    def _is_ours(self, domain: str) -> bool:
        """A cookies.txt often holds a whole browser's cookies, which other sites' frames must not get."""
        hosts = (urls.hostname(f"http://{site}") for site in self._named_sites)
        name = domain.lstrip(".").removeprefix("www.")
        return any(f".{host}".endswith(f".{name}") or self._in_scope(f"http://{name}/") for host in hosts)

    def begin(self, state: State) -> None:
        self.secrets.add_state(state)
        self.keep(state)

    def keep(self, state: State) -> None:
        self.state |= state
        if self.state["cookies"] or self.state["origins"] or self.state.get("sessionStorage"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # mkstemp makes the file 0600 from its first byte.
            descriptor, draft = tempfile.mkstemp(dir=self.path.parent, suffix=".session.json")
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                json.dump(self.state, file)
            os.replace(draft, self.path)

    @property
    def has_headers(self) -> bool:
        return bool(self._headers)

    def is_login_host(self, url: str) -> bool:
        login = self._config.login
        return login is not None and urls.site(url) in (*login.hosts, login.url and urls.site(login.url))

    def headers_for(self, url: str) -> dict[str, str]:
        return self._headers if self._headers and self.is_trusted(url) else {}

    def is_trusted(self, url: str) -> bool:
        return urls.is_web(url) and (self._in_scope(url) or self.is_login_host(url))


def check_environment(config: Config) -> None:
    """Fail now, and not at the step that needs it, if a variable is not set."""
    steps = [*config.actions, *(action for rule in config.rules for action in rule.actions)]
    texts = [*config.headers.values(), config.proxy, *(step.value for step in steps)]
    if config.login:
        texts += [step.value for step in config.login.steps]
        texts += [config.login.basic.username, config.login.basic.password] if config.login.basic else []
    for text in texts:
        if text and VARIABLE.search(text):
            expand(text)


def read_cookies(path: Path) -> list[dict[str, Any]]:
    cookies = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        entry = line.strip(" ").removeprefix("#HttpOnly_")
        if not entry.strip() or entry.startswith("#"):
            continue
        parts = entry.split("\t") if "\t" in entry else entry.split(None, 6)
        try:
            domain, subdomains, where, secure, expires, name, value = [*parts, ""][:7]
            until = float(expires or 0)
        except ValueError:
            raise ConfigError(
                f"{path}:{number}: not a line of cookies.txt, which has seven fields between tabs"
            ) from None
        is_shared = subdomains.upper() == "TRUE" and not domain.replace(".", "").isdigit() and "." in domain
        cookies.append(
            {
                "name": name,
                "value": value,
                "domain": "." * is_shared + domain.lstrip(".").rsplit(":", 1)[0],
                "path": where,
                "secure": secure.upper() == "TRUE",
                "httpOnly": line.startswith("#HttpOnly_"),
                "expires": min(until, 2**35) if until > 0 else -1,
                "sameSite": "Lax",
            }
        )
    return cookies
