"""The config file is written whole or not at all, and the user's own edits are never lost."""

import os

import pytest

from crawler.config import yaml_edits
from crawler.debugger.config_file import ConfigFile
from crawler.errors import ConfigError

CONTENT = "\ufeff# 招标\r\nseeds: [https://example.com/]\r\n".encode()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "site.yaml").write_bytes(CONTENT)
    return tmp_path / "site.yaml"


def add_name(text):
    return yaml_edits.add(text, (), {"name": "tenders"})


def test_a_save_keeps_the_bom_the_line_ends_the_mode_and_a_symlink(path):
    path.chmod(0o640)
    mode, link = path.stat().st_mode, path.with_name("link.yaml")
    link.symlink_to(path)
    file = ConfigFile(str(link), {})
    file.save(add_name)
    assert path.read_bytes() == CONTENT + b"name: tenders\r\n"
    assert (file.config.name, path.stat().st_mode, link.is_symlink()) == ("tenders", mode, True)


def test_what_an_editor_writes_during_a_save_is_kept(path):
    def edit(text):
        if "mine" not in text:
            path.write_bytes(CONTENT + b"# mine\r\n")
        return add_name(text)

    file = ConfigFile(str(path), {})
    with pytest.raises(ConfigError, match="save again"):
        file.save(edit)
    file.save(edit)
    assert path.read_bytes() == CONTENT + b"name: tenders\r\n# mine\r\n"


def test_a_failed_save_leaves_the_file_as_it_was(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    file = ConfigFile(str(path), {})
    with pytest.raises(ConfigError, match="nonsense"):
        file.save(lambda text: text + "nonsense: 1")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ConfigError, match="No space left"):
        file.save(add_name)
    assert path.read_bytes() == CONTENT and list(path.parent.iterdir()) == [path]


def test_a_file_that_the_user_has_broken_is_not_written(path):
    file = ConfigFile(str(path), {})
    path.write_bytes(b"seeds: [")
    with pytest.raises(ConfigError, match="not valid YAML"):
        file.save(add_name)
    assert path.read_bytes() == b"seeds: ["


def test_a_url_has_no_file_to_save_in():
    with pytest.raises(ConfigError, match="there is no file"):
        ConfigFile("https://example.com/", {}).save(add_name)
