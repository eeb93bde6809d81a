"""Changes in who passes adoptions on to whom.

Each tie is credited with its share of the adoptions. If nothing changed, its credits fall before
and after any date as those of all ties do, given its exposure. So a shared trend is no change.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp

from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.constants import SURE
from netsway.analysis.refits import refitting
from netsway.arrays import Array, Vector
from netsway.data.adoptions import window
from netsway.data.observations import Observations
from netsway.inference.families.adoption.record import Record
from netsway.inference.families.adoption.ties import earlier_sources, exposures, pressure
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.model.cascades.spread import rates
from netsway.model.network import Network
from netsway.model.parameters import Contagion

_FEWEST = 10  # Adoptions a person. With fewer, the two sides of a change show no single ties.
_CUTS = np.linspace(0.15, 0.85, 15)  # The shares of the adoptions that may come before a change.
_NEAR = np.linspace(-0.05, 0.05, 21)  # Around the best of those, to place the change.
_SHARES = np.array([0.02, 0.1, 0.5])  # Of the ties that a change touches.
Sides = tuple[Network, Network]


class Change(NamedTuple):
    time: float
    ties: Changed
    networks: Sides


def too_little(data: Observations, network: Network) -> str | None:
    assert data.events is not None
    if (each := data.events.counted.sum() / len(data.agents)) < _FEWEST:
        return f"that takes {_FEWEST} adoptions a person or more, and the data have {each:.2g}"
    return None if network.to_scipy().nnz else "no tie is likely"


def changes_in(data: Observations, network: Network, options: FitOptions) -> list[Change]:
    """Find the changes by binary segmentation. Then place and test each between its neighbours."""
    options = refitting(options, network)

    @cache
    def fit(start: float, stop: float) -> Network:
        return (
            network if -start == stop == np.inf else fit_network(window(data, start, stop), options)
        )

    @cache
    def within(start: float, stop: float) -> Change | None:
        if too_little(part := window(data, start, stop), fit(start, stop)):
            return None
        return change_in(part, fit(start, stop), lambda t: (fit(start, t), fit(t, stop)))[1]

    def split(start: float, stop: float) -> list[float]:
        if (found := within(start, stop)) is None:
            return []
        return [*split(start, found.time), found.time, *split(found.time, stop)]

    marks, k = [-np.inf, *split(-np.inf, np.inf), np.inf], 1
    while k < len(marks) - 1:
        if (found := within(marks[k - 1], marks[k + 1])) is None:
            del marks[k]
        else:
            marks[k], k = found.time, k + 1
    changes = []
    for start, time, stop in zip(marks, marks[1:], marks[2:], strict=False):
        found, sides = within(start, stop), (fit(start, time), fit(time, stop))
        changes += [found._replace(time=time, networks=sides)] if found else []
    return changes


def change_in(
    data: Observations, network: Network, sides: Callable[[float], Sides]
) -> tuple[float, Change | None]:
    """Return the evidence for a change and, if that is strong, the likeliest one.

    `sides` gives the networks before and after a time.
    """
    likely, size = network.to_scipy().T.tocsr(), len(data.agents)
    record = Record.of(data, np.arange(size), np.zeros(size, np.int64))
    lists, memory, rate = record.lists, network.contagion or Contagion(), rates(likely.data)
    ties = earlier_sources(lists, likely.indices.astype(np.int64), likely.indptr.astype(np.int64))
    ages = np.arange(lists.length.max() - lists.step.min(initial=0) + 1.0)
    strength, passed = memory.strength(ages), memory.passed(ages)
    total = rates(network.base)[record.adopter] + pressure(
        ties, rate, strength, len(record.adopter)
    )
    tie = np.repeat(np.arange(len(rate)), np.diff(ties.starts))
    credit = rate[tie] * strength[ties.age] / -np.expm1(-total[ties.event] - 1e-300)
    due = exposures(lists, ties, rate, passed, np.ones(len(data.runs)))[1]
    shape = max(memory.variation, 1e-3) ** -2
    speed = (shape + np.bincount(record.adoption_run[ties.event], credit, len(due))) / (shape + due)
    dates, origins = data.times[record.adoption_cell], data.times[data.starts[:-1]]
    credits, whole = (
        np.bincount(tie, credit, len(rate)),
        exposures(lists, ties, rate, passed, speed)[0],
    )

    def factors(time: float) -> Vector:
        steps = np.clip(np.rint((time - origins) / data.period), 0, lists.length).astype(np.int64)
        early = lists._replace(until=np.minimum(lists.until, steps[lists.run]), length=steps)
        exposed = exposures(early, ties, rate, passed, speed)[0]
        before = np.bincount(tie, credit * (dates[ties.event] <= time), len(rate))
        return _log_factors(
            before, np.maximum(credits - before, 0), exposed, np.maximum(whole - exposed, 0)
        )

    def weighed(cuts: Vector) -> tuple[Vector, Array, Array]:
        times = np.quantile(dates, cuts, method="lower")
        logs = np.array([factors(time) for time in times])[:, None] + np.log(_SHARES)[:, None]
        mixed = np.logaddexp(logs, np.log1p(-_SHARES)[:, None])
        return times, mixed.sum(axis=2), logs - mixed

    if np.quantile(dates, _CUTS[0], method="lower") == dates.max():
        return 0.0, None
    evidence = weighed(_CUTS)[1]
    if (overall := float(logsumexp(evidence) - np.log(evidence.size))) < SURE:
        return overall, None
    near = _CUTS[evidence.max(axis=1).argmax()] + _NEAR
    times, evidence, chances = weighed(near)
    best = np.unravel_index(evidence.argmax(), evidence.shape)
    time, named = float(times[best[0]]), chances[best] > np.log(0.5)
    if not named.any() or time == dates.max():
        return overall, None
    networks = sides(time)
    listener, source = (end[named].astype(np.int64) for end in likely.tocoo().coords)
    old, new = (net.to_scipy()[source, listener] for net in networks)
    changed = Changed(*(part[old != new] for part in (listener * size + source, old, new)))
    return overall, Change(time, changed, networks) if len(changed.keys) else None


def _log_factors(before: Array, after: Array, early: Vector, late: Vector) -> Vector:
    """Return each tie's log Bayes factor for a rate that differs, given its credits and exposures.

    A changed tie's share of its credits before the date has Jeffreys' prior.
    """
    early = early * before.sum() / (early.sum() + 1e-300)
    late = late * after.sum() / (late.sum() + 1e-300)
    share = np.clip(early / (early + late + 1e-300), 1e-9, 1 - 1e-9)
    same = before * np.log(share) + after * np.log1p(-share)
    return betaln(before + 0.5, after + 0.5) - betaln(0.5, 0.5) - same
