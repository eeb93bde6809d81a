"""Opinions that follow the textbook rule exactly, over a few waves."""

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm

import netsway as ns
from benchmarks.trust_cases import pairs


def waves(dynamics, anchor, people=40, count=8):
    """Return the waves and the ties. An anchor holds each person to their first opinion."""
    rng = np.random.default_rng(0)
    linked = nx.to_numpy_array(nx.barabasi_albert_graph(people, 2, 0))
    ties = linked * (rng.random(linked.shape) < 0.75) * rng.uniform(0.2, 1, linked.shape)
    ties *= (rng.uniform(0.2, 0.5, people) / (ties.sum(axis=1) + 1e-12))[:, None]
    change = ties - np.diag(ties.sum(axis=1) + anchor)
    step = expm(change) if dynamics == "consensus" else np.eye(people) + change
    opinions = [rng.normal(size=people)]
    for _ in range(count - 1):
        opinions.append(step @ opinions[-1] + anchor * opinions[0])
    return np.array(opinions), {(source, listener) for listener, source in np.argwhere(ties)}


@pytest.mark.parametrize(
    ("dynamics", "anchor", "told"),
    [
        ("degroot", 0, "auto"),
        ("degroot", 0.2, "auto"),
        ("degroot", 0.2, "degroot"),
        ("consensus", 0, "auto"),
    ],
)
def test_steps_are_told_from_a_flow_and_most_ties_are_real(dynamics, anchor, told):
    opinions, real = waves(dynamics, anchor)
    net = ns.infer(opinions, dynamics=told, check=False)
    found = pairs(net.edges())
    assert net.dynamics == dynamics
    assert len(found & real) > max(2 / 3 * len(found), 0.5 * len(real))
