"""A real scheduler and two worker processes, all started here, on loopback."""

import _thread
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import netsway as ns
from benchmarks import adoption_cases
from benchmarks.effect_cases import School
from netsway import NetswayError
from netsway.analysis.verdict.forecasts import held_out_errors
from netsway.inference.families.adoption import blocks, chain
from netsway.inference.options import FitOptions
from netsway.parallel import connect
from netsway.runtime.pool import Pool, worker_count
from netsway.simulation.cases import control_case, town_case, voter_case
from netsway.studies.control_trials import paper_method, run_trials

distributed = pytest.importorskip("distributed")

# The workers cannot import this file, so block functions are local, and travel by value.


@contextmanager
def worker_process(address, env=None):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def scheduler():
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", scheduler_port=0, scheduler_kwargs=options
    )


@pytest.fixture(scope="module")
def client():
    with (
        scheduler() as cluster,
        worker_process(cluster.scheduler_address),
        worker_process(cluster.scheduler_address),
        connect(cluster.scheduler_address, timeout=30) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


def copies_held(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins))
    return sum(name.startswith("netsway") for held in names.values() for name in held)


def test_results_equal_the_local_ones(client):
    def product(shared, block):
        return block[0], shared[block[1]] @ shared.T

    shared = np.random.default_rng(0).random((12, 30))
    blocks = [("rows", slice(row, row + 2)) for row in range(0, 12, 2)] * 2
    with Pool(shared, client=client) as pool:
        np.testing.assert_equal(pool.map(product, blocks), Pool(shared).map(product, blocks))
        assert pool.map(product, []) == []
        assert pool.map(lambda *_: worker_count(8), [0]) == [1]


def test_a_study_and_an_inference_equal_the_local_ones(client):
    methods = {"paper": paper_method()}
    assert run_trials(methods, graphs=3, client=client).equals(run_trials(methods, graphs=3))
    for net in (voter_case(300), control_case(60, equal=False).replace(noise=0.1)):
        data = ns.simulate(net, 400)
        assert ns.infer(data, client=client).edges(0).equals(ns.infer(data).edges(0))


@pytest.mark.parametrize(
    ("net", "answered"),
    [(town_case(8, 1, answer_noise=0.25, levels=range(3, 8)), 0.8), (voter_case(8), 0.7)],
    ids=["ordered", "votes"],
)
def test_a_fit_with_hidden_opinions_equals_the_local_one(client, net, answered):
    data = ns.simulate(net, 100, answered=answered)
    here, there = (ns.infer(data, dynamics=str(net.dynamics), client=c) for c in (None, client))
    assert len(here.edges(0)) and here.edges(0).equals(there.edges(0))


def test_a_bootstrap_equals_the_local_one(client):
    data = ns.simulate(voter_case(4), 30, runs=8)
    here, there = (ns.bootstrap(data, resamples=20, client=c).edges(0) for c in (None, client))
    assert len(here) and here.equals(there)


def test_held_out_errors_outlive_the_client(client):
    data = ns.simulate(voter_case(6), 200)
    with connect(client.scheduler.address) as brief:
        found = ns.validate(data, client=brief)
    assert found.errors.notna().all() and found.errors.equals(ns.validate(data).errors)


def test_a_lost_cluster_does_not_pass_for_a_thin_fold(client):
    data = ns.simulate(voter_case(6), 200)
    with connect(client.scheduler.address) as brief:
        options = FitOptions(client=brief)
    with pytest.raises(NetswayError, match="not connected"):
        held_out_errors(data, ns.infer(data), options)


def test_each_worker_gets_the_data_once_and_frees_them(client, tmp_path):
    def arrive(log):
        with open(log, "a") as file:
            print(os.getpid(), file=file)

    class Parcel:
        def __reduce__(self):
            return arrive, (tmp_path / "log",)

    with Pool(Parcel(), client=client) as pool:
        for _ in range(4):
            pool.map(lambda *_: time.sleep(0.01), range(8))
        assert copies_held(client) == 2
    arrivals = (tmp_path / "log").read_text().split()
    assert len(arrivals) == len(set(arrivals)) == 2
    assert copies_held(client) == 0


def test_data_longer_than_one_message_arrive_whole(client, monkeypatch):
    monkeypatch.setattr("netsway.runtime.cluster.PIECE", 3000)
    shared = np.arange(1000.0)
    with Pool(shared, client=client) as pool:
        np.testing.assert_equal(pool.map(lambda held, _: held, range(4)), [shared] * 4)
        assert copies_held(client) == 2 * 3
    assert copies_held(client) == 0


def test_a_memory_mapped_input_gives_the_local_result(client, tmp_path):
    votes = ns.simulate(voter_case(60), 400).to_numpy()[0].astype(np.int8)
    np.save(tmp_path / "votes.npy", votes)
    mapped = np.load(tmp_path / "votes.npy", mmap_mode="r")
    assert ns.infer(mapped, client=client).edges(0).equals(ns.infer(votes).edges(0))


