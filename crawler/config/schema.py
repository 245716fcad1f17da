"""Every config key, with its default. The docstrings become docs/config-reference.md, so each key's is one line."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from crawler.config.actions import Action, with_nested
from crawler.config.auth import Login
from crawler.config.rules import Field as RecordField
from crawler.config.rules import FieldType, Rule
from crawler.config.values import (
    Count,
    Css,
    Duration,
    HeaderName,
    HeaderValue,
    Host,
    Many,
    Pattern,
    Positive,
    Section,
    Size,
    WebUrl,
    first_match,
    web_url,
)
from crawler.errors import ConfigError
from crawler.hooks import Hooks
from crawler.urls.globs import url_glob
from crawler.urls.identity import LATEST_VERSION, Identity

PRODUCT = "snapshot-crawler"
_BROWSER_PRODUCT = re.compile("Mozilla|AppleWebKit|(Headless)?Chrome|Safari|Gecko|Firefox|Version|Mobile|Edg")
RANGE = re.compile(r"\{(\d+)\.\.(\d+)(?:\.\.([1-9]\d*))?\}")


def _seed_url(text: str) -> str:
    web_url(RANGE.sub(r"\1", text))
    return text.strip() if RANGE.search(text) else web_url(text)


class Seed(Section):
    """Where a crawl starts. A plain string is short for `{url: ...}`."""

    url: Annotated[str, AfterValidator(_seed_url)] | None = None
    """A URL. A range in it, such as `{1..50}`, `{001..050}` or `{0..500..20}`, gives one URL for each number."""
    file: Path | None = None
    """A text, CSV or Excel file of URLs. The path is relative to the config."""
    column: str | None = None
    """The heading of the column of `file` to read, if several columns hold URLs."""
    sitemap: WebUrl | None = None
    """The URL of a sitemap or a sitemap index. A site's root or robots.txt means the sitemaps that it names."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.url, self.file, self.sitemap)) != 1:
            raise ValueError("a seed is a URL, {file: ...} or {sitemap: ...}")
        return self


def _as_seed(value: Any) -> Any:
    if isinstance(value, str):
        return {"url": value}
    return value


class Traps(Section):
    """Limits that stop the crawl from following endless series of URLs, such as a calendar."""

    repeats: Positive = 3
    """How many times a URL may repeat a path segment or a parameter with its value, or escape the same text."""
    copies: Positive = 3
    """The number of copies of one page after which its links that only make its URL longer are not followed."""
    growth: Positive = 20
    """The maximum number of links in a row that each only make the previous URL longer."""
    calendar: Positive = 100
    """The maximum number of pages in a row, of one URL pattern with a date, on which only dates are new."""
    empty_pages: Positive = 1000
    """The maximum number of pages in a row, of any other URL pattern, on which only their own number is new."""


class Duplicates(Section):
    """When to stop crawling a part of a site whose pages duplicate others. `true` uses these defaults."""

    pages: Positive = 20
    """How many duplicates stop a URL pattern. A folder needs twice as many, and a host three times as many."""
    share: Annotated[float, Field(ge=0.1, le=1)] = 0.8
    """The minimum share of duplicates among the latest pages of that pattern, folder or host."""


def _as_switch(value: Any) -> Any:
    """Read `true` as a section with its defaults, and `false` as no section."""
    if isinstance(value, bool | str):
        return {} if TypeAdapter(bool).validate_python(value) else None
    return value


