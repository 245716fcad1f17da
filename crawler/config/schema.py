"""Every config key, with its default and its line of documentation."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, TypeAdapter, field_validator, model_validator

from crawler import urls
from crawler.config.actions import Action
from crawler.config.auth import Login
from crawler.config.rules import Rule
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

PRODUCT = "snapshot-crawler"
_BROWSER_PRODUCT = re.compile("Mozilla|AppleWebKit|(Headless)?Chrome|Safari|Gecko|Firefox|Version|Mobile|Edg")
RANGE = re.compile(r"\{(\d+)\.\.(\d+)(?:\.\.([1-9]\d*))?\}")


def _seed_url(text: str) -> str:
    web_url(RANGE.sub(r"\1", text))
    return text.strip() if RANGE.search(text) else web_url(text)


class Seed(Section):
    """Where a crawl starts. A plain string stands for `{url: ...}`."""

    url: Annotated[str, AfterValidator(_seed_url)] | None = None
    """A URL. `{1..50}`, `{001..050}` and `{0..500..20}` in it stand for each number of the range."""
    file: Path | None = None
    """A UTF-8 text or CSV file of URLs, relative to the config."""
    column: str | None = None
    """For `file`: the heading of the column to read, when several hold URLs."""
    sitemap: WebUrl | None = None
    """A sitemap or sitemap index. A site's root or its robots.txt stands for the sitemaps named there."""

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
    """Limits that end endless URL spaces."""

    repeats: Positive = 3
    """Times that one path segment, or one query parameter with its value, may occur in a URL."""
    growth: Positive = 20
    """Links in a row that each only lengthen the URL before."""
    calendar: Positive = 100
    """Pages in a row, of one dated URL shape, that show nothing new but dates."""
    empty_pages: Positive = 1000
    """Pages in a row, of any other URL shape, that show nothing new but their own number."""


class Duplicates(Section):
    """When to give up on a section or a host whose pages repeat others. `true` takes these defaults."""

    pages: Positive = 20
    """Duplicates that end a kind of page. A folder needs twice as many, and a host three times."""
    share: Annotated[float, Field(ge=0.1, le=1)] = 0.8
    """The least share of its latest pages that they must be."""


def _as_switch(value: Any) -> Any:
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
    """Where given, only links that match one of these are followed."""
    exclude: Many[Pattern] = []
    """Links that match one of these are not followed."""
    max_depth: Count | None = None
    """The most links between a seed and a page."""
    max_pages: Positive | None = None
    """The most pages saved."""
    max_time: Duration | None = None
    """Start no page after a run has taken this long. The next run goes on from there."""
    max_bytes: Size | None = None
    """Start no page once the crawl has stored this much."""
    drop_params: Many[str] = []
    """Query parameters that do not change a page, besides well-known tracking and session ones."""
    keep_params: Many[str] = []
    """Query parameters never to drop. `*` keeps all."""
    merge_www: bool = True
    """URLs that differ only in `www.`, or in http and https, are one page."""
    allow_private: bool | None = None
    """Let pages reach loopback, private and link-local addresses. Default: only if every seed is one."""
    allow_destructive: bool = False
    """While signed in, also follow links that look like logout or delete."""
    traps: Traps = Field(default_factory=Traps)
    duplicates: Annotated[Duplicates | None, BeforeValidator(_as_switch)] = None
    """Stop following a section or host that yields mostly duplicates."""

    def identity(self) -> urls.Identity:
        return urls.Identity(self.drop_params, self.keep_params, self.merge_www)


class Politeness(Section):
    """How gently each host is treated."""

    per_host: Positive = 2
    """Pages open at once on one host."""
    delay: Duration = 0.5
    """Time between page requests to one host."""
    robots: bool = True
    """Obey robots.txt, `nofollow`, meta robots and X-Robots-Tag. Turn off for your own sites."""
    user_agent: HeaderValue | None = None
    """The whole User-Agent. Default: the browser's, followed by `snapshot-crawler/VERSION`."""
    retries: Count = 2
    """Further attempts after a temporary error."""

    @property
    def robot_name(self) -> str:
        """The name that robots.txt knows us by: in a custom User-Agent, the first that is not a browser's."""
        agent = self.user_agent or ""
        compatible = re.search(r"compatible; *([A-Za-z_-]+)", agent)
        products = re.findall(r"(?:^|\s)([A-Za-z_-]+)", re.sub(r"\([^)]*\)", "", agent))
        own = (name for name in products if not _BROWSER_PRODUCT.fullmatch(name))
        return compatible[1] if compatible else next(own, PRODUCT)


