import _thread
import os
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from netsway import NetswayError
from netsway.parallel import connect
from netsway.runtime import pool as parallel
from netsway.runtime.pool import Pool, announce, progress


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_results_come_in_the_order_of_the_blocks(workers, count):
    def late(shared, block):
        time.sleep(0.001 * (block % 3))
        return shared * block

    seen, kept = [], {}
    with progress(lambda *event: seen.append(event)), Pool(3, workers) as pool:
        results = pool.map(late, range(count), "Job", finished=kept.__setitem__)
    assert results == [3 * block for block in range(count)]
    assert kept == dict(enumerate(results))
    assert seen == [("Job", done + 1, count) for done in range(count)]


def test_many_short_jobs_do_not_pile_up_threads():
    before = threading.active_count()
    for _ in range(2000):
        Pool(0, 2).map(max, range(2))
    assert threading.active_count() <= before + max(2, os.cpu_count())


def test_blocks_run_at_the_same_time():
    meeting = threading.Barrier(3, timeout=20)
    assert sorted(Pool(meeting, 3).map(lambda shared, _: shared.wait(), range(3))) == [0, 1, 2]


def test_a_pool_inside_a_block_takes_only_its_share_and_draws_no_bar():
    def outer(_, block):
        with Pool(workers=8) as inner:
            inner.map(lambda *_: announce("Deepest", 1, 1), range(4), "Inner")
            return inner.workers

    labels = set()
    with progress(lambda label, *_: labels.add(label)):
        assert Pool(workers=4).map(outer, range(8), "Outer") == [1] * 8
        assert Pool(workers=4).map(outer, range(2), "Outer") == [2] * 2
        assert Pool(workers=1).map(outer, range(1), "Outer") == [1]
    assert labels == {"Outer"}
    assert Pool(workers=8).workers == 8


def test_linear_algebra_is_serial_only_while_threads_run():
    def threads(*_):
        return {entry["num_threads"] for entry in threadpool_info() if entry["user_api"] == "blas"}

    np.ones((2, 2)) @ np.ones((2, 2))
    with threadpool_limits(2):
        before = threads()
        assert Pool(workers=2).map(threads, range(2)) == [{1}, {1}]
        with Pool(workers=1):
            assert threads() == {1}
        assert threads() == before


@pytest.mark.parametrize("failure", [NetswayError, KeyboardInterrupt])
def test_a_failure_or_ctrl_c_ends_running_blocks_and_starts_no_more(failure):
    started, ended = [], threading.Semaphore(0)
    meeting = threading.Barrier(3, timeout=20)

    def endless(_, block):
        started.append(block)
        try:
            meeting.wait()
            if block == 1 and failure is KeyboardInterrupt:
                _thread.interrupt_main()
            elif block == 1:
                raise failure("Stop.")
            for _ in range(20_000):
                announce("", 0, 1)
                time.sleep(0.001)
            started.append("ran to the end")
        finally:
            ended.release()

    with pytest.raises(failure):
        Pool(workers=3).map(endless, range(100))
    assert all(ended.acquire(timeout=30) for _ in range(3))
    assert set(started) == {0, 1, 2}


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2"])
def test_a_bad_number_of_workers_is_refused(workers):
    with pytest.raises(NetswayError, match="1 or more"):
        Pool(workers=workers)


def test_a_cluster_without_dask_says_what_to_install(monkeypatch):
    monkeypatch.setattr(parallel, "find_spec", lambda name: None)
    with pytest.raises(NetswayError, match=r"netsway\[cluster\]"):
        Pool(client=object())
    with connect(None) as client:
        assert client is None
