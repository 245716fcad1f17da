"""The folder of views. All of it can be made again from the ledger."""

import atexit
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from crawler.archive.layout import VIEWS

# Raise this when text, terms or tables change, and every archive's views are built anew.
_VERSION = 1


@cache
def _elsewhere(root: Path) -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="crawler-views-"), ignore_errors=True)
    return Path(folder)


def views_of(root: Path) -> Path:
    """A read-only archive gets views that last as long as this process."""
    views = root / VIEWS
    views = views if os.access(views if views.exists() else root, os.W_OK) else _elsewhere(root)
    views.mkdir(exist_ok=True)
    return views


def built_in(root: Path) -> Path:
    folder = views_of(root) / f"built-{_VERSION}"
    if not folder.exists():
        forget_views(root)
        folder.mkdir(exist_ok=True)
    return folder


def forget_views(root: Path) -> None:
    for folder in (root / VIEWS).glob("built-*"):
        shutil.rmtree(folder, ignore_errors=True)


def connect(path: Path, tables: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60, check_same_thread=False)
    with one_at_a_time(path.with_suffix(".opening")):
        db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {tables}")
    return db


@contextmanager
def one_at_a_time(lock: Path) -> Iterator[None]:
    """Waits for any other process that is building the same view."""
    with closing(sqlite3.connect(lock, timeout=0.2, isolation_level=None)) as db:
        while True:
            try:
                db.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
        yield
