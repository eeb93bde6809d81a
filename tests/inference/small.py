"""A small network of each kind, with enough data to find it."""

from functools import cache

import numpy as np

import netsway as ns
from netsway.simulation.cases import control_case, ising_case, linear_case, voter_case

KINDS = ("voter", "logistic", "degroot", "consensus")


@cache
def example(dynamics, agents=20, seed=0):
    """Return the true network, and its opinions as (time, agents). Treat both as read-only."""
    if dynamics == "consensus":
        net = control_case(agents, seed, equal=False).replace(noise=np.full(agents, 0.1))
    else:
        net = {"voter": voter_case, "logistic": ising_case, "degroot": linear_case}[dynamics]
        net = net(agents, seed)
    return net, ns.simulate(net, 2000, seed=seed).to_numpy()[0].astype(float)


def dense(net):
    """Return the expected weights as [listener, source]."""
    return net.ties.toarray()
