"""A network's ties as keys, listener * agents + source, and their posterior by key."""

import numpy as np

from netsway.arrays import Indices, Matrix
from netsway.inference.search.shortlist import find
from netsway.model.network import Network

_INTERVAL_WIDTH = 3.29  # Of a 90% interval, in standard deviations.


def tie_keys(net: Network) -> Indices:
    """Return the key of each entry of `net.ties`, in the order of its data."""
    ties, size = net.ties, len(net.agents)
    return np.repeat(np.arange(size) * size, np.diff(ties.indptr)) + ties.indices


def weighed_keys(net: Network) -> Indices:
    """Return the key of each tie that inference weighed."""
    assert net.uncertainty is not None
    return net.uncertainty.listener * len(net.agents) + net.uncertainty.source


def likely_keys(net: Network, least: float) -> Indices:
    """Return the keys of the ties that are at least this probable."""
    assert net.uncertainty is not None
    return weighed_keys(net)[net.uncertainty.probability >= least]


def posterior_of(net: Network, keys: Indices) -> Matrix:
    """Return rows of each tie's probability, and its weight and variance if it exists."""
    ties, at = net.uncertainty, find(weighed_keys(net), keys)
    assert ties is not None
    parts = ties.probability, ties.weight, ((ties.high - ties.low) / _INTERVAL_WIDTH) ** 2
    return np.array([np.append(part, 0.0)[at] for part in parts])