class Scope(Section):
    """Which URLs are visited, and when to stop."""

    hosts: Many[Host] = []
    """Hosts to visit besides those of the seeds."""
    subdomains: bool = False
    """Also visit subdomains of these hosts."""
    include: Many[Pattern] = []
    """If this is set, only links that match one of these patterns are followed."""
    exclude: Many[Pattern] = []
    """Links that match one of these patterns are not followed."""
    max_depth: Count | None = None
    """The maximum number of links between a seed and a page."""
    max_pages: Positive | None = None
    """The maximum number of pages to save."""
    max_time: Duration | None = None
    """Start no more pages after a run has taken this long. The next run continues from there."""
    max_bytes: Size | None = None
    """Start no more pages after the crawl has stored this much data."""
    drop_params: Many[str] = []
    """Query parameters to remove from URLs. Well-known tracking and session parameters are removed too."""
    keep_params: Many[str] = []
    """Query parameters that are never removed. `*` keeps all of them."""
    merge_www: bool = True
    """Treat URLs that differ only in `www.`, or in http and https, as one page."""
    allow_private: bool | None = None
    """Allow loopback, private and link-local addresses. Default: only if every seed is such an address."""
    allow_destructive: bool = False
    """While signed in, also follow links with an anti-forgery token, to editors and admin areas, or like logout."""
    skip_utility_pages: bool = False
    """Do not visit the pages for editing, history, diffs, logins, printing, replying, feeds, sorting and filtering."""
    traps: Traps = Field(default_factory=Traps)
    duplicates: Annotated[Duplicates | None, BeforeValidator(_as_switch)] = None
    """Stop following links into a part of a site, or a host, whose pages are mostly duplicates."""

    _identity_version: int = PrivateAttr(LATEST_VERSION)

    def identity(self) -> Identity:
        return Identity(self.drop_params, self.keep_params, self.merge_www, self._identity_version)


class Politeness(Section):
    """How much load the crawl puts on each host, and whether it obeys the host's rules for robots."""

    per_host: Positive = 2
    """The maximum number of pages that are open at once on one host."""
    delay: Duration = 0.5
    """The time between page requests to one host."""
    robots: bool = True
    """Obey robots.txt. You can turn this off for your own sites."""
    nofollow: bool | None = None
    """Obey `nofollow` in links, in meta robots and in X-Robots-Tag. Default: the same as `robots`."""
    user_agent: HeaderValue | None = None
    """The whole User-Agent header. Default: the browser's, followed by `snapshot-crawler/VERSION`."""
    retries: Count = 2
    """How many times a page is tried again after a temporary error."""

    @property
    def obeys_nofollow(self) -> bool:
        return self.robots if self.nofollow is None else self.nofollow

    @property
    def robot_name(self) -> str:
        """The name to look up in robots.txt. In a custom User-Agent, it is the first name that is not a browser's."""
        agent = self.user_agent or ""
        compatible = re.search(r"compatible; *(\d*[A-Za-z_-][\w-]*)", agent, re.ASCII)
        products = re.findall(r"(?:^|\s)(\d*[A-Za-z_-][\w-]*)", re.sub(r"\([^)]*\)", "", agent), re.ASCII)
        own = (name for name in products if not _BROWSER_PRODUCT.fullmatch(name))
        return compatible[1] if compatible else next(own, PRODUCT)


class Viewport(Section):
    """The size of the area in which the browser shows a page."""

    width: Annotated[int, Field(ge=100, le=10_000)] = 1280
    """The width in CSS pixels."""
    height: Annotated[int, Field(ge=100, le=10_000)] = 800
    """The height in CSS pixels."""


def _as_viewport(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"(\d+)\s*[x×]\s*(\d+)", value)):
        return {"width": match[1], "height": match[2]}
    return value


