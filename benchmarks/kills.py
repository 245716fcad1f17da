"""kill -9 at random moments, then the same command: the result must equal an unbroken run's."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from crawler.archive.reader import Archive
from crawler.commands.verify import check_blobs
from tests.support.server import Site, links, redirect, script

TABS = 4


def _files(pages: int) -> dict[str, Any]:
    files: dict[str, Any] = {"/": links("/1")}
    for n in range(1, pages):
        onward = links(*(f"/{target}" for target in (2 * n, 2 * n + 1, n // 2 or 1) if target < pages))
        files[f"/{n}"] = script(
            f"setTimeout(() => say({n * 7}), 150)", f"<h1 id=out></h1>{onward}{links(f'/to/{n}') * (n % 9 == 0)}"
        )
        files[f"/to/{n}"] = redirect(f"/{n // 3}")
    return files


def _contents(folder: Path) -> dict[str, Any]:
    with closing(Archive.open(folder)) as archive:
        return {
            "pages": sorted((page.url, page.outcome, page.depth) for page in archive.pages()),
            "records": sorted((record["_url"], str(record["value"])) for record in archive.records()),
            "links": sorted((link["source"], link["target"]) for link in archive.links()),
            "files": {str(file.relative_to(folder)): file.read_bytes() for file in folder.glob("pages/*/*")},
            "blobs": check_blobs(archive)[1],
        }


def kill_and_resume(folder: Path, kills: int, pages: int, chance: random.Random) -> dict[str, Any]:
    with Site(_files(pages)) as site:
        config = {
            "seeds": [site.url],
            "politeness": {"delay": 0, "per_host": TABS},
            "browser": {"tabs": TABS},
            "rules": [{"name": "page", "fields": {"value": "h1"}}],
        }
        (folder / "site.yaml").write_text(json.dumps(config))
        run = [sys.executable, "-m", "crawler", "run", str(folder / "site.yaml"), "--out"]
        subprocess.run([*run, str(folder / "unbroken")], check=True, capture_output=True, timeout=900)
        expected = Counter(hit.path for hit in site.log)
        site.log.clear()
        killed = 0
        for _ in range(kills):
            process = subprocess.Popen([*run, str(folder / "broken")], stderr=subprocess.DEVNULL)
            # One kill in five falls in start-up; the others at some point after so many more requests.
            at_start = chance.random() < 0.2
            target = len(site.log) + (0 if at_start else chance.randint(2, pages // kills))
            while len(site.log) < target and process.poll() is None:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 1.5 if at_start else 0.3))
            killed += process.poll() is None
            process.kill()
            process.wait()
        subprocess.run([*run, str(folder / "broken")], check=True, capture_output=True, timeout=900)
        again = Counter(hit.path for hit in site.log if hit.path != "/robots.txt") - expected
    unbroken, broken = _contents(folder / "unbroken"), _contents(folder / "broken")
    faults = [f"the {name} differ" for name in unbroken if unbroken[name] != broken[name]]
    faults += ["more than the pages in flight were fetched again"] * (again.total() > 2 * TABS * killed)
    return {"kills": killed, "pages": len(broken["pages"]), "requests_repeated": again.total(), "faults": faults}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report = kill_and_resume(Path(scratch), kills=50, pages=600, chance=random.Random(7))
    print(json.dumps(report))
    sys.exit(bool(report["faults"]))
