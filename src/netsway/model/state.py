"""The present state of a network, and its forecasts along the way, from a history of answers."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.model.cascades.present import adoption_state
from netsway.model.core import Net, NetworkCore
from netsway.model.history import History, history, in_periods
from netsway.model.tracking import track_numbers, track_votes


class Present(NamedTuple):
    """The expected `state`, and the standard deviation of each present opinion around it."""

    state: Vector
    spread: Vector


def present(net: NetworkCore, data: Observations, goal: float | None = None) -> Present:
    """Work out the state at the last sample of the last run, before any campaign from then on.

    Earlier campaigns moved people toward `goal`. Without one, the answers alone show how far.
    """
    if data.topics is not None and net.topics is not None:
        net = net.topic(data.topics[data.run_topic[-1]])
    if net.dynamics.irreversible:
        return Present(adoption_state(net, data, net.unit), np.zeros(len(net.agents)))
    if data.bits is not None and not (net.lags or net.answers):  # Spare unpacking every run.
        return Present(net.lift(net.complete(data.latest())), np.zeros(len(net.agents)))
    past = history(net, in_periods(net, data.select(-1) if len(data.runs) > 1 else data))
    if _is_plain(net, past):
        rows = net.recent_rows(len(past.answers))
        return Present(past.answers[rows].astype(float).ravel(), np.zeros(len(net.agents)))
    if np.isnan(past.answers).all():
        raise NetswayError("The last run holds no answer. Give the opinion of at least one agent.")
    tracked = (track_votes if net.binary else track_numbers)(net, past, goal, forecasts=False)
    return Present(tracked.state, np.sqrt(tracked.variance))


def one_step_forecasts(net: NetworkCore, data: Observations) -> Matrix:
    """Return each answer's expected value [samples, the network's agents], given earlier samples.

    It is NaN where there is no answer, and at a person's first answer in a run. The data are
    taken as they are: screen and pool them first, with `in_periods`.
    """
    forecasts = np.full((data.starts[-1], len(net.agents)), np.nan)
    track = track_votes if net.binary else track_numbers
    for _, one, runs in by_topic(net, data):
        past = history(one, data if runs.all() else data.select(runs))
        rows = np.repeat(runs, np.diff(data.starts))
        forecasts[rows] = track(one, past, None, forecasts=True).forecasts
    return forecasts


def by_topic(net: Net, data: Observations) -> Iterator[tuple[Hashable, Net, Array]]:
    """Yield each topic's label, its network, and a mask of its runs."""
    if data.topics is None:
        yield None, net, np.ones(len(data.runs), bool)
        return
    for number, label in enumerate(data.topics):
        yield label, net if net.topics is None else net.topic(label), data.run_topic == number


def _is_plain(net: NetworkCore, past: History) -> bool:
    """Whether the last answers are the state itself."""
    recent = len(past.answers) - 1 - net.lags
    return not (
        net.news
        or net.shocks_last
        or (net.answers and not net.answers.exact)
        or np.isnan(past.answers[max(recent, 0) :]).any()
        or (past.periods[max(recent, 0) :] != 1).any()
        or ((past.step >= recent) & (past.step < len(past.periods))).any()
    )
