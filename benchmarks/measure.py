"""Time, CPU and memory of a whole process tree."""

import json
import subprocess
import sys
import time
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


def our_command(config: dict[str, Any], folder: Path) -> list[str]:
    pace = {"politeness": {"per_host": 6, "delay": 0}, "browser": {"tabs": 6}}
    (folder / "site.yaml").write_text(json.dumps(pace | config))
    return [sys.executable, "-m", "crawler", "run", str(folder / "site.yaml"), "--out", str(folder / "out")]


def measure(command: list[str], longest: float, sampled: Callable[[int], None] = lambda _: None) -> Cost:
    """Memory is the proportional set size, which counts shared pages once. A run is ended after `longest`."""
    started, cpu, peak, turn = time.monotonic(), {}, 0, 0
    root = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while time.monotonic() - started < longest:
        memory, turn = 0, turn + 1
        with suppress(psutil.Error):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.Error):
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    # Costly to read, so less often.
                    memory += process.memory_full_info().pss if turn % 6 == 0 else 0
        if memory:
            peak = max(peak, memory)
            sampled(memory)
        with suppress(psutil.TimeoutExpired):
            root.wait(0.5)
            break
    else:
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.Error):
                process.kill()
    return Cost(time.monotonic() - started, sum(cpu.values()), peak)
