"""Follows what the user does and picks in the page, and saves the fields and steps that come of it."""

import json
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from urllib.parse import urljoin

from crawler import urls
from crawler.config import Action, Rule
from crawler.config.actions import with_nested
from crawler.config.values import VARIABLE
from crawler.config.yaml_edits import one_line
from crawler.debugger import json_picks, lists, rule_edits, step_proposals
from crawler.debugger.config_file import ConfigFile
from crawler.debugger.picks import Choice
from crawler.debugger.recording import Recording
from crawler.debugger.report import Locate, Report, addresses_of
from crawler.debugger.rule_edits import Destination
from crawler.debugger.user_events import UserEvent
from crawler.errors import ConfigError
from crawler.rules import PageView
from crawler.rules.items import items_of
from crawler.rules.suggest import page_parts, stable_selectors
from crawler.rules.suggest.list_patterns import pattern_with_any_ids
from crawler.rules.suggest.proposals import Spec, shorthand
from crawler.tree import Element, text_of


@dataclass
class ClickedItem:
    """The item of a list that the user clicked last. What the click opened is the item's detail."""

    list_url: str
    event: UserEvent
    items: list[Element]
    rule: str | None
    # The items that the rule reads, if it takes them from JSON.
    json_items: list[Any] = field(default_factory=list)
    # The URL of the detail, if it is a page of its own.
    url: str | None = None
    has_dialog: bool = False


class ConfigEditor:
    def __init__(self, file: ConfigFile) -> None:
        self._file = file
        self._choices: dict[int, Choice] = {}
        self._choice_ids = count()
        self.recording: Recording | None = None
        self.clicked_item: ClickedItem | None = None

    def on_event(self, event: UserEvent, page: PageView) -> None:
        clicked = self.clicked_item
        is_in_new_dialog = clicked is not None and event.dialog is not None and clicked.event.dialog is None
        is_detail = is_in_new_dialog or bool(clicked and clicked.url)
        items: list[Element] = []
        if event.kind == "click" and not is_detail:
            self.clicked_item = self._item_clicked(event, page)
            items = self.clicked_item.items if self.clicked_item else []
        if self.recording and self.recording.is_on:
            self.recording.add(event, items, is_detail=is_detail)

    def _item_clicked(self, event: UserEvent, page: PageView) -> ClickedItem | None:
        url = page.fetched.final_url
        for rule in page.rules:
            items = lists.element_items(rule, event.root, page)
            if lists.item_around(event.element, items) is not None:
                return ClickedItem(url, event, items, rule.name)
        items = lists.main_items_around(event.element)
        if not items:
            return None
        for rule in page.rules:
            if rule.each and rule.each.json_:
                return ClickedItem(url, event, items, rule.name, items_of(rule, page))
        return ClickedItem(url, event, items, None) if self.recording and self.recording.is_on else None

    def on_dialog(self, *, is_open: bool) -> bool:
        """Return whether the clicked item's dialog has just opened or closed."""
        clicked = self.clicked_item
        if clicked is None or clicked.url or clicked.has_dialog == is_open:
            return False
        clicked.has_dialog = is_open
        if not is_open:
            self._close_detail()
        return True

    def on_load(self, url: str) -> None:
        self._choices = {}
        clicked = self.clicked_item
        if clicked is None or url == clicked.url:
            return
        is_list = urls.split_anchor(url)[0] == urls.split_anchor(clicked.list_url)[0]
        if clicked.url or is_list:
            self._close_detail()
        else:
            clicked.url = url

    def forget_item_on_this_page(self) -> None:
        if self.clicked_item and not self.clicked_item.url:
            self.clicked_item = None

    def _close_detail(self) -> None:
        self.clicked_item = None
        if self.recording:
            self.recording.on_detail_closed()

    @property
    def detail_of(self) -> Rule | None:
        """The rule whose item the user has opened."""
        name = self.clicked_item.rule if self.clicked_item else None
        return next((rule for rule in self._file.config.rules if rule.name == name and rule.each), None)

    def detail_actions_for(self, url: str) -> tuple[Action, ...]:
        rule = self.detail_of
        if rule and rule.detail and self.clicked_item and self.clicked_item.url == url:
            return tuple(rule.detail.actions)
        return ()

    @property
    def notes(self) -> list[str]:
        clicked = self.clicked_item
        if clicked and clicked.rule is None and (clicked.url or clicked.has_dialog):
            return ["To join these fields with their row, go back and save one of the list's fields first."]
        return []

    def offer(self, choices: list[Choice], locate: Locate) -> list[Report]:
        """Keep the choices, and return them as the panel shows them. It can then save one only by its id."""
        self._choices = {next(self._choice_ids): choice for choice in choices}
        return [_choice_report(choice, locate) | {"id": number} for number, choice in self._choices.items()]

    def save_field(self, choice_id: int, name: str) -> str:
        """Return a message that says what was saved."""
        choice = self._choices.get(choice_id)
        if choice is None:
            raise ConfigError("the page has changed; pick again")
        destination = choice.destination
        clicked, rule = self.clicked_item, self.detail_of
        follow, steps = None, []
        # A detail's fields stay empty unless a link or a step leads to it, so what is missing is added.
        if destination.is_detail and clicked and rule and not (rule.detail and rule.detail.follow):
            if clicked.json_items:
                follow = _url_from_json(clicked)
            elif page_parts.is_real_link(clicked.event.target):
                follow = None if rule.detail else _link_in_item(clicked)
            else:
                steps = self._steps_to_open_items(clicked, rule)

        def edit(text: str) -> str:
            text = rule_edits.add_field(text, destination, name, choice.spec)
            if follow:
                text = rule_edits.add_detail_link(text, destination.rule, follow)
            return rule_edits.add_steps(text, Destination(destination.rule), steps)

        self._file.save(edit)
        self._choices = {}
        if steps:
            return f"Saved {name} in {self._file.name}, with a step that opens each item."
        return f"Saved {name} in {self._file.name}."

    def _steps_to_open_items(self, clicked: ClickedItem, rule: Rule) -> list[Spec]:
        actions = with_nested([*self._file.config.actions, *rule.actions])
        known = [action.model_dump(by_alias=True, exclude_unset=True) for action in actions]
        if self.recording:
            # These are saved later, in the order in which they were done.
            known += self.recording.actions(is_detail=False)
        if any(map(rule_edits.opens_items, known)):
            return []
        action = step_proposals.opening_action(clicked.event, clicked.items)
        return [action] if action else []

    def record(self, page: PageView, *, is_on: bool) -> None:
        if self.recording and (self.recording.steps or not is_on):
            self.recording.is_on = is_on
            return
        url, rule = page.fetched.final_url, self.detail_of
        if rule and self.clicked_item and (self.clicked_item.url or self.clicked_item.has_dialog):
            url = self.clicked_item.list_url
        else:
            # Steps in a rule for all pages would also run on the pages that they open.
            rules = [rule for rule in page.rules if rule.each or rule.match or rule.when]
            rule = min(rules, key=lambda rule: rule.each is None, default=None)
        new_rule = Destination.new_rule(page.config, pattern_with_any_ids(url), "items")
        destination = Destination(rule.name) if rule else new_rule
        self.recording = Recording(url, destination, destination.field_names(page.config))

    def save_steps(self) -> str:
        """Return a message that says what was saved."""
        recording = self.recording
        if recording is None or not recording.steps:
            raise ConfigError("no steps have been recorded")
        steps, detail_steps = recording.actions(is_detail=False), recording.actions(is_detail=True)
        rule = next((rule for rule in self._file.config.rules if rule.name == recording.destination.rule), None)
        # A config cannot have a detail without fields, so its steps wait here until it has one.
        has_detail = bool(rule and rule.detail)
        links = [recorded.step for recorded in recording.steps if recorded.step.href and not recorded.is_detail]
        if not (steps or links or has_detail):
            raise ConfigError("these steps are for a detail; pick and save one of its fields first")

        def edit(text: str) -> str:
            text = rule_edits.add_steps(text, recording.destination, steps)
            for link in links:
                url = urljoin(recording.url, link.href)
                text = rule_edits.add_next_page(text, recording.destination, link.action["follow"], recording.url, url)
            if has_detail:
                text = rule_edits.add_steps(text, Destination(recording.destination.rule, is_detail=True), detail_steps)
            return text

        self._file.save(edit)
        recording.is_on = False
        recording.steps = [recorded for recorded in recording.steps if recorded.is_detail and not has_detail]
        message = f"Saved the steps in {self._file.name}."
        if recording.steps:
            message += " Those in the detail can be saved once it has a field."
        for name in VARIABLE.findall(" ".join(step.get("value", "") for step in (*steps, *detail_steps))):
            message += f" The password is not in the file: set the environment variable {name}."
        return message

    def recording_report(self) -> Report:
        if self.recording is None:
            return {"isOn": False, "steps": []}
        steps = [
            {
                "id": recorded.id,
                "text": one_line(recorded.step.action)[1:-1],
                "other": _other_form(recorded.step.other),
                "isDetail": recorded.is_detail,
            }
            for recorded in self.recording.steps
        ]
        return {"isOn": self.recording.is_on, "steps": steps, "destination": str(self.recording.destination)}


