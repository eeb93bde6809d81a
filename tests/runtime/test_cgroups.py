import os

import pytest

from netsway import NetswayError
from netsway.runtime import cgroups, memory, pool


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Return a function that sets up control groups, on a machine of 64 cores."""
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(pool, "_CORES", 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48), raising=False)

    def set_up(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    pool._quota.cache_clear()
    yield set_up
    pool._quota.cache_clear()


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "used"),
    [
        ("0::/jobs/one", "jobs", "memory.max", "anon"),
        ("4:memory:/box", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_memory_limit_counts(container, membership, folder, limit, used):
    stat = f"file 5\n{used} 40000000"
    container({"self": membership, f"{folder}/{limit}": "100000000", f"{folder}/memory.stat": stat})
    with pytest.raises(NetswayError, match="The fit needs 70 MB of memory, and 60 MB is"):
        memory.require_memory(70e6, "the fit", "Use less.")


VERSION_1 = {"self": "3:cpuset:/\n2:cpu,cpuacct:/docker/a", "cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 48),
        ({"self": "0::/", "cpu.max": "max 100000"}, 48),
        ({"self": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"self": "0::/", "cpu.max": "10000 100000"}, 1),
        ({"self": "0::/a/b", "a/cpu.max": "100000 50000", "a/b/cpu.max": "800000 100000"}, 2),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": "-1"}, 48),
        (VERSION_1 | {"cpu/cpu.cfs_quota_us": "400000"}, 4),
    ],
)
def test_a_containers_quota_sets_the_default_threads(container, files, threads):
    container(files)
    assert pool.worker_count(None) == threads
    assert pool.worker_count(7) == 7
