"""A change in who passes adoptions on to whom.

Each tie is credited with its share of the adoptions. If nothing changed, its credits fall before
and after any date as those of all ties do, given its exposure. So a shared trend is no change.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp

from netsway.analysis.changes.changed_ties import Changed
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
_SHARES = np.array([0.02, 0.1, 0.5])  # Of the ties that a change touches.
_SURE = 8.0  # Nats of evidence, as for other dynamics.


class Change(NamedTuple):
    time: float
    ties: Changed
    present: Observations
    networks: tuple[Network, ...]


def too_little(data: Observations, network: Network) -> str | None:
    assert data.events is not None
    if (each := data.events.counted.sum() / len(data.agents)) < _FEWEST:
        return f"that takes {_FEWEST} adoptions a person or more, and the data have {each:.2g}"
    return None if network.to_scipy().nnz else "no tie is likely"


def change_in(data: Observations, network: Network, options: FitOptions) -> Change | None:
    """Return the one change for which there is most evidence, if that is strong."""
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

    times = np.unique(np.quantile(dates, _CUTS, method="lower"))
    if not len(times := times[times < dates.max()]):
        return None
    logs = np.array([factors(time) for time in times])[:, None] + np.log(_SHARES)[:, None]
    mixed = np.logaddexp(logs, np.log1p(-_SHARES)[:, None])
    if logsumexp(evidence := mixed.sum(axis=2)) - np.log(evidence.size) < _SURE:
        return None
    best = np.unravel_index(evidence.argmax(), evidence.shape)
    time, named = float(times[best[0]]), (logs - mixed)[best] > np.log(0.5)
    sides = window(data, -np.inf, time), window(data, time, np.inf)
    networks = tuple(fit_network(side, refitting(options, network)) for side in sides)
    listener, source = (end[named].astype(np.int64) for end in likely.tocoo().coords)
    if not named.any():
        return None
    old, new = (net.to_scipy()[source, listener] for net in networks)
    changed = Changed(*(part[old != new] for part in (listener * size + source, old, new)))
    return Change(time, changed, sides[1], networks) if len(changed.keys) else None


def _log_factors(before: Array, after: Array, early: Vector, late: Vector) -> Vector:
    """Return each tie's log Bayes factor for a rate that differs, given its credits and exposures.

    A changed tie's share of its credits before the date has Jeffreys' prior.
    """
    early = early * before.sum() / (early.sum() + 1e-300)
    late = late * after.sum() / (late.sum() + 1e-300)
    share = np.clip(early / (early + late + 1e-300), 1e-9, 1 - 1e-9)
    same = before * np.log(share) + after * np.log1p(-share)
    return betaln(before + 0.5, after + 0.5) - betaln(0.5, 0.5) - same
