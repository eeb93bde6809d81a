"""The state of a cascade, from its history: who has adopted, how long ago, and how fast it goes."""

import math

import numpy as np

from netsway.arrays import Vector
from netsway.data.adoptions import as_adoptions
from netsway.data.events import NEVER
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.model.cascades.spread import rates
from netsway.model.parameters import Contagion
from netsway.model.structure import Structure


def adoption_state(net: Structure, data: Observations, unit: str | None) -> Vector:
    """Return the state at the end of the last run. Whoever the table omits has not adopted."""
    data = as_adoptions(data.select(-1) if len(data.runs) > 1 else data)
    events, size, now = data.events, len(net.agents), data.starts[-1] - 1
    assert events is not None
    periods = data.period / net.period if data.clock.unit == unit else 1.0
    same = data.agents.equals(net.agents)
    listed = np.arange(size) if same else locate(net.agents, data.agents, "the observations")
    step, until = np.full(size, float(NEVER)), np.zeros(size)
    until[listed] = now
    step[listed[events.agent]], until[listed[events.agent]] = events.step, events.until
    adopted, contagion = step < NEVER, net.contagion or Contagion()
    speed = contagion.speed(adopted.mean())
    if deviation := contagion.drift or contagion.variation:
        # Speeds are gamma and adoptions Poisson, so this is the mean (Harvey and Fernandes, 1989).
        ties, recall = net.ties.tocoo(), contagion.recall
        onset = step[ties.col] + contagion.latency / periods
        since = np.maximum(now - onset, 0) * periods
        watched = np.maximum(until[ties.row] - onset, 0) * periods
        watched = np.minimum(watched, contagion.contagious)
        earlier = np.minimum(np.maximum(-onset, 0) * periods, watched)
        heard = contagion.fading**earlier * _recalled(watched - earlier, contagion.fading, recall)
        due = rates(ties.data) @ (heard * recall ** (since - watched))
        alone = _recalled(until * periods, 1.0, recall) * recall ** ((now - until) * periods)
        seen = (recall ** ((now - events.step[events.counted]) * periods)).sum()
        speed = (deviation**-2 + seen) / (deviation**-2 + due + rates(net.base) @ alone)
    age = np.floor((now - step) * periods + 1e-9) * adopted
    return np.concatenate([adopted, age, [math.log(speed)]])


def _recalled(periods: Vector, fading: float, recall: float) -> Vector:
    """Sum a rate that fades from 1 over so many periods, as it is recalled in the last."""
    if fading == recall:
        return periods * recall ** (periods - 1)
    return (recall**periods - fading**periods) / (recall - fading)
