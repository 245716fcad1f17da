"""The CPUs and the memory that this process may use.

`os.cpu_count` and `psutil.virtual_memory` describe the whole machine. In a container, or under systemd, a control
group (cgroup) may allow far less, and the kernel kills a process that passes its memory limit.
"""

import math
import os
import re
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_PROC = Path("/proc/self")
# For cgroup v2 and v1: the file with a limit, the file with the usage, and the line of memory.stat that counts the
# cached files in that usage. The kernel drops these before it kills a process.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.high", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def cpu_count() -> int:
    """Returns how many CPUs this process can keep busy. A quota of 1.5 CPUs counts as 2."""
    return math.ceil(cpu_limit())


def cpu_limit() -> float:
    """Returns the CPU seconds that this process and its children may use in one second."""
    return min([len(_allowed_cpus()), *_cpu_quotas().values()])


class CpuMeter:
    """Measures how much of the CPU time that this process could have had was used, by anyone."""

    def __init__(self) -> None:
        self._readings = _cpu_readings()

    def load(self) -> float:
        """Returns the share, from 0 to 1, that was used since the last call. The tightest limit counts."""
        before, self._readings = self._readings, _cpu_readings()
        shares = [0.0]
        for name, (used, offered) in self._readings.items():
            if name in before and offered > before[name][1]:
                shares.append((used - before[name][0]) / (offered - before[name][1]))
        return min(max(shares), 1.0)


def _cpu_readings() -> dict[str, tuple[float, float]]:
    """Returns the CPU seconds used and offered so far, for our CPUs and for each cgroup with a quota."""
    allowed = _allowed_cpus()
    cpus = [times for number, times in enumerate(psutil.cpu_times(percpu=True)) if number in allowed]
    total, idle = sum(map(sum, cpus)), sum(times.idle + getattr(times, "iowait", 0) for times in cpus)
    readings = {"machine": (total - idle, total)}
    for folder, quota in _cpu_quotas().items():
        offered = time.monotonic() * quota
        with suppress(OSError, KeyError):
            readings[str(folder)] = _statistics(folder / "cpu.stat")["usage_usec"] / 1e6, offered
        with suppress(OSError):
            readings[str(folder)] = _number(folder / "cpuacct.usage") / 1e9, offered
    return readings


def _allowed_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def _cpu_quotas() -> dict[Path, float]:
    quotas = {}
    for folder in _cgroup_folders("cpu"):
        # With no quota, cgroup v2 has the word "max" here, and v1 has -1.
        with suppress(OSError, ValueError):
            quota, period = (folder / "cpu.max").read_text().split()
            quotas[folder] = int(quota) / int(period)
        with suppress(OSError, ValueError):
            quotas[folder] = _number(folder / "cpu.cfs_quota_us") / _number(folder / "cpu.cfs_period_us")
    return {folder: quota for folder, quota in quotas.items() if quota > 0}


def available_memory() -> int:
    """Returns how many more bytes this process and its children can use now, without swapping or being killed."""
    amounts = [psutil.virtual_memory().available]
    for folder in _cgroup_folders("memory"):
        for limit, usage, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                unused = _number(folder / limit) - _number(folder / usage)
                amounts.append(unused + _statistics(folder / "memory.stat").get(cached, 0))
    return max(0, min(amounts))


def _number(file: Path) -> int:
    return int(file.read_text())


def _statistics(file: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, file.read_text().splitlines())}


def _cgroup_folders(controller: str) -> list[Path]:
    """Returns the folders of this process's cgroups and of their ancestors, whose limits apply to it too."""
    try:
        memberships = os.fsdecode((_PROC / "cgroup").read_bytes()).splitlines()
        mounts = os.fsdecode((_PROC / "mountinfo").read_bytes()).splitlines()
    except OSError:
        # Only Linux has cgroups.
        return []
    groups = {}
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    folders = []
    for line in mounts:
        mount, _, filesystem = line.partition(" - ")
        kind, *_, options = filesystem.split(" ")
        if kind not in groups or (kind == "cgroup" and controller not in options.split(",")):
            continue
        # A container often has only its own cgroup mounted, so the mount's root is not the root of all cgroups.
        root, mount_point = map(_unescape, mount.split(" ")[3:5])
        own = groups[kind].relative_to(root) if groups[kind].is_relative_to(root) else PurePosixPath()
        folders += [Path(mount_point, group) for group in (own, *own.parents)]
    return folders


def _unescape(path: str) -> str:
    r"""mountinfo writes a space as \040, and a backslash as \134."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)
