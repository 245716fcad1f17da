"""What other packages add through entry points."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from crawler.errors import ConfigError

FIELD_TYPES = "crawler.field_types"
EXPORT_FORMATS = "crawler.export_formats"


def plugin_names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


@cache
def load_plugin(group: str, name: str) -> Callable[..., Any]:
    for entry_point in entry_points(group=group, name=name):
        try:
            function: Callable[..., Any] = entry_point.load()
        except Exception as error:
            raise ConfigError(f"the plugin {name!r} ({entry_point.value}) could not be loaded: {error!r}") from None
        return function
    raise ConfigError(f"no installed package has the entry point {name!r} in {group}")
