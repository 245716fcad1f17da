"""The names of the files in an archive. Every file system accepts them."""

import hashlib
import os
import re
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

CATALOGUE = "catalogue.sqlite"
LOCK = "catalogue.lock"
TEMPORARY_FOLDER = ".drafts"
VIEWS = "views"


@dataclass(frozen=True)
class OfflinePaths:
    """Where the offline copy has a page, and the downloaded file if the page is one. Both are relative paths."""

    snapshot: str
    file: str | None = None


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


def write_unless_present(root: Path, path: str, data: bytes) -> None:
    """Write a small file, but never over one that is there, even if another process is just writing that."""
    target = os.path.join(root, path)
    if os.path.exists(target):
        return
    draft = f"{TEMPORARY_FOLDER}/{uuid.uuid4().hex}"
    (root / draft).write_bytes(data)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        os.link(root / draft, target)
    except OSError:
        # FAT and some network drives have no hard links. There, a kill can leave the file empty.
        with suppress(FileExistsError), open(target, "xb") as file:
            file.write(data)
    finally:
        os.unlink(root / draft)