class Viewport(Section):
    width: Annotated[int, Field(ge=100, le=10_000)] = 1280
    """In CSS pixels."""
    height: Annotated[int, Field(ge=100, le=10_000)] = 800
    """In CSS pixels."""


def _as_viewport(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"(\d+)\s*[x×]\s*(\d+)", value)):
        return {"width": match[1], "height": match[2]}
    return value


class Browser(Section):
    """The browser, and the visitor that it plays."""

    tabs: Annotated[int, Field(gt=0, le=512)] | None = None
    """Tabs in all. Default: by cores and memory."""
    contexts: Positive | None = None
    """Contexts that the tabs are spread over. Default: one for six tabs, and always one when signed in."""
    timeout: Annotated[Duration, Field(gt=0)] = 30
    """The longest wait for a page to load and settle, and for each action."""
    viewport: Annotated[Viewport | None, BeforeValidator(_as_viewport)] = None
    """`1280x800`, or a width and height."""
    device: str | None = None
    """A device that Playwright knows, such as `iPhone 15` or `Pixel 7`."""
    locale: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")] | None = None
    """Such as `zh-CN`."""
    timezone: str | None = None
    """Such as `Asia/Shanghai`."""
    block: Many[str] = []
    """URLs that pages may not load. `*` stands for anything."""
    headed: bool = False
    """Show the browser's window."""
    slow_motion: Duration = 0
    """In a window, linger this long on each page and action."""
    pause_on_missing: bool = False
    """In a window, hold a page that lacks a required field until you let it go."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError(f"unknown time zone {zone!r}; write a name such as Asia/Shanghai")
        return zone


class Snapshot(Section):
    """What is kept of each page."""

    assets: bool = True
    """Keep the responses that the page loaded. `false`: the DOM only."""
    replay: bool = True
    """Keep scripts and API replies too, which WARC replay needs. `false`: only what snapshots and rules need."""
    screenshot: bool = False
    """Keep a screenshot of the live page, for `crawler verify` to compare with."""
    remove_banners: bool = False
    """Remove cookie banners, without accepting them."""


class Limits(Section):
    """Sizes past which input is refused, with a message that names the key."""

    dom_bytes: Size = 50_000_000
    """One page's HTML, and its captured tree."""
    dom_depth: Annotated[int, Field(gt=0, le=2000)] = 1500
    """Nesting of one page's elements."""
    asset_bytes: Size = 25_000_000
    """One response that a page loads."""
    file_bytes: Size = 100_000_000
    """One linked file, such as a PDF."""
    links_per_page: Positive = 100_000
    """Distinct links kept from one page."""
    url_length: Positive = 8000
    """Characters in one URL."""
    sitemap_bytes: Size = 100_000_000
    """One sitemap, once unpacked."""
    seeds: Positive = 10_000_000
    """URLs that one range may stand for."""
    document_time: Annotated[Duration, Field(gt=0)] = 60
    """Reading the text of one PDF or office file."""
    document_memory: Size = 1_000_000_000
    """Memory for that."""


class Expect(Section):
    """What a good crawl gives. A miss makes `crawler run` exit 1."""

    min_pages: Count | None = None
    """The fewest pages saved."""
    min_records: Count | None = None
    """The fewest records."""
    max_failures: Annotated[str, Field(pattern=r"^\d+$|^\d+(\.\d+)?%$")] | None = None
    """The most failed pages: a number, or a share such as `5%`."""


class Diff(Section):
    """How `crawler diff` compares pages."""

    ignore: Many[Css] = []
    """Elements whose text is left out, such as clocks and tokens."""


