"""Finds out how a list shows all its rows. Each guess from the markup is kept only if it gives new rows in a trial."""

from collections.abc import Callable
from dataclasses import replace

from crawler import urls
from crawler.commands.init.job import ANY_DETAIL_FIELD, Job
from crawler.commands.init.trials import Trial, Trials
from crawler.errors import FetchError, Refused
from crawler.rules import PageView
from crawler.rules.suggest import columns, list_patterns, main_list, next_page, openers, stable_selectors, tabs
from crawler.rules.suggest.item_fields import item_fields
from crawler.rules.suggest.item_selectors import item_selector
from crawler.rules.totals import stated_total
from crawler.tree import Element, text_of
from crawler.tree.selectors import select

_MAX_TAB_SETS = 2
_MAX_TABS = 6

# A capture with the items of its list.
Listing = tuple[PageView, list[Element]]


class ListExplorer:
    """`notes` tells the user what could not be tried. `second_page` is the next page, if that has a URL of its own."""

    def __init__(self, trials: Trials, first: Trial, items: list[Element], report: Callable[[str], None]) -> None:
        self._trials = trials
        self._report = report
        self._url = first.url
        self._page = first.views[0]
        # The first page of each tab.
        self._lists: list[Listing] = [(self._page, items)]
        self._other_roots: list[Element] = []
        self._items = items
        self._is_virtual = _is_virtual(first, items)
        self.second_page: Trial | None = None
        self.notes: list[str] = []
        match = list_patterns.patterns_for(first.url, None)
        self.job = Job(match, {"css": item_selector([items], [])}, item_fields(items, self._page), len(items))

    async def explore(self) -> Job:
        if self._trials.can_click:
            await self._try_scrolling()
            await self._try_tabs()
        await self._try_pagers()
        totals = [stated_total(page.root, items) for page, items in self._lists]
        self.job.total = sum(filter(None, totals)) or None
        self._find_links()
        if self._trials.can_click:
            await self._try_openers()
        self.job.each = self._each(self._lists)
        return self.job

    def _each(self, lists: list[Listing]) -> dict[str, str]:
        return {"css": item_selector([items for _, items in lists], self._other_roots)}

    def _rows_in(self, page: PageView) -> set[str]:
        return set(map(text_of, select(page.root, self.job.each["css"])))

    def _note_blocked(self, trial: Trial, control: str, result: str) -> None:
        if trial.blocked:
            self.notes.append(f"A click on {control} was kept from sending {trial.blocked[0]}. {result}")

    async def _try_scrolling(self) -> None:
        if not self._is_virtual:
            return
        self._report("Scrolling the list")
        self.job.scrolls = True
        # From now on a trial needs only the first screens, which the job's own action gives.
        self._trials.scrolls_by_default = False
        trial = await self._trials.visit(self._url, self.job.trial_rule())
        page = trial.list_views[-1]
        if items := main_list.repeating_items(page.root):
            self._page, self._items, self._lists = page, items, [(page, items)]
            self.job = replace(self.job, each=self._each(self._lists), fields=item_fields(items, page))

    async def _try_tabs(self) -> None:
        for tab_set in tabs.tabs_above(self._items, self._page.root)[:_MAX_TAB_SETS]:
            if not (selector := stable_selectors.exact_selector(tab_set, self._page.root)):
                continue
            self._report(f"Trying the tabs {selector}")
            job = replace(self.job, tabs=selector)
            trial = await self._trials.visit(self._url, job.trial_rule(tabs=_MAX_TABS))
            by_tab = {page.state[job.tab_field]: page for page in trial.list_views if page.state}
            found = [(page, main_list.items_like(self._items, page.root)) for page in by_tab.values()]
            lists = list({frozenset(map(text_of, items)): (page, items) for page, items in found if items}.values())
            if len(lists) < 2 or trial.tried_to_write:
                self._note_blocked(trial, selector, "If that only reads, add a click_each action for the tabs.")
                continue
            self._lists = lists
            self.job = replace(job, each=self._each(lists), fields=columns.for_all_tables(job.fields, lists))
            return

    async def _try_pagers(self) -> None:
        # The first tab may have too few rows for a pager.
        page, items = max(self._lists, key=lambda listing: len(listing[1]))
        for pager in next_page.next_pages(items, page.root):
            self._report(f"Trying the pager {pager.target}")
            if pager.is_link:
                works = await self._try_next_link(pager, page)
            else:
                works = self._trials.can_click and await self._try_next_button(pager)
            if works:
                return

    async def _try_next_link(self, pager: next_page.NextPage, page: PageView) -> bool:
        url = page.resolve(pager.element.get("href", ""), pager.element)
        if not url or not self._trials.covers(url):
            return False
        try:
            trial = await self._trials.visit(url)
        except (FetchError, Refused) as error:
            self.notes.append(f"The next page, {url}, could not be tried: {error}")
            return False
        second = trial.views[0]
        items = main_list.items_like(self._items, second.root)
        if not set(map(text_of, items)) - self._rows_in(page):
            return False
        self.second_page = trial
        self._lists.append((second, items))
        self.job.next_link = pager.follow
        self.job.match = list_patterns.patterns_for(self._url, trial.url)
        return True

    async def _try_next_button(self, pager: next_page.NextPage) -> bool:
        job = replace(self.job, next_button=pager.target)
        if not pager.is_disabled:
            trial = await self._trials.visit(self._url, job.trial_rule(tabs=_MAX_TABS))
            known = set().union(*(self._rows_in(page) for page, _ in self._lists))
            turned = [page for page in trial.list_views if self._rows_in(page) - known]
            self._other_roots += [page.root for page in turned]
            if trial.tried_to_write or not (turned or (trial.blocked and pager.is_certain)):
                self._note_blocked(trial, pager.target, "If that only reads, add a click_until_gone action for it.")
                return False
            if not turned:
                self._note_blocked(trial, pager.target, "It is labelled as the next page, so the config clicks it.")
        self.job = job
        return True

    def _find_links(self) -> None:
        spec = self.job.fields.get("url", {})
        links = [link for link in map(main_list.item_link, self._items) if link is not None]
        targets = {self._page.resolve(link.get("href", ""), link) or "" for link in links}
        covered = [url for url in targets if urls.is_web(url) and self._trials.covers(url)]
        if spec.get("attr") == "href" and len(covered) > len(self._items) / 2:
            self.job.detail_link = {"css": spec.get("css", "a")}

    async def _try_openers(self) -> None:
        roots = [page.root for page, _ in self._lists]
        each = self.job.each["css"]
        # A row of a table may link to a file or to its buyer, and still have a button for its own detail.
        targets = openers.view_targets(each, self._items, roots)
        if "url" not in self.job.fields:
            targets = openers.opener_targets(each, self._items, roots)
        elif not columns.cells_in(self._items[0]):
            return
        for target in targets:
            self._report(f"Trying a click on {target}")
            alone = replace(self.job, tabs=None, next_button=None, scrolls=False, opener=target)
            alone.detail_fields = ANY_DETAIL_FIELD
            trial = await self._trials.visit(self._url, alone.trial_rule(rows=2))
            if openers.opened_details(trial.views) >= min(2, len(self._items)) and not trial.tried_to_write:
                self._note_blocked(trial, target, "The detail opened without it, but a crawl will send it.")
                self._other_roots += [page.root for page in trial.list_views]
                self.job.opener, self.job.detail_link = target, None
                # This trial did not scroll. A short grid draws all the rows of its page even so.
                drawn = select(trial.list_views[0].root, each)
                self.job.has_undrawn_rows = self.job.scrolls and len(drawn) < len(self._items)
                return
            self._note_blocked(trial, target, "If that only reads, add a click_each action for it, and a detail.")
        if "url" not in self.job.fields:
            self.notes.append(
                "No click on a row opened a detail. If the rows have details, record that click in the debugger."
            )


def _is_virtual(first: Trial, items: list[Element]) -> bool:
    """Whether the page may draw only those rows or columns that are in view."""
    counts = (node.get("aria-rowcount") or node.get("aria-colcount") for node in items[0].iterancestors())
    is_grid = any(counts) and items[0].tag != "tr"
    return is_grid or any(warning.startswith("rows leave the page") for warning in first.parts[-1].warnings)
