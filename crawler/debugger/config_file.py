"""The config file that the debugger shares with the user's editor. Both may change it at any time."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from crawler.config import Config, load_config
from crawler.config.load import text_errors
from crawler.config.yaml_file import YamlFile
from crawler.errors import ConfigError
from crawler.export.output_file import replacing

# Takes the file's text, and returns the new text.
Edit = Callable[[str], str]


class ConfigFile:
    """`config` is the last valid content of the file. `error` says what is wrong with its present content."""

    def __init__(self, source: str, overrides: Mapping[str, Any]) -> None:
        self._source = source
        self._overrides = overrides
        self.name = Path(source).name
        self.error: str | None = None
        self._content = b""
        self._content = self._read()
        self.config: Config = load_config(source, overrides).with_hooks()

    def _read(self) -> bytes:
        try:
            return Path(self._source).read_bytes()
        except OSError:
            # Some editors remove a file before they write its new version.
            return self._content

    def reload(self) -> bool:
        """Return whether the file has changed."""
        content = self._read()
        if content == self._content:
            return False
        self._content = content
        try:
            self.config, self.error = load_config(self._source, self._overrides).with_hooks(), None
        except ConfigError as error:
            self.error = str(error).replace(self._source, self.name)
        return True

    def save(self, edit: Edit) -> None:
        """Apply an edit to what the file holds now. Raises ConfigError, and changes nothing, if that cannot be done."""
        if "://" in self._source:
            raise ConfigError("the debugger was given a URL, so there is no file; make one with `crawler init`")
        path = Path(self._source).resolve()
        with text_errors(path):
            if path.exists() and not os.access(path, os.W_OK):
                raise ConfigError(f"{self.name} is read-only")
            old = path.read_bytes()
            new = self._edited(old.decode(), edit).encode()
            with replacing(path) as temporary:
                with temporary.open("wb") as file:
                    file.write(new)
                    file.flush()
                    os.fsync(file.fileno())
                # Editors take no lock, so the file is compared at the last moment.
                if path.read_bytes() != old:
                    raise ConfigError(f"another program has just changed {self.name}; save again")
        self.reload()

    def _edited(self, text: str, edit: Edit) -> str:
        body = text.removeprefix("\ufeff")
        self._validate(body)
        edited = edit(body)
        self._validate(edited)
        return text.removesuffix(body) + edited

    def _validate(self, text: str) -> None:
        value = YamlFile(text, self.name).value
        if not isinstance(value, dict):
            raise ConfigError(f"{self.name} has no keys")
        load_config(value, self._overrides)
