"""The CLI as a separate process that starts quickly. Unix only.

Importing the crawler takes over a second, so these processes are forked from a server that has already imported it.
"""

import functools
import multiprocessing
import os
import pkgutil
import signal
import sys

import crawler
from crawler.cli import main

_DRIVERS = ["psycopg", "obstore.store", "sqlalchemy.dialects.postgresql", "rich.console", "rich.status"]


class CliProcess:
    """Runs one command, with its stderr in the file `log`. The methods are those of `subprocess.Popen`."""

    def __init__(self, *arguments, log, cwd):
        log.write_bytes(b"")
        self.log = log
        argv = ["crawler", *map(str, arguments)]
        self._process = _fork_server().Process(target=_run, args=(argv, dict(os.environ), log, cwd))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=60):
        self._process.join(seconds)
        assert self.poll() is not None, f"the process did not end in {seconds} s:\n{self.log.read_text('utf-8')}"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@functools.cache
def _fork_server():
    modules = [module.name for module in pkgutil.walk_packages(crawler.__path__, "crawler.")]
    modules.remove("crawler.__main__")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*modules, *_DRIVERS, "pytest"])
    return context


def _run(argv, environment, log, cwd):
    # The fork server keeps the environment that it started with, so each process is given the test's.
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    with log.open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv = argv
    main()
