"""A table of answers, laid out in a network's own agents and periods."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.data.pooling import pool
from netsway.data.screening.values import screen_values
from netsway.data.steps import Steps
from netsway.errors import NetswayError
from netsway.model.core import NetworkCore


class History(NamedTuple):
    """Step t leads from sample t to t + 1. Campaign k comes `delay[k]` periods into `step[k]`."""

    answers: Array  # [samples, agents], with NaN where there is none.
    periods: Vector  # The length of each step; 0 where one run ends and the next begins.
    drivers: Matrix  # [samples, the network's drivers], less their centres.
    step: Indices
    delay: Vector
    spend: Matrix

    @property
    def first(self) -> Array:
        """Mark the samples that begin a run."""
        return np.append(True, self.periods == 0)


def in_periods(net: NetworkCore, data: Observations) -> Observations:
    """Return the answers without codes, and pooled to the network's period if that is longer."""
    data = screen_values(data).data
    if net.set_aside and len((codes := np.nonzero(np.isin(data.values, net.set_aside)))[0]):
        data = data.without(*codes)
    # A given network in continuous time holds for the opinions themselves, at any spacing.
    pools = net.uncertainty is not None or not net.dynamics.continuous
    finer = data.clock.unit == net.unit and data.period < net.period * (1 - 1e-9)
    if (
        pools
        and finer
        and (data.times[data.starts[1:] - 1] - data.times[data.starts[:-1]]).max() >= net.period
    ):
        return pool(data, net.period)
    return data


def history(net: NetworkCore, data: Observations) -> History:
    """Lay out the data. Where the units of time differ, their usual step is one period."""
    if data.words is not None:
        raise NetswayError(
            "These answers are words, so they give no state in numbers. Words go to the forecasts "
            "and plans of a network with choice dynamics."
        )
    steps, spent = Steps.of(data), data.campaigns
    period = net.period if data.clock.unit == net.unit else data.period
    periods = np.zeros(data.starts[-1] - 1)
    periods[steps.rows] = np.round(steps.duration / period, 6)
    answers = _by_agent(net, data, data.values, np.nan)
    if net.binary and not data.binary and net.reduction is None:
        raise NetswayError(
            f"{net.dynamics} dynamics are about yes or no, and these answers are not all 0 or 1. "
            "Give the observations that the network is about."
        )
    names = () if net.drivers is None else net.drivers.names
    drivers = np.zeros((len(answers), len(names)))
    for place, name in enumerate(names):
        if net.drivers is not None and name in data.driver_names:
            values = data.drivers[:, data.driver_names.index(name)]
            drivers[:, place] = np.nan_to_num(values - net.drivers.centre[place])
    spend = _by_agent(net, data, spent.spend, 0.0)
    return History(answers, periods, drivers, spent.row, spent.delay / period, spend)


def _by_agent(net: NetworkCore, data: Observations, rows: Array, absent: float) -> Array:
    if data.agents.equals(net.agents):
        return rows
    reduction = net.reduction
    labelled = dict.fromkeys(data.agents)
    by_person = reduction is not None and reduction.is_by_person(labelled, net.agents)
    names = reduction.people if reduction is not None and by_person else net.agents
    placed = np.full((len(rows), len(names)), absent)
    placed[:, locate(names, data.agents, "the observations")] = rows
    if reduction is not None and by_person:
        return np.array([reduction.pool(row) for row in placed]).reshape(-1, len(net.agents))
    return placed
