"""The state of a cascade, from its history: who has adopted, how long ago, and how fast it goes."""

import math

import numpy as np
from scipy.special import gammaincinv

from netsway.arrays import Array, Matrix, Vector
from netsway.data.adoptions import as_adoptions
from netsway.data.events import NEVER
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.model.cascades.spread import Spread, rates
from netsway.model.parameters import Contagion
from netsway.model.structure import Structure


def undated_state(net: Structure, adopted: Vector) -> Vector:
    """Return the state in which these have adopted, and nobody knows when."""
    rule, share = net.contagion or Contagion(), float(adopted.mean())
    age = net.rise.usual_age(share) if net.rise else 0.0
    state = np.concatenate([adopted, rule.usual_age * (adopted == 1), [age, 0.0]])
    # Where runs differ, the share is a sign of this one's speed, unless it has yet to begin.
    if (share > 0) if rule.variation or rule.drift else not net.rise:
        state[-1] = math.log(rule.speed(np.array(share)) / Spread(net, state).risen)
    return state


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
    began = step.min(initial=0)  # A run may be older than its record.
    speed = 1.0 if net.rise else contagion.speed(adopted.mean())
    if deviation := contagion.drift or contagion.variation:
        # Speeds are gamma and adoptions Poisson, so this is the mean (Harvey and Fernandes, 1989).
        due, steps = _due(net, step, until, now, periods), np.arange(now)
        if net.rise:
            shares = np.sort(step).searchsorted(steps, "right") / size
            due *= net.rise.factors((steps - began) * periods, shares)
        recalled = contagion.recall ** (np.arange(now)[::-1] * periods)
        seen = recalled[events.step[events.counted] - 1].sum()
        speed = (deviation**-2 + seen) / (deviation**-2 + due.sum(axis=0) @ recalled)
    age = np.floor((now - step) * periods + 1e-9) * adopted
    return np.concatenate([adopted, age, [(now - began) * periods, math.log(speed)]])


def with_drawn_speeds(net: Structure, states: Matrix) -> Matrix:
    """Return the states with speeds spread evenly over what their adoptions so far leave open."""
    rule, size = net.contagion or Contagion(), len(net.agents)
    seen = (states[:, :size] * rule.recall ** states[:, size:-2]).sum(axis=1)
    if not (deviation := (seen.any() and rule.drift) or rule.variation):
        return states
    levels = (np.random.default_rng(1).permutation(len(states)) + 0.5) / len(states)
    factors = gammaincinv(shape := deviation**-2 + seen, levels) / shape + 1e-12
    return np.column_stack([states[:, :-1], states[:, -1] + np.log(factors / factors.mean())])


def _due(net: Structure, step: Vector, until: Vector, now: int, periods: float) -> Matrix:
    """Return the adoptions that were due [alone or by ties, step], at a speed of 1."""
    rule, ties, steps = net.contagion or Contagion(), net.ties.tocoo(), np.arange(now + 1)

    def at_risk(ends: Vector, chances: Vector) -> Array:
        return np.bincount(ends.astype(np.int64), rates(chances), now + 1)[:0:-1].cumsum()[::-1]

    heard, order = np.zeros(now), np.argsort(step[ties.col])
    cohorts, starts = np.unique(step[ties.col[order]], return_index=True)
    for began, own in zip(cohorts, np.split(order, starts)[1:], strict=True):
        passed = np.diff(rule.passed((steps - began) * periods))
        heard += passed * at_risk(until[ties.row[own]], ties.data[own])
    return np.array([periods * at_risk(until, net.base), heard])
