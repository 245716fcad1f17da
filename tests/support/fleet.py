"""Workers of one shared crawl, as real processes."""

import json
import signal
import subprocess

from tests.support.crawls import COMMAND, command


class Fleet:
    def __init__(self, folder, config):
        self.folder, self.file, self.workers = folder, folder / "shared.yaml", []
        self.file.write_text(json.dumps(config))

    def start(self, *options, count=1):
        for _ in range(count):
            with self._log(len(self.workers)).open("w") as log:
                self.workers.append(
                    subprocess.Popen([*COMMAND, "run", self.file, *options], stderr=log, cwd=self.folder)
                )
        return self.workers[-1]

    def _log(self, number):
        return self.folder / f"worker-{number}.log"

    def said(self, worker):
        return self._log(self.workers.index(worker)).read_text()

    def wait(self, *workers, seconds=120):
        for worker in workers or self.workers:
            assert worker.wait(seconds) == 0, self.said(worker)

    def status(self):
        result = command("status", self.file, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def pull(self):
        result = command("pull", self.file, "--out", self.folder / "pulled")
        assert result.returncode == 0, result.stderr
        return self.folder / "pulled"

    def close(self):
        for worker in self.workers:
            worker.send_signal(signal.SIGKILL)
            worker.wait()
