"""The archive's `views` folder, which holds the search index and other data that can be rebuilt."""

import atexit
import os
import shutil
import sqlite3
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from crawler.archive.layout import VIEWS

# Increase this when text extraction, tokenising or the tables change. Every archive's views are then rebuilt.
_VERSION = 10


@cache
def _temporary_folder(root: Path) -> Path:
    folder = tempfile.mkdtemp(prefix="crawler-views-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def views_folder(root: Path) -> Path:
    """Return the views folder. A read-only archive gets a temporary one, which lasts as long as this process."""
    views = root / VIEWS
    if not os.access(views if views.exists() else root, os.W_OK):
        views = _temporary_folder(root)
    views.mkdir(exist_ok=True)
    return views


def index_folder(root: Path) -> Path:
    """Return the folder for this version of the index. Creating it deletes the folders of other versions."""
    folder = views_folder(root) / f"built-{_VERSION}"
    if not folder.exists():
        _delete_versions(folder.parent)
        folder.mkdir(exist_ok=True)
    return folder


def delete_index(root: Path) -> None:
    """Delete the index and the stored text. The history of queries is kept."""
    _delete_versions(root / VIEWS)


def _delete_versions(views: Path) -> None:
    for folder in views.glob("built-*"):
        shutil.rmtree(folder, ignore_errors=True)


def connect(path: Path, tables: str) -> sqlite3.Connection:
    """Open a view's own database, and run the script `tables`. The lock lets only one process set it up at a time."""
    db = sqlite3.connect(path, timeout=60, check_same_thread=False)
    with FileLock(path.with_suffix(".opening")):
        db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {tables}")
    return db