class Storage(Section):
    """Where a crawl is kept that several workers share. `${NAME}` is read from the environment."""

    database: str
    """`postgresql://user@host/name`: an empty database, for this archive alone."""
    blobs: str
    """`s3://bucket/prefix`, or a folder that every worker has."""
    endpoint: str | None = None
    """The S3 server's URL. Default: `AWS_ENDPOINT_URL`, else Amazon's."""
    lease: Annotated[Duration, Field(ge=1)] = 30
    """How long a worker may be silent before its pages go to others."""
    patience: Duration = 600
    """How long a worker waits for a database or a store that is away."""
    replace_config: bool = False
    """Make this the crawl's config, if it differs and no worker is running."""


class Config(Section):
    """One site, and what to keep of it."""

    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=80)] | None = None
    """Names the archive, `snapshots/<name>/`. Default: the config file's name."""
    seeds: Annotated[Many[Annotated[Seed, BeforeValidator(_as_seed)]], Field(min_length=1)]
    """Where the crawl starts."""
    render: Literal["browser", "auto", "http"] = "browser"
    """`browser` runs each page's JavaScript; `http` starts no browser; `auto` takes short cuts that it has tested."""
    order: Literal["breadth", "depth", "focused"] = "breadth"
    """Which of a host's pages is next: the nearest to a seed, the farthest, or the most promising for `topic`."""
    topic: Many[str] = []
    """For `order: focused`: words of the pages that you want."""
    wait_for: Css | None = None
    """On every page, wait until this matches."""
    actions: Many[Action] = []
    """Steps to run on every page before it is captured."""
    scroll: bool = True
    """Scroll through pages that react to scrolling, to bring in what they load lazily."""
    discover: bool = False
    """Click things that are not links, to find the routes that they lead to. Never submits a form."""
    headers: dict[HeaderName, HeaderValue] = {}
    """Extra request headers, sent to in-scope and login hosts only. `${NAME}` is read from the environment."""
    proxy: str | None = None
    """`http://[user:password@]host:port`. `${NAME}` is read from the environment."""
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

    @field_validator("rules")
    @classmethod
    def _rules_agree(cls, rules: list[Rule]) -> list[Rule]:
        names = [rule.name for rule in rules]
        carried = {name for rule in rules for follow in rule.follow or () for name in follow.carry}
        for rule in rules:
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named {rule.name!r}; rename one")
            if unknown := [name for name in rule.key if name not in rule.fields and name not in carried]:
                raise ValueError(f"the key {unknown[0]!r} of the rule {rule.name!r} is none of its fields")
        return rules

    @model_validator(mode="after")
    def _topic_goes_with_focus(self) -> Self:
        if self.order == "focused" and not re.search(r"[^\W_]", "".join(self.topic)):
            raise ValueError("order: focused needs words to steer by, such as topic: solar panels")
        return self

    def path(self, written: Path) -> Path:
        """Paths in a config are relative to its file."""
        return (self._file.parent if self._file else Path()) / written.expanduser()

    def file_from(self, folder: Path) -> str | None:
        """The way to the config's file from there, if it has a file and there is one."""
        with suppress(ValueError):
            if self._file:
                return Path(os.path.relpath(self._file.resolve(), folder.resolve())).as_posix()
        return None

    def rules_for(self, url: str) -> list[Rule]:
        return [rule for rule in self.rules if not rule.match or first_match(rule.match, url)]

    @property
    def signs_in(self) -> bool:
        return self.login is not None or bool(re.search("(?i)auth|cookie|token|key", " ".join(self.headers)))

    @property
    def reads_responses(self) -> bool:
        specs = [spec for rule in self.rules for spec in (rule.each, *rule.fields.values()) if spec]
        for spec in specs:
            specs += spec.fields.values()
        return any(spec.response for spec in specs)

    def for_archive(self) -> dict[str, Any]:
        """The settings that an archive keeps: all but those that can hold credentials."""
        return self.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"login", "headers", "proxy", "storage"}
        )
