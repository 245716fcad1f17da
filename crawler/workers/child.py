"""The program of a worker process. It reads pickled calls from stdin, and writes their outcomes to stdout.

Its only argument is the id of its parent process.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

GREETING = b"crawler worker\n"
_PARENT_CHECK_SECONDS = 0.2
# The objects of `WorkerPool.share`, by their numbers.
_shared: dict[int, Any] = {}


def build_shared(factories: dict[int, Callable[[], Any]]) -> None:
    _shared.update({number: factory() for number, factory in factories.items()})
    # The modules and these objects last as long as the process, so the garbage collector need not look at them again.
    gc.freeze()


def bound_to_shared(number: int, method: Callable[..., Any]) -> Callable[..., Any]:
    return partial(method, _shared[number])


def send(pipe: BinaryIO, message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def receive(pipe: BinaryIO) -> bytes:
    """Raise EOFError if the other process has ended."""
    header = pipe.read(8)
    message = pipe.read(size := int.from_bytes(header))
    if len(header) < 8 or len(message) < size:
        raise EOFError
    return message


def _outcome(call: bytes) -> bytes:
    """Return a pickled pair of the call's result and its error."""
    try:
        function = pickle.loads(call)
        return pickle.dumps((function(), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((None, _portable(error)))


def _portable(error: Exception) -> Exception:
    """Pickling drops an error's traceback, and some errors cannot be unpickled at all."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(f"In a worker process:\n{''.join(traceback.format_tb(error.__traceback__))}")
    return copy


def _end_with_parent(parent: int) -> None:
    """An idle worker ends when its stdin closes. This also ends a busy one, however the parent has ended."""
    if sys.platform == "win32":
        import psutil

        def wait_for_parent() -> None:
            psutil.Process(parent).wait()
            os._exit(1)

        threading.Thread(target=wait_for_parent, daemon=True).start()
    else:
        # This differs from `parent` if a launcher stands between the two.
        first_parent = os.getppid()

        def check_parent(*_: object) -> None:
            if os.getppid() != first_parent:
                # The process group also holds the processes that this one has started, such as a PDF parser.
                os.killpg(0, signal.SIGKILL)

        # A slow regular expression lets a signal handler run, but not another thread.
        signal.signal(signal.SIGALRM, check_parent)
        signal.setitimer(signal.ITIMER_REAL, _PARENT_CHECK_SECONDS, _PARENT_CHECK_SECONDS)


def main() -> None:
    _end_with_parent(int(sys.argv[1]))
    # By default Python looks for cycles after every 700 new objects, which is several times for each page.
    gc.set_threshold(50_000)
    # The outcomes get a descriptor of their own, so that nothing that a library prints can get among them.
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    outcomes.write(GREETING)
    outcomes.flush()
    while True:
        try:
            send(outcomes, _outcome(receive(sys.stdin.buffer)))
        except (EOFError, BrokenPipeError):
            os._exit(0)