def test_a_memory_map_and_its_views_travel_as_references(client, tmp_path):
    from netsway.runtime.cluster import pack

    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((500, 200)).astype("f4"))
    whole = np.load(tmp_path / "x.npy", mmap_mode="r")
    views = [whole, np.asarray(whole)[7:300:2, ::-1], whole.T[3], whole.reshape(5, 100, 200)[2]]
    assert len(pack(views)) < 2000
    views.append(whole[:3] + 1)  # Of the same class, but not in the file.
    with Pool(views, client=client) as pool:
        copies = pool.map(lambda shared, index: np.array(shared[index]), range(len(views)))
    np.testing.assert_equal(copies, views)

    (tmp_path / "x.npy").unlink()
    with Pool(views, client=client) as pool, pytest.raises(NetswayError, match="same path"):
        pool.map(lambda *_: None, [0])


def test_ctrl_c_withdraws_the_remaining_blocks(client, tmp_path):
    def slow(folder, block):
        (folder / str(block)).touch()
        time.sleep(0.05)

    with pytest.raises(KeyboardInterrupt), Pool(tmp_path, client=client) as pool:
        pool.map(slow, range(400), finished=lambda *_: _thread.interrupt_main())
    with Pool(client=client) as pool:
        assert pool.map(lambda _, block: block, range(4)) == [0, 1, 2, 3]
    assert len(list(tmp_path.iterdir())) < 200
    assert copies_held(client) == 0


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(NetswayError, match="No Dask scheduler"), connect(address, timeout=0.5):
            pass
        with pytest.raises(NetswayError, match="not a Dask client"):
            Pool(client=address)


@pytest.mark.parametrize("late", [False, True])
def test_a_worker_with_other_source_is_refused(package_copy, late):
    """One that differs in a single line joins in mid-job. One that lacks a file is there first."""
    if late:
        with open(package_copy / "arrays.py", "a") as file:
            file.write("EDITED = True\n")
    else:
        (package_copy / "runtime" / "source.py").unlink()
    other = os.environ | {"PYTHONPATH": str(package_copy.parent)}
    with (
        scheduler() as cluster,
        connect(address := cluster.scheduler_address, timeout=30) as client,
        Pool(3, client=client) as pool,
    ):
        if late:
            with worker_process(address):
                assert pool.map(pow, [2]) == [9]
        with worker_process(address, other), pytest.raises(NetswayError) as caught:
            pool.map(pow, [2])
    assert caught.value.kind == "worker-version" and "every worker" in str(caught.value)


def test_the_peer_effect_is_that_of_one_thread(client):
    data, ties, classes = School(people=100, waves=4, answered=0.9).survey(0)
    here, there = (
        ns.peer_effect(data, ties, groups=classes, split=classes, **where).table
        for where in ({"workers": 1}, {"client": client})
    )
    assert here[["estimate", "error"]].to_numpy() == pytest.approx(
        there[["estimate", "error"]].to_numpy()
    )


def test_adoption_and_choices_run_in_blocks_there_and_give_the_same_network(client, monkeypatch):
    rng = np.random.default_rng(0)
    cascades = adoption_cases.cascades(adoption_cases.hidden_ties(20, rng), 60, 8, rng)
    words = ns.simulate(
        ns.Network.from_edges([(k, k + 1) for k in range(44)], dynamics="choice", noise=0.2), 40
    )
    monkeypatch.setattr(chain, "FULL", (4, 2))
    monkeypatch.setattr(chain, "BRIEF", (4, 2))
    for data in (cascades, words):
        here = ns.infer(data, check=False)
        with monkeypatch.context() as patch, distributed.get_task_stream(client) as tasks:
            patch.setattr(blocks, "_WORK", 1000)
            there = ns.infer(data, check=False, client=client)
        assert tasks.data and len(here.edges())
        assert np.array_equal(here.uncertainty.probability, there.uncertainty.probability)


def test_the_held_out_fits_of_words_run_there_and_give_the_same_losses(client):
    chain_of_six = [(k, k + 1) for k in range(5)]
    words = ns.simulate(ns.Network.from_edges(chain_of_six, dynamics="choice", noise=0.2), 40)
    net = ns.infer(words, check=False)
    with distributed.get_task_stream(client) as tasks:
        there = ns.validate(words, network=net, client=client).errors
    assert tasks.data
    assert there.equals(ns.validate(words, network=net, workers=1).errors)


# This comes last, since it ends the workers that the others share.
def test_the_result_is_whole_though_workers_die_in_mid_run(client):
    """Both first holders of the data die, so the newcomer's copy cannot come from them."""

    def fatal(shared, block):
        values, doomed = shared
        time.sleep(0.02)
        if block >= 10 and os.getpid() in doomed:
            os._exit(1)
        return values[block]

    values = np.arange(30) ** 2
    doomed = set(client.run(os.getpid).values())
    with Pool((values, doomed), client=client) as pool:
        assert pool.map(fatal, range(5)) == list(values[:5])
        with worker_process(client.scheduler.address):
            assert pool.map(fatal, range(30)) == list(values)
            assert pool.map(fatal, range(30)) == list(values)
            assert doomed.isdisjoint(client.run(os.getpid).values())
