"""The CPUs and the memory that this process may use.

`os.cpu_count` and `psutil.virtual_memory` describe the whole machine. In a container, or under systemd, a control
group (cgroup) may allow far less, and the kernel kills a process that passes its memory limit.
"""

import math
import os
import re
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
    limits: list[float] = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for folder in _cgroup_folders("cpu"):
        # With no quota, cgroup v2 has the word "max" here, and v1 has -1.
        with suppress(OSError, ValueError):
            quota, period = (folder / "cpu.max").read_text().split()
            limits.append(int(quota) / int(period))
        with suppress(OSError, ValueError):
            limits.append(_number(folder / "cpu.cfs_quota_us") / _number(folder / "cpu.cfs_period_us"))
    return min(limit for limit in limits if limit > 0)


def available_memory() -> int:
    """Returns how many more bytes this process and its children can use now, without swapping or being killed."""
    amounts = [psutil.virtual_memory().available]
    for folder in _cgroup_folders("memory"):
        for limit, usage, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                unused = _number(folder / limit) - _number(folder / usage)
                stats = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                amounts.append(unused + int(stats.get(cached, 0)))
    return max(0, min(amounts))


def _number(file: Path) -> int:
    return int(file.read_text())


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