class Browser(Section):
    """How the browser runs, and how it appears to sites."""

    tabs: Annotated[int, Field(gt=0, le=512)] | None = None
    """The total number of tabs. By default it follows the load and the free memory, also in a container."""
    contexts: Positive | None = None
    """The number of browser contexts for the tabs. Default: one for every six tabs. Always one when signed in."""
    timeout: Annotated[Duration, Field(gt=0)] = 30
    """The maximum time to wait for a page to load and become ready, and for each action."""
    viewport: Annotated[Viewport | None, BeforeValidator(_as_viewport)] = None
    """The size of the page, as `1280x800` or as a width and a height."""
    device: str | None = None
    """A device to emulate, by its name in Playwright, such as `iPhone 15` or `Pixel 7`."""
    locale: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")] | None = None
    """The browser's language, such as `zh-CN`."""
    timezone: str | None = None
    """The browser's time zone, such as `Asia/Shanghai`."""
    block: Many[str] = []
    """URLs that pages may not load. `*` matches any text."""
    ignore_https_errors: bool = False
    """Accept expired, self-signed and other bad certificates, on every host and also with `render: http`."""
    cdp_url: Annotated[str, Field(pattern=r"^(http|ws)s?://")] | None = None
    """Use a running browser and its session, such as `http://127.0.0.1:9222`. The crawl then counts as signed in."""
    headed: bool = False
    """Show the browser's window."""
    slow_motion: Duration = 0
    """When the window is shown, pause for this long on each page and action."""
    pause_on_missing: bool = False
    """When the window is shown, pause on a page that lacks a required field until you continue."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError(f"unknown time zone {zone!r}; write a name such as Asia/Shanghai")
        return zone

    def is_blocked(self, url: str) -> bool:
        return any(url_glob(f"*{pattern}*")(url) for pattern in self.block)


class Snapshot(Section):
    """What is kept of each page."""

    assets: bool = True
    """Keep the responses that the page loaded. With `false`, only the DOM is kept."""
    replay: bool = True
    """Also keep scripts and API responses, for WARC replay. `false` keeps only what snapshots and rules need."""
    screenshot: bool = False
    """Keep a screenshot of the live page, for `crawler verify` to compare with."""
    remove_banners: bool = False
    """Also remove consent boxes from the capture, without accepting them. The offline copy always hides them."""
    interactive: bool = False
    """Record what tabs, menus, dialogs and carousels show, so that they work in the offline copy."""


class Limits(Section):
    """Input that exceeds one of these limits is refused, with a message that names the key."""

    dom_bytes: Size = 50_000_000
    """The maximum size of one page's HTML, and of its captured tree."""
    dom_depth: Annotated[int, Field(gt=0, le=2000)] = 1500
    """The maximum nesting depth of one page's elements."""
    asset_bytes: Size = 25_000_000
    """The maximum size of one response that a page loads."""
    file_bytes: Size = 100_000_000
    """The maximum size of one linked file, such as a PDF."""
    media_bytes: Size = 100_000_000
    """The maximum size of one video or audio file in a page. A larger one leaves a still frame and a warning."""
    links_per_page: Positive = 100_000
    """The maximum number of distinct links that are kept from one page."""
    url_length: Positive = 8000
    """The maximum number of characters in one URL."""
    sitemap_bytes: Size = 100_000_000
    """The maximum size of one sitemap after it is decompressed."""
    seeds: Positive = 10_000_000
    """The maximum number of URLs that one seed with a range may give."""
    document_time: Annotated[Duration, Field(gt=0)] = 60
    """The maximum time for reading the text of one PDF or office file."""
    document_memory: Size = 1_000_000_000
    """The maximum memory for reading the text of one PDF or office file."""


class Expect(Section):
    """What a good crawl must produce. If it does not, `crawler run` exits with status 1."""

    min_pages: Count | None = None
    """The minimum number of saved pages."""
    min_records: Count | None = None
    """The minimum number of records."""
    max_failures: Annotated[str, Field(pattern=r"^\d+$|^\d+(\.\d+)?%$")] | None = None
    """The maximum number of failed pages, or their maximum share, such as `5%`."""
    max_drop: Annotated[str, Field(pattern=r"^(100|\d\d?(\.\d+)?)%$")] | Literal[False] = "50%"
    """In a refresh, how far a rule's records or a field's fill rate may fall. `false` turns this check off."""


class Diff(Section):
    """How `crawler diff` compares pages."""

    ignore: Many[Css] = []
    """Selectors for elements whose text and images are not compared, such as clocks and adverts."""


class Storage(Section):
    """Where a crawl that several workers share is stored. `${NAME}` is read from the environment."""

    database: str
    """A PostgreSQL URL, `postgresql://user@host/name`. Start with an empty database for this archive alone."""
    blobs: str
    """Where the content is stored: `s3://bucket/prefix`, or a folder that every worker can reach."""
    endpoint: str | None = None
    """The URL of the S3 server. Default: `AWS_ENDPOINT_URL`, or else Amazon's server."""
    lease: Annotated[Duration, Field(ge=1)] = 30
    """How long a worker may send no heartbeat before its pages are given to other workers."""
    patience: Duration = 600
    """How long a worker keeps retrying when the database or the blob store is unreachable."""
    replace_config: bool = False
    """Replace the crawl's stored config with this one, if it differs and no worker is running."""


