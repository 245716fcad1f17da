"""Makes a validated Config from a file, a URL or a dict, and applies overrides to it."""

import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawler import urls
from crawler.config.messages import explain
from crawler.config.schema import Config
from crawler.config.yaml_file import MAX_CONFIG_BYTES, KeyPath, YamlFile, dotted
from crawler.errors import ConfigError

Source = str | os.PathLike[str] | Mapping[str, Any]


def load_config(
    source: Source, overrides: Mapping[str, Any] | None = None, *, default_seed: str | None = None
) -> Config:
    """Load a config, or raise ConfigError. `overrides` maps dotted keys, such as `scope.max_pages`, to values."""
    yaml_file, path = None, None
    if isinstance(source, Mapping):
        data: Any = copy.deepcopy(dict(source))
    elif isinstance(source, str) and "://" in source:
        data = {"seeds": [source]}
    else:
        path = Path(source)
        yaml_file = YamlFile(_read(path), str(path))
        data = yaml_file.value
        if not isinstance(data, dict):
            raise ConfigError(f"{path}:1: a config needs keys, at least `seeds: [https://example.com/]`")
    if default_seed:
        data.setdefault("seeds", [default_seed])
    overridden = [_override(data, key, value) for key, value in (overrides or {}).items()]

    def locate(key: KeyPath) -> str:
        if key and any(key[: len(given)] == given or given[: len(key)] == key for given in overridden):
            return f"override {dotted(key)}"
        if yaml_file:
            return yaml_file.locate(key)
        return dotted(key) or "config"

    try:
        config = Config.model_validate(data)
    except ValidationError as error:
        problems = [explain(problem, data) for problem in error.errors()]
        raise ConfigError("\n".join(f"{locate(key)}: {text}" for key, text in problems[:20])) from None
    config = config.model_copy(update={"name": config.name or _default_name(config, path)})
    config._file = path
    return config


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` options. Each value is parsed as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise ConfigError(f"--set {assignment}: write KEY=VALUE, such as --set politeness.delay=1")
        is_id_selector = value.startswith("#")
        overrides[key.strip()] = value if is_id_selector else YamlFile(value, f"--set {key}").value
    return overrides


def read_text(path: Path) -> str:
    with text_errors(path):
        return path.read_text(encoding="utf-8-sig")


@contextmanager
def text_errors(path: Path) -> Iterator[None]:
    """Turn the errors of reading a text file into a ConfigError that names the file."""
    try:
        yield
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it again with the encoding UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def _read(path: Path) -> str:
    if not path.exists():
        looks_like_host = re.match(r"[\w-]+(\.[\w-]+)+|localhost", str(path))
        if looks_like_host and path.suffix not in (".yaml", ".yml"):
            raise ConfigError(f"{path}: no such file; for a site, write https://{path}")
        raise ConfigError(f"{path}: no such file")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path}: over {MAX_CONFIG_BYTES:,} bytes; put long lists of seeds in a file")
    return read_text(path)


def _override(data: Any, key: str, value: Any) -> KeyPath:
    """Set the value at a dotted key in `data`, and return the key's path."""
    parts = re.sub(r"\[(\d+)\]", r".\1", key).split(".")
    path: list[str | int] = []
    for position, part in enumerate(parts, 1):
        step: str | int = part
        if isinstance(data, list):
            if not part.isdecimal() or int(part) >= len(data):
                raise ConfigError(f"override {key}: {dotted(tuple(path))} is a list with no item {part}")
            step = int(part)
        elif not isinstance(data, dict):
            raise ConfigError(f"override {key}: {dotted(tuple(path))} is a plain value, with no keys in it")
        path.append(step)
        if position == len(parts):
            data[step] = value
        elif isinstance(data, dict) and data.get(step) is None:
            data[step] = {}
        data = data[step]
    return tuple(path)


def _default_name(config: Config, path: Path | None) -> str:
    seed = config.seeds[0]
    url = seed.url or seed.sitemap
    if path:
        name = path.stem
    elif url:
        name = urls.site(url)
    else:
        name = "crawl"
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:80] or "crawl"
