"""Diffusion centrality (Banerjee, Chandrasekhar, Duflo and Jackson, 2013)."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.model.checks import require_network, whole_number
from netsway.model.network import Network

USUAL_STEPS = 3  # Friends of friends of friends, about as far as field studies trace an effect.
_MOST_ROUNDS, _SETTLED = 300, 1e-6  # Of power iteration. The eigenvalue only sets a discount.


def diffusion_centrality(net: Network, steps: int = USUAL_STEPS) -> pd.Series:
    """Return how often a message from each agent is expected to be heard within `steps`.

    Each listed tie passes it on with the chance 1 / λ, where λ is the largest eigenvalue of the
    ties, or 1 if that is less. Weights play no part.
    """
    require_network(net, "diffusion_centrality")
    ties = abs(net.to_scipy()).sign()
    chance = 1 / max(_largest_eigenvalue(ties), 1)
    heard, total = np.ones(len(net.agents)), np.zeros(len(net.agents))
    for _ in range(whole_number(steps, "steps")):
        total += (heard := chance * (ties @ heard))
    return pd.Series(total, net.agents.rename("agent"), name="diffusion")


def _largest_eigenvalue(ties: csr_array) -> float:
    """Power iteration. Adding the identity keeps it from cycling."""
    vector, growth = np.full(ties.shape[0], ties.shape[0] ** -0.5), 0.0
    for _ in range(_MOST_ROUNDS):
        vector += ties @ vector
        before, growth = growth, float(np.linalg.norm(vector))
        vector /= growth
        if abs(growth - before) < _SETTLED * growth:
            break
    return growth - 1
