"""`crawler init`: a first config, from a look at one page and at one that it lists."""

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
from crawler.rules.suggest import proposals, stable_selectors
from crawler.rules.suggest.proposals import Spec, as_yaml
from crawler.tree import Element


async def propose_config(config: Config, file_name: str) -> str:
    url = first_url(config)
    async with Fetchers.open(config, {urls.site(url)}) as fetchers:
        page = await _look_at(url, fetchers, config)
        items = proposals.repeating_items(page.root)
        links = [link for item in items if (link := proposals.item_link(item)) is not None]
        targets = [
            target
            for link in links
            if (target := page.resolve(link.get("href", ""), link)) and fetchers.scope.covers(target)
        ]
        detail = None
        if len(set(targets)) > len(items) / 2:
            with suppress(FetchError, Refused):
                detail = await _look_at(targets[0], fetchers, config)
    fields = proposals.item_fields(items, page) if items else {}
    rules = _listing(page, items, fields, links if detail else []) if fields else []
    if detail and fields:
        pattern = _pattern(targets)
        rules += (lines := _subject("detail", detail, pattern))
        if lines and not first_match([pattern], page.fetched.final_url):
            rules.append("    follow: []    # go no further from these pages")
    elif not fields or page.linked_data:
        rules += _subject("page", page, _pattern([page.fetched.final_url]))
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


async def _look_at(url: str, fetchers: Fetchers, config: Config) -> PageView:
    async def gate(url: str) -> None:
        if config.politeness.robots and not (await fetchers.robots.of(url)).allows(url):
            raise Refused("robots.txt forbids", url)

    fetched = await fetchers.fetch(FetchRequest(url, gate))
    if problem := challenge_in_page(fetched) or (not fetched.captures and f"{url} is a file, not a web page"):
        raise FetchError(problem)
    return PageView(config, fetched, fetched.captures[0])


def _pattern(addresses: list[str]) -> str:
    """What the URLs share, up to the last whole segment."""
    paths = [unquote(urls.local_part(url)).rstrip("/") for url in addresses]
    shared = os.path.commonprefix(paths)  # noqa: RUF071
    return re.sub(r"[^/?=]*$", "", re.split(r"(?<=/)\d+/", shared)[0]).rstrip("*") + "*" if "/" in shared else "/*"


def _comment(value: object) -> str:
    text = "".join(character if character.isprintable() else " " for character in str(value))
    return text if len(text) <= 50 else f"{text[:49]}…"


def _fields(fields: dict[str, Spec], scope: Element, page: PageView) -> list[str]:
    lines = {name: f"      {as_yaml(name)}: {as_yaml(spec)}" for name, spec in fields.items()}
    width = min(max(map(len, lines.values())), 64)
    return [
        "    fields:",
        *(
            f"{line:{width}}  # {_comment(proposals.value_of(fields[name], scope, page))}"
            for name, line in lines.items()
        ),
    ]


def _listing(page: PageView, items: list[Element], fields: dict[str, Spec], links: list[Element]) -> list[str]:
    each, follows = stable_selectors.selector_for_all(items, page.root), []
    if links:
        follows.append(
            f"      - {as_yaml(stable_selectors.selector_for_all(links, page.root))}    # each item's own page"
        )
    if (onward := proposals.next_link(page.root)) is not None:
        follows.append(f"      - {as_yaml(proposals.next_spec(onward, page.root))}    # the next page")
    return [
        "  - name: item",
        f"    when: {as_yaml(each)}    # pages that have such items; `match` chooses by URL instead",
        f"    each: {as_yaml(each)}    # one record for each: {len(items)} on this page",
        *_fields(fields, items[0], page),
        *(["    follow:    # only these links; remove this to follow all", *follows] if follows else []),
    ]


def _subject(name: str, page: PageView, pattern: str) -> list[str]:
    if not (fields := proposals.page_fields(page)):
        return []
    return [f"  - name: {name}", f"    match: {as_yaml(pattern)}", *_fields(fields, page.root, page)]
