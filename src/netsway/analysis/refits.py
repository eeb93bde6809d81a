"""What the analyses that fit part of a table again have in common."""

from dataclasses import replace

import numpy as np
import pandas as pd

from netsway.data.campaigns import Campaigns
from netsway.data.observations import Observations
from netsway.inference.options import FitOptions
from netsway.model.network import Network

_MOST_ENSEMBLE_STEPS = 200_000  # More would add only time and memory.


def refitting(options: FitOptions, network: Network) -> FitOptions:
    """Return the options under which another fit's weights mean the same as those of `network`."""
    return replace(options, dynamics=network.dynamics) if options.method == "bayes" else options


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


def between(data: Observations, start: float, stop: float) -> Observations:
    """Return the samples from time `start` to time `stop`, both included."""
    if data.bits is not None:  # An ensemble stays packed.
        first_run = data.times[: data.starts[1]]
        span = slice(first_run.searchsorted(start), first_run.searchsorted(stop, "right"))
        bits, count = data.bits[span], len(data.runs)
        part = Observations.from_bits(
            bits, steps=len(bits), runs=count, agents=data.agents, period=data.period
        )
        return part.replace(times=np.tile(first_run[span], count))
    inside = (data.times >= start) & (data.times <= stop)
    rows = np.flatnonzero(inside)
    if len(data.runs) == 1:
        return data.select(rows=slice(rows[0], rows[-1] + 1))
    runs, counts = np.unique(data.run_of(rows), return_counts=True)
    spent, (run_topic, used) = data.campaigns, pd.factorize(data.run_topic[runs])
    kept = inside[spent.row]
    return data.replace(
        values=data.values[rows],
        times=data.times[rows],
        drivers=data.drivers[rows],
        starts=np.append(0, counts.cumsum()),
        runs=data.runs[runs],
        run_topic=run_topic,
        topics=None if data.topics is None else data.topics[used],
        campaigns=Campaigns(
            rows.searchsorted(spent.row[kept]), spent.delay[kept], spent.spend[kept]
        ),
    )
