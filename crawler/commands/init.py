"""`crawler init`: proposes a first config from one page and, if that is a listing, from its first detail page."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote

from crawler import urls
from crawler.config import Config
from crawler.config.values import first_match
from crawler.crawling.fetchers import Fetchers
from crawler.errors import FetchError, Refused
from crawler.fetch import FetchRequest
from crawler.frontier.seeds import first_url
from crawler.rules import PageView
from crawler.rules.challenges import challenge_in_page
from crawler.rules.suggest import main_list, next_page, proposals, stable_selectors, structured_data
from crawler.rules.suggest.item_fields import item_fields
from crawler.rules.suggest.proposals import Spec, as_yaml
from crawler.tree import Element
from crawler.tree.selectors import select

_MAX_COMMENT_LENGTH = 50
_MAX_COMMENT_COLUMN = 64


async def propose_config(config: Config, file_name: str) -> str:
    """Return the text of a config for the first seed. `file_name` is only used in its comments."""
    url = first_url(config)
    async with Fetchers.open(config, {urls.site(url)}) as fetchers:
        page = await _fetch_page(url, fetchers, config)
        items = main_list.repeating_items(page.root)
        links = [link for link in map(main_list.item_link, items) if link is not None]
        targets = [page.resolve(link.get("href", ""), link) for link in links]
        detail_urls = [target for target in targets if target and fetchers.scope.covers(target)]
        detail = None
        if len(set(detail_urls)) > len(items) / 2:
            with suppress(FetchError, Refused):
                detail = await _fetch_page(detail_urls[0], fetchers, config)
    fields = item_fields(items, page) if items else {}
    rules = []
    if fields:
        rules += _listing_rule(page, items, fields, links if detail else [])
    if fields and detail:
        rules += _detail_rule(detail, _prefix_glob(detail_urls), page.fetched.final_url)
    elif not fields or page.linked_data:
        rules += _page_rule("page", page, _prefix_glob([page.fetched.final_url]))
    return "\n".join([
        f"# Try the rules:   crawler debug {_comment(file_name)}",
        f"# Crawl:           crawler run {_comment(file_name)}",
        f"# Get the records: crawler export snapshots/{config.name} records -o records.xlsx",
        f"name: {as_yaml(config.name)}",
        f"seeds: {as_yaml([page.fetched.final_url])}",
        "scope:",
        "  max_pages: 100    # for a first try; remove it, and the same command goes on",
        *(["rules:", *rules] if rules else ["# Nothing looked like data: pick fields in `crawler debug`."]),
        "",
    ])  # fmt: skip


async def _fetch_page(url: str, fetchers: Fetchers, config: Config) -> PageView:
    async def gate(url: str) -> None:
        if config.politeness.robots and not (await fetchers.robots.of(url)).allows(url):
            raise Refused("robots.txt forbids", url)

    fetched = await fetchers.fetch(FetchRequest(url, gate))
    if challenge := challenge_in_page(fetched):
        raise FetchError(challenge)
    if not fetched.captures:
        raise FetchError(f"{url} is a file, not a web page")
    return PageView(config, fetched, fetched.captures[0])


def _prefix_glob(page_urls: list[str]) -> str:
    """Return a `match` glob for the start that the URLs share, such as `/product/*` or `/item?id=*`."""
    paths = [unquote(urls.local_part(url)).rstrip("/") for url in page_urls]
    prefix = os.path.commonprefix(paths)  # noqa: RUF071
    if "/" not in prefix:
        return "/*"
    # A folder that is a number, such as a year, differs on other pages of the site.
    prefix = re.split(r"(?<=/)\d+/", prefix)[0]
    # The prefix may end in the middle of a segment or a value, which is then left out.
    return re.sub(r"[^/?=]*$", "", prefix).rstrip("*") + "*"


def _comment(value: object) -> str:
    """Return a value as one short line, so that text from a page cannot break out of a YAML comment."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    return text if len(text) <= _MAX_COMMENT_LENGTH else f"{text[: _MAX_COMMENT_LENGTH - 1]}…"


def _field_lines(fields: dict[str, Spec], scope: Element, page: PageView) -> list[str]:
    """Return the `fields` section of a rule, with an example value in a comment beside each field."""
    definitions = {name: f"      {as_yaml(name)}: {as_yaml(spec)}" for name, spec in fields.items()}
    width = min(max(map(len, definitions.values())), _MAX_COMMENT_COLUMN)
    lines = ["    fields:"]
    for name, definition in definitions.items():
        example = proposals.value_of(fields[name], scope, page)
        lines.append(f"{definition:{width}}  # {_comment(example)}")
    return lines


def _listing_rule(page: PageView, items: list[Element], fields: dict[str, Spec], links: list[Element]) -> list[str]:
    each = as_yaml(stable_selectors.selector_for_all(items, page.root))
    lines = [
        "  - name: item",
        f"    when: {each}    # pages that have such items; `match` chooses by URL instead",
        f"    each: {each}    # one record for each: {len(items)} on this page",
        *_field_lines(fields, items[0], page),
    ]
    follow = []
    if links:
        link_selector = stable_selectors.selector_for_all(links, page.root)
        follow.append(f"      - {as_yaml(link_selector)}    # each item's own page")
    for pager in [pager for pager in next_page.next_pages(items, page.root) if pager.is_link][:1]:
        follow.append(f"      - {as_yaml(pager.follow)}    # the next page")
    if follow:
        lines += ["    follow:    # only these links; remove this to follow all", *follow]
    return lines


def _detail_rule(detail: PageView, glob: str, listing_url: str) -> list[str]:
    lines = _page_rule("detail", detail, glob)
    # If the glob also matches the listing, `follow: []` would apply to the listing too.
    if lines and not first_match([glob], listing_url):
        lines.append("    follow: []    # go no further from these pages")
    return lines


def _page_rule(name: str, page: PageView, glob: str) -> list[str]:
    """Return a rule that makes one record from each page, or no lines if the page has no fields."""
    fields = dict(structured_data.json_ld_fields(page))
    for element in select(page.root, "h1, [class*=price]")[:2]:
        spec = proposals.field_for(element, stable_selectors.selector_for(element, page.root), page.root, page)
        fields.setdefault(proposals.name_for(element, spec), spec)
    if not fields:
        return []
    return [f"  - name: {name}", f"    match: {as_yaml(glob)}", *_field_lines(fields, page.root, page)]
