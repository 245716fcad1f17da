"""Workers of one shared crawl, as real processes."""

import json

import psycopg

from tests.support.crawls import run_cli
from tests.support.processes import CliProcess


class Fleet:
    """Writes the config to `file`, and starts workers and runs commands with it."""

    def __init__(self, folder, config):
        self.folder, self.file, self.workers = folder, folder / "shared.yaml", []
        self.file.write_text(json.dumps(config), encoding="utf-8")
        self._database = config["storage"]["database"]

    def connect(self, **options):
        return psycopg.connect(self._database, autocommit=True, **options)

    def start(self, *options, count=1):
        """Starts `count` workers, and returns the last of them."""
        for _ in range(count):
            log = self.folder / f"worker-{len(self.workers)}.log"
            self.workers.append(CliProcess("run", self.file, *options, log=log, cwd=self.folder))
        return self.workers[-1]

    def stderr(self, worker):
        return worker.log.read_text(encoding="utf-8")

    def wait(self, *workers, seconds=120):
        """Waits for these workers, or for all, and checks that each exits with 0."""
        for worker in workers or self.workers:
            assert worker.wait(seconds) == 0, self.stderr(worker)

    def status(self):
        result = run_cli("status", self.file, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def pull(self):
        result = run_cli("pull", self.file, "--out", self.folder / "pulled")
        assert result.returncode == 0, result.stderr
        return self.folder / "pulled"

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
