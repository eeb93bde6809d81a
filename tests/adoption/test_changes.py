"""Changes of ties among cascades, afterwards and as they come."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks import adoption_cases as cases

OLD, NEW, LAST = (cases.hidden_ties(20, np.random.default_rng(seed)) for seed in (5, 6, 7))


def dated(*worlds, seed=0, first=0):
    """Return 80 cascades on each of these networks in turn. They begin ten steps apart."""
    rng = np.random.default_rng(seed)
    when = np.concatenate([cases.cascades(chances, 80, 8, rng) for chances in worlds])
    run, agent = np.nonzero(when[:, -1])
    step = when.argmax(axis=1)[run, agent] + 10 * (run + first)
    return pd.DataFrame({"run": run + first, "agent": agent, "adopted": step})


def test_each_rewiring_is_a_change_and_steady_ties_have_none():
    found = ns.changes(data := ns.read(dated(OLD, NEW, LAST)))
    assert found.times == pytest.approx([800, 1600], abs=60)
    for time, changed in zip(found.times, (OLD != NEW, NEW != LAST), strict=True):
        edges = found.edges[found.edges["time"] == time]
        assert changed[edges["source"], edges["target"]].mean() > 0.9
    for net, chances in zip(found.networks, (OLD, NEW, LAST), strict=True):
        assert cases.f1(net.to_scipy().toarray(), chances) > 0.75
    assert found.present.times.min() >= found.times[-1] and len(data.runs) > 200
    steady = ns.changes(dated(OLD, OLD))
    assert steady.checked and not steady.times


@pytest.mark.parametrize("known", [False, True])
def test_a_monitor_raises_one_alarm_after_the_ties_change(known):
    net = ns.Network.from_scipy(csr_array(OLD), dynamics="adoption", base=0.005)
    monitor, later = (
        ns.Monitor(net if known else dated(OLD)),
        dated(OLD, NEW, NEW, seed=1, first=80),
    )
    assert not monitor.update(later.query("120 <= run < 160"))
    (alarm,) = monitor.update(later.query("160 <= run < 260"))
    assert 150 < alarm.since < 170 and alarm.since < alarm.time
    assert (OLD != NEW)[alarm.edges["source"], alarm.edges["target"]].mean() > 0.9
