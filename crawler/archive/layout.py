"""The names of the files in an archive. Every file system accepts them."""

import hashlib
import os
import re
import shutil
import uuid
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

CATALOGUE = "catalogue.sqlite"
LOCK = "catalogue.lock"
TEMPORARY_FOLDER = ".drafts"
VIEWS = "views"


def is_archive_file(name: str) -> bool:
    """Whether an archive may write or delete the file or folder with this name, directly inside its own folder."""
    is_folder = name in ("pages", "assets", "files", "blobs", "verify", VIEWS, TEMPORARY_FOLDER)
    return is_folder or name == LOCK or name.startswith(CATALOGUE) or bool(re.fullmatch(r"index(-\d+)?\.html", name))


def key_digest(key: str) -> bytes:
    """Return the fixed-size form of a URL's identity, which the `urls` table is indexed by."""
    return hashlib.sha256(key.encode()).digest()[:16]


def slug(text: str, length: int = 40) -> str:
    return re.sub(r"[^a-z0-9]+", "-", unquote(text).lower())[-length:].strip("-")


@lru_cache(maxsize=8192)
def snapshot_path(key: str) -> str:
    """The digest makes the name unique, also on file systems that ignore case. The slug is only for people."""
    digest = key_digest(key).hex()
    name = slug(re.sub(r"\.html?$", "", key.split("://")[-1].partition("/")[2])) or "index"
    return f"pages/{digest[:2]}/{name}-{digest[2:20]}.html"


def write_atomically(root: Path, path: str, data: bytes | BinaryIO, *, durable: bool = False) -> None:
    """Write so that the file is either complete or absent. With `durable`, it also survives a power cut."""
    temporary = os.path.join(root, TEMPORARY_FOLDER, uuid.uuid4().hex)
    target = os.path.join(root, path)
    try:
        with open(temporary, "wb") as file:
            if isinstance(data, bytes):
                file.write(data)
            else:
                shutil.copyfileobj(data, file)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if not os.path.isdir(folder := os.path.dirname(target)):
            os.makedirs(folder, exist_ok=True)
        os.replace(temporary, target)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary)
        raise
