"""Forcing under adoption: an agent adopts now, or is kept from ever adopting."""

import math

import numpy as np
import pandas as pd

from netsway.arrays import Indices, Vector
from netsway.errors import NetswayError, Option
from netsway.model.cascades.spread import Spread, run_keys
from netsway.model.cascades.walks import ENDLESS
from netsway.model.network import Network
from netsway.model.structure import scaled_rows

# All agents together get about this many steps of work, in a number of cascades between these.
_WORK, _RUNS = 50_000_000, (256, 16_000)
_MOST_WORK = 100 * _WORK  # Some minutes.


def forced_adoption(net: Network, held: Indices, vote: float, start: object) -> pd.DataFrame:
    """Return the table of `forcing`, as means over cascades up to the default horizon."""
    if vote not in (0, 1):
        raise NetswayError(f"vote is {vote!r}. Give 1 to seed an agent, or 0 to block one.")
    size, state = len(net.agents), net.state(0.0 if start is None else start)
    work = max(len(held), 1) * (size + net.ties.nnz)
    if len(held) > 1 and work * _RUNS[0] > _MOST_WORK:
        raise NetswayError(
            "Forcing so many agents of this network would take too long. Name fewer with "
            "{option}, or use influence, which ranks all seeds at once.",
            "too-many-forced",
            option=Option("agents"),
        )
    keys = run_keys(0, int(np.clip(_WORK // work, *_RUNS)))
    steps = np.array([min((net.default_horizon or math.inf) / net.period, ENDLESS)]).round()

    def mean(network: Network, state: Vector) -> float:
        chances = Spread(network, state).chances(keys, steps.astype(np.int64), np.zeros((1, size)))
        return float(np.average(chances[0], weights=net.sizes))

    means = np.zeros((len(held), 2))
    for row, agent in zip(means, held, strict=True):
        free = 1.0 * (np.arange(size) != agent)
        blocked = net.replace(
            ties=scaled_rows(net.ties, free), base=net.base * free, uncertainty=None
        )
        for value, network in enumerate((blocked, net)):
            row[value] = mean(network, np.where(np.arange(len(state)) == agent, value, state))
    table = {"reach": means[:, 1] - means[:, 0], "effect": means[:, int(vote)] - mean(net, state)}
    return pd.DataFrame(table, net.agents[held].rename("agent"))
