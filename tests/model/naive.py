"""Slow, dense twins of the model's kernels, and networks to try them on."""

import numpy as np
import pandas as pd
from scipy.linalg import expm
from scipy.sparse import csr_array, vstack

from netsway import Network
from netsway.model.uncertainty import Uncertainty


def random_network(size, seed, dynamics="consensus", anchors=False, crowd=False, leaders=2):
    """Sparse ties, some leaders and a closed pair; no row reaches 1, so nothing cycles."""
    rng = np.random.default_rng(seed)
    ties = rng.uniform(0.2, 1, (size, size)) * (rng.random((size, size)) < 3 / size)
    ties += np.roll(np.eye(size), 1, axis=1)
    np.fill_diagonal(ties, 0)
    ties *= rng.uniform(0.3, 0.7, (size, 1)) / ties.sum(axis=1, keepdims=True)
    follows = np.ones(size)
    if leaders:
        ties[: leaders + 2] = follows[: leaders + 2] = 0
        ties[leaders, leaders + 1], ties[leaders + 1, leaders] = 0.3, 0.1
    return Network(
        agents=pd.RangeIndex(size),
        ties=csr_array(ties),
        dynamics=dynamics,
        anchor=anchors * follows * rng.uniform(0, 0.1, size),
        view=rng.random(size),
        openness=crowd * follows * rng.uniform(0, 0.1, size),
        loudness=crowd * rng.dirichlet(np.ones(size)),
    )


def with_uncertainty(net, count=32, seed=0):
    """Return the network as inference might: its first tie is a coin toss, and weights wobble."""
    rng = np.random.default_rng(seed)
    ties = net.ties.tocoo()
    probability = np.append(0.4, np.ones(ties.nnz - 1))
    weights = ties.data * rng.uniform(0.8, 1.2, (count, ties.nnz))
    weights *= rng.random(weights.shape) < probability
    samples = csr_array(vstack([csr_array((row, ties.coords), ties.shape) for row in weights]))
    samples.eliminate_zeros()
    unsure = Uncertainty(
        listener=ties.row.astype(np.int64),
        source=ties.col.astype(np.int64),
        probability=probability,
        weight=ties.data,
        low=0.82 * ties.data,
        high=1.18 * ties.data,
        samples=samples,
        terms={"anchor": net.anchor * rng.uniform(0.8, 1.2, (count, len(net.agents)))},
    )
    mean = csr_array((ties.data * probability, ties.coords), ties.shape)
    return net.replace(ties=mean, uncertainty=unsure)


def generator(net):
    """Return G, for which the change of (x, 1) is G (x, 1)."""
    listening = net.ties.toarray() + np.outer(net.openness, net.loudness)
    change = np.zeros((len(listening) + 1,) * 2)
    change[:-1, :-1] = listening - np.diag(listening.sum(axis=1) + net.anchor)
    change[:-1, -1] = net.anchor * net.view
    return change


def flow_matrix(net, time, summed=False):
    change = generator(net)
    size = len(change)
    if summed:
        change = np.block([[change, np.eye(size)], [np.zeros((size, 2 * size))]])
    if net.dynamics == "consensus":
        flow = expm(change * time)
    else:
        flow = np.linalg.matrix_power(np.eye(len(change)) + change, round(time / net.period))
        flow *= net.period if summed else 1
    return flow[:size, -size:]


def logistic_step(net, x):
    spin = 2 * x - 1
    return 1 / (1 + np.exp(-2 * (net.field + net.inertia * spin + net.ties.toarray() @ spin)))
