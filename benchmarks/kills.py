"""Kills a crawl at random moments and resumes it each time. The result must equal that of an uninterrupted crawl."""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from crawler.archive.reader import ArchiveReader
from crawler.commands.verify import check_blobs
from tests.support.server import Site, links, redirect, script

TABS = 4


def _files(pages: int) -> dict[str, Any]:
    files: dict[str, Any] = {"/": links("/1")}
    for n in range(1, pages):
        onward = links(*(f"/{target}" for target in (2 * n, 2 * n + 1, n // 2 or 1) if target < pages))
        if n % 9 == 0:
            onward += links(f"/to/{n}")
        files[f"/{n}"] = script(f"setTimeout(() => say({n * 7}), 150)", f"<h1 id=out></h1>{onward}")
        files[f"/to/{n}"] = redirect(f"/{n // 3}")
    return files


def _without_date(snapshot: Path) -> bytes:
    return re.sub(rb'<meta name="snapshot-date"[^>]*>', b"", snapshot.read_bytes())


def _contents(folder: Path) -> dict[str, Any]:
    with closing(ArchiveReader.open(folder)) as archive:
        return {
            "pages": sorted((page.url, page.outcome, page.depth) for page in archive.pages()),
            "records": sorted((record["_url"], str(record["value"])) for record in archive.records()),
            "links": sorted((link["source"], link["target"]) for link in archive.links()),
            "files": {str(file.relative_to(folder)): _without_date(file) for file in folder.glob("pages/*/*")},
            "blobs": check_blobs(archive)[1],
        }


def kill_and_resume(folder: Path, kills: int, pages: int, rng: random.Random) -> dict[str, Any]:
    """Returns a report. Its `faults` list is empty if the kills lost nothing and repeated only pages in flight."""
    with Site(_files(pages)) as site:
        config = {
            "seeds": [site.url],
            "politeness": {"delay": 0, "per_host": TABS},
            "browser": {"tabs": TABS},
            "rules": [{"name": "page", "fields": {"value": "h1"}}],
        }
        (folder / "site.yaml").write_text(json.dumps(config))
        run = [sys.executable, "-m", "crawler", "run", str(folder / "site.yaml"), "--out"]
        subprocess.run([*run, str(folder / "uninterrupted")], check=True, capture_output=True, timeout=900)
        expected = Counter(hit.path for hit in site.log)
        site.log.clear()
        killed = 0
        for _ in range(kills):
            process = subprocess.Popen([*run, str(folder / "resumed")], stderr=subprocess.DEVNULL)
            # One kill in five happens during start-up. The others follow a random number of further requests.
            at_start = rng.random() < 0.2
            target = len(site.log) + (0 if at_start else rng.randint(2, pages // kills))
            while len(site.log) < target and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 1.5 if at_start else 0.3))
            killed += process.poll() is None
            process.kill()
            process.wait()
        subprocess.run([*run, str(folder / "resumed")], check=True, capture_output=True, timeout=900)
        repeated = Counter(hit.path for hit in site.log if hit.path != "/robots.txt") - expected
    uninterrupted, resumed = _contents(folder / "uninterrupted"), _contents(folder / "resumed")
    faults = [f"the {name} differ" for name in uninterrupted if uninterrupted[name] != resumed[name]]
    if repeated.total() > 2 * TABS * killed:
        faults.append("more than the pages in flight were fetched again")
    return {"kills": killed, "pages": len(resumed["pages"]), "requests_repeated": repeated.total(), "faults": faults}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report = kill_and_resume(Path(scratch), kills=50, pages=600, rng=random.Random(7))
    print(json.dumps(report))
    sys.exit(bool(report["faults"]))
