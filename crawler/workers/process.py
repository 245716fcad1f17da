"""One worker process, as its parent sees it.

`multiprocessing` is not used. It would either fork, which is unsafe beside threads and missing on Windows, or import
the user's script again, which starts a second crawl if the script has no `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, cast

from crawler.errors import WorkerDied
from crawler.workers import child


class WorkerProcess:
    """One thread calls its methods. Any thread may call `kill`."""

    def __init__(self) -> None:
        # Ctrl-C must reach only the parent, which may still need its workers to finish the pages that are committed.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {child.__name__} as child; child.main()", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # A script or a notebook may have changed sys.path to find this package.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
            creationflags=flags,
        )
        self._calls, self._outcomes = cast(BinaryIO, self._process.stdin), cast(BinaryIO, self._process.stdout)
        self._built: set[int] = set()

    def wait_until_started(self) -> None:
        # Python itself may print something first, for example from sitecustomize.py.
        if not any(line.endswith(child.GREETING) for line in self._outcomes):
            raise self._death()

    def build_shared(self, factories: dict[int, Callable[[], Any]]) -> None:
        """Build those of the shared objects that this process does not have yet."""
        if new := {number: factory for number, factory in factories.items() if number not in self._built}:
            self.call(partial(child.build_shared, new))
            self._built.update(new)

    def call(self, function: Callable[[], Any]) -> Any:
        call = pickle.dumps(function, pickle.HIGHEST_PROTOCOL)
        try:
            child.send(self._calls, call)
            outcome = child.receive(self._outcomes)
        except (EOFError, OSError):
            raise self._death() from None
        result, error = pickle.loads(outcome)
        if error:
            raise error
        return result

    def _death(self) -> WorkerDied:
        self.close()
        code = self._process.returncode
        cause = f"exit code {code}" if code >= 0 else signal.strsignal(-code)
        return WorkerDied(f"its worker process died ({cause})")

    def kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        elif self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._outcomes.close()
        with suppress(OSError):
            self._calls.close()
