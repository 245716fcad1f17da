"""The limits are read from copies of the files that the kernel shows in containers of each kind."""

import os
from collections import namedtuple
from types import SimpleNamespace

import psutil
import pytest

from crawler import resources

GB = 10**9


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with 64 CPUs, of which we may run on 16, and 100 GB of free memory."""
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(resources, "_PROC", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("HERE", tmp_path.as_posix().replace(" ", r"\040")))

    return write


def test_without_cgroups_the_affinity_and_the_free_memory_count(machine):
    assert (resources.cpu_count(), resources.available_memory()) == (16, 100 * GB)


def test_cgroup_v2_takes_the_lowest_limit_of_a_group_and_its_ancestors(machine):
    machine(
        {
            "cgroup": "0::/pod/crawler",
            "mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 / HERE/a\\040b rw shared:4 - cgroup2 cgroup2 rw",
            "a b/pod/cpu.max": "150000 100000",
            "a b/pod/memory.max": 4 * GB,
            "a b/pod/memory.current": 3 * GB,
            "a b/pod/memory.stat": f"anon {2 * GB}\ninactive_file {GB}",
            "a b/pod/crawler/cpu.max": "max 100000",
            "a b/pod/crawler/memory.max": "max",
            "a b/pod/crawler/memory.current": GB,
        }
    )
    assert (resources.cpu_limit(), resources.cpu_count(), resources.available_memory()) == (1.5, 2, 2 * GB)


@pytest.mark.parametrize(("quota", "cpus"), [(50_000, 1), (400_000, 4), (3_200_000, 16), (-1, 16)])
def test_cgroup_v1_in_a_container_that_sees_only_its_own_group(machine, quota, cpus):
    machine(
        {
            "cgroup": "4:memory:/docker/1f\n3:cpuset:/other\n2:cpu,cpuacct:/docker/1f\n0::/",
            "mountinfo": "2 1 0:9 /docker/1f HERE/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
            "3 1 0:10 /docker/1f HERE/memory ro - cgroup cgroup rw,memory",
            "cpu/cpu.cfs_quota_us": quota,
            "cpu/cpu.cfs_period_us": 100_000,
            "memory/memory.limit_in_bytes": 2 * GB,
            "memory/memory.usage_in_bytes": 2 * GB,
            "memory/memory.stat": f"inactive_file 5\ntotal_inactive_file {GB}",
        }
    )
    assert (resources.cpu_count(), resources.available_memory()) == (cpus, GB)


def test_a_group_past_its_soft_limit_has_no_memory_left(machine):
    machine(
        {
            "cgroup": "0::/",
            "mountinfo": "2 1 0:9 / HERE/all rw - cgroup2 cgroup2 rw",
            "all/memory.high": GB,
            "all/memory.current": 2 * GB,
            "all/memory.stat": "inactive_file 0",
        }
    )
    assert resources.available_memory() == 0


@pytest.mark.parametrize(
    ("files", "usage"),
    [
        ({"cgroup": "0::/", "group/cpu.max": "200000 100000"}, ("cpu.stat", "nr_periods 9\nusage_usec {}000000")),
        (
            {"cgroup": "2:cpu,cpuacct:/", "group/cpu.cfs_quota_us": 200_000, "group/cpu.cfs_period_us": 100_000},
            ("cpuacct.usage", "{}000000000"),
        ),
    ],
)
def test_the_load_of_a_container_on_an_idle_machine_is_its_share_of_its_quota(machine, monkeypatch, files, usage):
    mounts = "2 1 0:9 / HERE/group rw - cgroup2 cgroup2 rw\n3 1 0:8 / HERE/group rw - cgroup cgroup rw,cpu,cpuacct"
    machine(files | {"mountinfo": mounts})
    times = namedtuple("times", "user idle")

    def pass_time(seconds, used):
        monkeypatch.setattr(resources, "time", SimpleNamespace(monotonic=lambda: seconds))
        monkeypatch.setattr(psutil, "cpu_times", lambda percpu: [times(used / 64, seconds - used / 64)] * 64)
        machine({f"group/{usage[0]}": usage[1].format(used)})

    pass_time(100, used=10)
    meter = resources.CpuMeter()
    pass_time(110, used=25)
    assert meter.load() == 0.75