def _url_from_json(clicked: ClickedItem) -> Spec:
    row = lists.item_around(clicked.event.element, clicked.items)
    assert row is not None
    template = clicked.url and json_picks.detail_url_template(clicked.json_items, text_of(row), clicked.url)
    if not template:
        raise ConfigError(
            "the rule's items come from JSON, so a detail needs a URL with one of their values in it; "
            "for this detail, pick the list's fields on the page"
        )
    return {"url": template.removeprefix(urls.origin(clicked.list_url))}


def _link_in_item(clicked: ClickedItem) -> Spec | None:
    """Return the `follow` for the link that was clicked. An item that is itself the link needs none."""
    link = clicked.event.target
    item = lists.item_around(link, clicked.items)
    if item is None or item is link:
        return None
    return {"css": stable_selectors.selectors_for_first(link, item)[0]}


def _other_form(action: dict[str, Any] | None) -> str | None:
    if action is None:
        return None
    if "click_until_gone" in action:
        return "Repeat"
    return "Each" if "click_each" in action or "values" in action else "Once"


def _choice_report(choice: Choice, locate: Locate) -> Report:
    lines = [f"{one_line(choice.name)}: {one_line(shorthand(choice.spec))}"]
    if choice.destination.each:
        lines.insert(0, f"each: {one_line(shorthand(choice.destination.each))}")
    return {
        "title": str(choice.destination),
        "name": choice.name,
        "yaml": "\n".join(lines),
        "value": json.dumps(choice.value, ensure_ascii=False)[:400],
        "count": len(choice.matches),
        "at": addresses_of(choice.matches, locate),
    }
