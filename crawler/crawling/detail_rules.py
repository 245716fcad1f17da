"""What the fetchers and the archive need to know about the `detail` of the config's rules."""

from collections.abc import Collection
from functools import partial

from crawler.archive.detail_join import DetailRules
from crawler.config import Action, Config
from crawler.fetch.browser.traffic import API_TYPES
from crawler.rules.details import read_detail_page
from crawler.rules.loaded_responses import FILE_KINDS


def kinds_read(config: Config) -> tuple[str, ...]:
    """Return the kinds of stored responses that the config's fields need."""
    kinds: tuple[str, ...] = FILE_KINDS if config.saves_files else ()
    if any(rule.detected_kind == "product" for rule in config.rules):
        # A price may be in an API's response, and a style sheet may cross one out.
        return (*kinds, *API_TYPES, "Stylesheet")
    return (*kinds, *API_TYPES) if config.reads_responses else kinds


def detail_rules(config: Config) -> DetailRules:
    details = {rule.name: rule.detail for rule in config.rules if rule.detail}
    return DetailRules(
        read=partial(read_detail_page, config),
        kinds=kinds_read(config),
        names=frozenset(details),
        with_actions=frozenset(name for name, detail in details.items() if detail.actions),
    )


def detail_actions(config: Config, rule_names: Collection[str]) -> tuple[Action, ...]:
    """Return the steps for a page that items of these rules lead to."""
    details = [rule.detail for rule in config.rules if rule.detail and rule.name in rule_names]
    return tuple(action for detail in details for action in detail.actions)
