"""What the analyses that fit part of a table again have in common."""

from dataclasses import replace

import pandas as pd

from netsway.data.observations import Observations
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import Roster
from netsway.model.network import Network

_MOST_ENSEMBLE_STEPS = 200_000  # More would add only time and memory.


def refitting(options: FitOptions, network: Network) -> FitOptions:
    """Return the options under which another fit's weights mean the same as those of `network`."""
    return replace(options, dynamics=network.dynamics) if options.method == "bayes" else options


def roster_of(agents: pd.Index, options: FitOptions) -> Roster:
    """Return the ties that the options allow."""
    return Roster.of(agents, options.candidates, options.forbidden, options.undirected)


def first_runs(data: Observations) -> Observations:
    """Return as many runs of a packed ensemble as are worth unpacking; other data stay whole."""
    if data.bits is None:
        return data
    words = max(_MOST_ENSEMBLE_STEPS // len(data.bits) // 64, 1)
    if 64 * words >= len(data.runs):
        return data
    bits = data.bits[:, :, :words]
    part = Observations.from_bits(
        bits, steps=len(bits), runs=64 * words, agents=data.agents, period=data.period
    )
    return part.replace(times=data.times[: part.starts[-1]]) if "times" in vars(data) else part
