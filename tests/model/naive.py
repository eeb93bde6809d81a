"""Slow, dense twins of the model's kernels, and networks to try them on."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
from scipy.linalg import expm
from scipy.sparse import csr_array, issparse, vstack

from netsway import Network
from netsway.model.parameters import News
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
    ties, size = net.ties_by_delay.tocoo(), len(net.agents)
    probability = np.append(0.4, np.ones(ties.nnz - 1))
    weights = ties.data * rng.uniform(0.8, 1.2, (count, ties.nnz))
    weights *= rng.random(weights.shape) < probability
    samples = csr_array(vstack([csr_array((row, ties.coords), ties.shape) for row in weights]))
    samples.eliminate_zeros()
    unsure = Uncertainty(
        listener=ties.row.astype(np.int64),
        source=ties.col.astype(np.int64) % size,
        delay=ties.col.astype(np.int64) // size if net.lags else None,
        probability=probability,
        weight=ties.data,
        low=ties.data - 0.18 * abs(ties.data),
        high=ties.data + 0.18 * abs(ties.data),
        samples=samples,
        terms={"anchor": net.anchor * rng.uniform(0.8, 1.2, (count, len(net.agents)))},
    )
    mean = csr_array((ties.data * probability, ties.coords), ties.shape)
    return net.replace(ties=mean, uncertainty=unsure)


def with_parts(net, seed=0, signs=False, delays=False, news=False):
    """Return the network with some ties negative or late, and with two series of news."""
    rng, ties, size = np.random.default_rng(seed), net.ties.tocoo(), len(net.agents)
    weights = ties.data * np.where(signs & (rng.random(ties.nnz) < 0.3), -1, 1)
    columns = ties.col + size * delays * rng.integers(3, size=ties.nnz)
    return net.replace(
        ties=csr_array((weights, (ties.row, columns)), (size, 3 * size)),
        middle=0.4,
        news=News(rng.normal(0, 0.1, (2, size)), np.array([0.8, 0.3])) if news else None,
    )


def assert_same(one, other):
    if isinstance(one, Network):
        for name in (
            "agents",
            "ties_by_delay",
            "dynamics",
            "period",
            "unit",
            "parameters",
            "findings",
        ):
            assert_same(getattr(one, name), getattr(other, name))
    elif dataclasses.is_dataclass(one):
        for field in dataclasses.fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, pd.Index):
        pd.testing.assert_index_equal(one, other, exact=False)
    elif isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other)
    elif issparse(one):
        assert (one != other).nnz == 0
    else:
        np.testing.assert_equal(one, other)


def generator(net):
    """Return G, for which the change of (state, 1) is G (state, 1)."""
    size, ties = len(net.agents), net.ties_by_delay.toarray()
    opinions, change = ties.shape[1], np.zeros((net.width + 1,) * 2)
    change[:size, :opinions] = ties
    crowd = np.outer(net.openness, net.loudness)
    change[:size, :size] += crowd - np.diag(abs(ties).sum(axis=1) + crowd.sum(axis=1) + net.anchor)
    change[:size, -1] = net.anchor * net.view - 2 * net.middle * ties.clip(max=0).sum(axis=1)
    for past in range(size, opinions):
        change[past, [past, past - size]] = -1, 1
    if net.news:
        kept, loadings = net.news.persistence, net.news.loadings.T
        if net.dynamics == "consensus":
            kept, loadings = 1 + np.log(kept) / net.period, loadings / net.period
        change[:size, opinions:-1], change[opinions:-1, opinions:-1] = loadings, np.diag(kept - 1)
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
    spin, size = 2 * x - 1, len(net.agents)
    pressure = net.field + net.inertia * spin[..., :size] + spin @ net.ties_by_delay.toarray().T
    return 1 / (1 + np.exp(-2 * pressure))


def logistic_chain(net):
    """Return every pattern of votes, and the chance of going from each to each."""
    votes = np.array(list(itertools.product([0.0, 1.0], repeat=len(net.agents))))
    chances = logistic_step(net, votes)[:, None]
    return votes, np.where(votes, chances, 1 - chances).prod(axis=2)
