"""Running `crawler serve`."""

import re
import signal
import subprocess
from contextlib import contextmanager

from tests.support.crawls import COMMAND


@contextmanager
def running_viewer(folder):
    with subprocess.Popen(
        [*COMMAND, "serve", folder, "--port", "0"], stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
