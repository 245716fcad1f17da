"""The HTML report of `crawler verify`, and its pictures."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from crawler.archive.reader import ArchiveReader
from crawler.errors import ConfigError
from crawler.model import timestamp
from crawler.offline.templates import has_title_ending, template

DEFAULT_FOLDER = "verify"
_TITLE_ENDING = ": live and offline"
_MAX_PAGES_WITH_PICTURES = 50
_PICTURE_KINDS = ("live", "offline", "difference", "phone", "no-js")
_PICTURE_IN_REPORT = re.compile(rf'<img [^>]*src="(\d+-(?:{"|".join(_PICTURE_KINDS)})\.png)"')
_HIDDEN_NOTICE = '<p id="outdated" hidden'


@dataclass
class SnapshotCheck:
    """The result of checking one saved page or file.

    `number` is its `url_id`, which names its pictures in the report. `uncaptured` lists the assets that the crawl
    could not save. `agreement` is the percentage of pixels that match the screenshot, if there is one.
    """

    url: str
    number: int
    faults: list[str] = field(default_factory=list)
    uncaptured: list[str] = field(default_factory=list)
    agreement: float | None = None
    was_opened: bool = False
    picture_kinds: list[str] = field(default_factory=list)


def is_report(folder: Path) -> bool:
    return has_title_ending(folder / "index.html", _TITLE_ENDING)


def check_report_folder(folder: Path) -> None:
    """Refuse a folder in which the report would overwrite a file that an earlier report did not write."""
    if is_report(folder):
        return
    for pattern in ("index.html", *(f"[0-9]*-{kind}.png" for kind in _PICTURE_KINDS)):
        if found := next(folder.glob(pattern), None):
            raise ConfigError(f"the report would overwrite {found}; name another folder with -o")


class Report:
    """Collects the checks, and keeps the pictures of the worst pages only."""

    def __init__(self, archive: ArchiveReader, folder: Path) -> None:
        self._archive = archive
        self._folder = folder
        self._state = _state_of(archive)
        self._checks: list[SnapshotCheck] = []
        self._with_pictures: list[SnapshotCheck] = []

    def start(self) -> None:
        """Replace an earlier report with one that says it is unfinished, in case this run is interrupted."""
        if is_report(self._folder):
            for name in _PICTURE_IN_REPORT.findall((self._folder / "index.html").read_text(encoding="utf-8")):
                (self._folder / name).unlink(missing_ok=True)
        self._write(is_finished=False, blob_faults=[])

    def add(self, check: SnapshotCheck, pictures: dict[str, bytes]) -> None:
        self._checks.append(check)
        if not pictures:
            return
        for kind, picture in pictures.items():
            self._picture_path(check, kind).write_bytes(picture)
        check.picture_kinds = list(pictures)
        self._with_pictures = sorted([*self._with_pictures, check], key=_worst_first)
        if len(self._with_pictures) > _MAX_PAGES_WITH_PICTURES:
            best = self._with_pictures.pop()
            while best.picture_kinds:
                self._picture_path(best, best.picture_kinds.pop()).unlink(missing_ok=True)

    def finish(self, blob_faults: list[str]) -> None:
        self._write(is_finished=True, blob_faults=blob_faults)

    def _picture_path(self, check: SnapshotCheck, kind: str) -> Path:
        return self._folder / f"{check.number}-{kind}.png"

    def _write(self, *, is_finished: bool, blob_faults: list[str]) -> None:
        checks = sorted(self._checks, key=_worst_first)
        html = template("verify.html").render(
            name=self._archive.config.name,
            crawl=self._archive.crawl_row(),
            state=self._state,
            checked_at=timestamp(),
            is_finished=is_finished,
            blob_faults=blob_faults,
            checks=checks,
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "index.html").write_text(html, encoding="utf-8")


def mark_if_outdated(archive: ArchiveReader) -> None:
    """Show a notice in the archive's own report, if pages have been crawled since it was written."""
    folder = archive.root / DEFAULT_FOLDER
    if not is_report(folder):
        return
    html = (folder / "index.html").read_text(encoding="utf-8")
    if _HIDDEN_NOTICE in html and f'data-state="{_state_of(archive)}"' not in html:
        shown_notice = _HIDDEN_NOTICE.removesuffix(" hidden")
        (folder / "index.html").write_text(html.replace(_HIDDEN_NOTICE, shown_notice), encoding="utf-8")


def _state_of(archive: ArchiveReader) -> str:
    return f"{archive.crawl}-{archive.counts()['saved']}"


def _worst_first(check: SnapshotCheck) -> tuple[bool, float, bool, int]:
    agreement = 100 if check.agreement is None else check.agreement
    return not check.faults, agreement, not check.uncaptured, check.number
