"""Time, CPU and memory of a whole process tree."""

import compileall
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    cpu_seconds_by_program: dict[str, float]


def our_command(config: dict[str, Any], folder: Path) -> list[str]:
    """Writes a config into `folder`, and returns the command that crawls with it into `folder / "out"`."""
    # pip compiles the other crawlers when it installs them. Ours is installed as editable, and may not be compiled.
    compileall.compile_dir(Path(__file__).parent.parent / "crawler", quiet=1)
    pace = {"politeness": {"per_host": 6, "delay": 0}, "browser": {"tabs": 6}}
    (folder / "site.yaml").write_text(json.dumps(pace | config))
    return [sys.executable, "-m", "crawler", "run", str(folder / "site.yaml"), "--out", str(folder / "out")]


PROGRAMS = ("Renderers", "Rest of Chromium", "Playwright's driver", "Python")


def _program_of(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if "--type=renderer" in command:
        return "Renderers"
    if "run-driver" in command:
        return "Playwright's driver"
    return "Python" if "python" in process.name() else "Rest of Chromium"


def measure(command: list[str], max_seconds: float, on_memory: Callable[[int], None] = lambda _: None) -> Cost:
    """Runs a command, and kills it after `max_seconds`. Calls `on_memory` with each memory sample.

    Memory is the proportional set size, which counts shared pages once.
    """
    started, cpu, peak, polls = time.monotonic(), {}, 0, 0
    programs: dict[int, str] = {}
    root = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while time.monotonic() - started < max_seconds:
        memory, polls = 0, polls + 1
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    # A process that has ended has no command line, and one that has just started has its parent's.
                    if process.cmdline():
                        programs[process.pid] = _program_of(process)
                    # Memory is slow to read, so it is read less often.
                    if polls % 6 == 0:
                        memory += process.memory_full_info().pss
        if memory:
            peak = max(peak, memory)
            on_memory(memory)
        with suppress(psutil.TimeoutExpired):
            root.wait(0.5)
            break
    else:
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.Error):
                process.kill()
    by_program: dict[str, float] = defaultdict(float)
    for pid, program in programs.items():
        by_program[program] += cpu[pid]
    return Cost(time.monotonic() - started, sum(cpu.values()), peak, by_program)
