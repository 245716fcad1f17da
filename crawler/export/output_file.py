"""Writing an export's file so that it appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawler.archive.layout import is_archive_file
from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError


def check_output(path: Path, archive: ArchiveReader, *, may_be_config: bool = False) -> None:
    """Refuse to replace a part of the archive, or the config that it was crawled with."""
    target, root = path.resolve(), archive.root.resolve()
    config_file = archive.crawl_row().config_file
    is_config = config_file is not None and target == (root / config_file).resolve()
    is_in_archive = root in target.parents and is_archive_file(target.relative_to(root).parts[0])
    if (is_config and not may_be_config) or is_in_archive:
        raise ConfigError(f"{path} belongs to the archive or is its config; name another file with -o")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds. A device or a pipe is written directly."""
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex[:8]}.part")
    try:
        if target.exists():
            # The file that it replaces may be private.
            temporary.touch()
            shutil.copymode(target, temporary)
        yield temporary
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