class Config(Section):
    """The settings of one crawl: where it starts, what it visits and what it keeps."""

    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=80)] | None = None
    """The name of the archive, which is stored in `snapshots/<name>/`. Default: the config file's name."""
    seeds: Annotated[Many[Annotated[Seed, BeforeValidator(_as_seed)]], Field(min_length=1)]
    """Where the crawl starts."""
    render: Literal["browser", "auto", "http"] = "browser"
    """`browser` runs each page's JavaScript. `http` uses no browser. `auto` takes shortcuts after testing them."""
    order: Literal["content", "breadth", "depth", "focused"] = "content"
    """Which page is next: the nearest but utility pages last; the nearest; the farthest; or the best for `topic`."""
    topic: Many[str] = []
    """Words that describe the pages that you want, for `order: focused`."""
    wait_for: Css | None = None
    """On every page, wait until an element matches this selector."""
    actions: Many[Action] = []
    """Steps to run on every page before it is captured."""
    scroll: bool = True
    """Scroll through pages that react to scrolling, so that they load their lazy content."""
    discover: bool = False
    """Click tabs, pagers, rows and menus, to find the pages that have no links. Requests that write are blocked."""
    headers: dict[HeaderName, HeaderValue] = {}
    """Extra request headers, sent to in-scope and login hosts only. `${NAME}` is read from the environment."""
    proxy: str | None = None
    """A proxy, as `http://[user:password@]host:port` or `socks5://host:port`. It may hold `${NAME}`."""
    hooks: Path | None = None
    """A Python file with `on_page`, `on_link` or `on_record`. The path is relative to the config."""
    scope: Scope = Field(default_factory=Scope)
    politeness: Politeness = Field(default_factory=Politeness)
    browser: Browser = Field(default_factory=Browser)
    snapshot: Snapshot = Field(default_factory=Snapshot)
    login: Login | None = None
    storage: Storage | None = None
    limits: Limits = Field(default_factory=Limits)
    expect: Expect = Field(default_factory=Expect)
    diff: Diff = Field(default_factory=Diff)
    rules: Many[Rule] = []

    _file: Path | None = PrivateAttr(None)
    _loaded_hooks: Hooks | None = PrivateAttr(None)

    @field_validator("rules")
    @classmethod
    def _check_rules(cls, rules: list[Rule], info: ValidationInfo) -> list[Rule]:
        names = [rule.name for rule in rules]
        carried = {name for rule in rules for follow in rule.follow or () for name in follow.carry}
        actions = [*with_nested(info.data.get("actions", ())), *(step for rule in rules for step in rule.all_actions)]
        carried |= {action.as_ for action in actions if action.as_}
        for rule in rules:
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named {rule.name!r}; rename one")
            of_row = rule.model_copy(update={"detail": None}).field_types
            if late := [name for name in rule.key if name in rule.field_types and name not in of_row]:
                raise ValueError(
                    f"the key {late[0]!r} of the rule {rule.name!r} is a field of its detail, "
                    "which a row may lack; use a field of the row"
                )
            if unknown := [name for name in rule.key if name not in rule.field_types and name not in carried]:
                raise ValueError(f"the key {unknown[0]!r} of the rule {rule.name!r} is none of its fields")
        return rules

    @model_validator(mode="after")
    def _focused_order_has_topic(self) -> Self:
        if self.order == "focused" and not re.search(r"[^\W_]", "".join(self.topic)):
            raise ValueError("order: focused needs words to steer by, such as topic: solar panels")
        return self

    @model_validator(mode="after")
    def _running_browser_keeps_its_settings(self) -> Self:
        if self.browser.cdp_url:
            names = ("contexts", "viewport", "device", "locale", "timezone", "ignore_https_errors")
            used = {f"browser.{name}": getattr(self.browser, name) for name in names}
            used |= {"login": self.login, "proxy": self.proxy, f"render: {self.render}": self.render != "browser"}
            if conflicts := [name for name, value in used.items() if value]:
                raise ValueError(f"browser.cdp_url uses that browser's session and settings; remove {conflicts[0]}")
        return self

    def path(self, written: Path) -> Path:
        """Resolve a path that the config holds. Such paths are relative to the config's file."""
        return (self._file.parent if self._file else Path()) / written.expanduser()

    def file_from(self, folder: Path) -> str | None:
        """Return the path of the config's file relative to `folder`.

        Return None if the config has no file, or if no relative path exists, as between two Windows drives.
        """
        with suppress(ValueError):
            if self._file:
                return Path(os.path.relpath(self._file.resolve(), folder.resolve())).as_posix()
        return None

    def with_hooks(self, given: object = None) -> Self:
        """Return a copy with the given hooks, or else those of the file that `hooks` names.

        This runs the file. Call it only on a config that the user has passed, never on one found through an archive.
        """
        if isinstance(given, str | os.PathLike):
            hooks = Hooks.from_file(Path(given), self.browser.timeout)
        elif given is not None:
            hooks = Hooks(given, self.browser.timeout)
        elif self.hooks:
            hooks = Hooks.from_file(self.path(self.hooks), self.browser.timeout)
        else:
            return self
        if hooks.has_on_page and self.render == "http":
            raise ConfigError("hooks: on_page needs a browser, but render is http")
        copy = self.model_copy()
        copy._loaded_hooks = hooks
        return copy

    @property
    def loaded_hooks(self) -> Hooks | None:
        return self._loaded_hooks

    def __getstate__(self) -> dict[Any, Any]:
        """A copy for a worker process has no hooks. They stay with the user's program, and may not be picklable."""
        state = super().__getstate__()
        return state | {"__pydantic_private__": state["__pydantic_private__"] | {"_loaded_hooks": None}}

    @property
    def has_page_hook(self) -> bool:
        return self._loaded_hooks is not None and self._loaded_hooks.has_on_page

    def rules_for(self, url: str) -> list[Rule]:
        return [rule for rule in self.rules if not rule.match or first_match(rule.match, url)]

    @property
    def all_actions(self) -> list[Action]:
        """Every action that may run on a page, at any depth. The login steps are not among them."""
        return [*with_nested(self.actions), *(action for rule in self.rules for action in rule.all_actions)]

    @property
    def signs_in(self) -> bool:
        """Whether the crawl sends credentials, through `login`, the user's own browser or a header."""
        if self.login is not None or self.browser.cdp_url:
            return True
        return bool(re.search("(?i)auth|cookie|token|key", " ".join(self.headers)))

    @property
    def only_reads(self) -> bool:
        """Whether the crawl must refuse the links that could change the site."""
        return self.signs_in and not self.scope.allow_destructive

    def with_identity_version(self, version: int) -> Self:
        """Return a copy that tells URLs apart by the rules of an existing archive."""
        scope = self.scope.model_copy()
        scope._identity_version = version
        return self.model_copy(update={"scope": scope})

    @property
    def reads_responses(self) -> bool:
        """Whether any field of a rule reads JSON from the responses that a page loaded."""
        return any(spec.response for spec in self._all_fields())

    @property
    def saves_files(self) -> bool:
        return any(spec.type == "file" for spec in self._all_fields())

    @property
    def carries_fields(self) -> bool:
        return any(follow.carry for rule in self.rules for follow in rule.follow or ())

    @property
    def uses_plugins(self) -> bool:
        return any(spec.type not in get_args(FieldType) for spec in self._all_fields())

    def _all_fields(self) -> list[RecordField]:
        specs = [spec for rule in self.rules for spec in (rule.each, *rule.all_fields.values()) if spec]
        specs += [spec for rule in self.rules for follow in rule.all_follows for spec in follow.carry.values()]
        for spec in specs:
            specs += spec.fields.values()
        return specs

    def for_archive(self) -> dict[str, Any]:
        """Return the settings that an archive stores, which are all except those that can hold credentials or code."""
        left_out: dict[str, Any] = dict.fromkeys(("login", "headers", "proxy", "storage", "hooks"), True)
        left_out["browser"] = {"cdp_url"}
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=left_out)
