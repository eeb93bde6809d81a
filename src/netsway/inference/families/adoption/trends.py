"""Runs that speed up as they catch on, or come and go, beyond what ties explain."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.inference.constants import PART
from netsway.inference.families.adoption.exposure import Exposure, recent
from netsway.inference.families.adoption.hazards import RiskSet, mean_hits
from netsway.inference.families.adoption.pooled import recency
from netsway.inference.families.adoption.record import Record
from netsway.inference.families.adoption.rises import Rates
from netsway.model.cascades.spread import rates
from netsway.model.network import Network
from netsway.model.parameters import Contagion
from netsway.model.rise import Rise

EQUAL_SPEEDS = 0.15  # Runs that differ by less count as alike.
# The log Bayes factor from which seeds get credit for a rise. At half of it, runs whose speeds
# wander got some in about 1 table of 11.
_CAUSED = 2 * PART
_DRIFTS = np.geomspace(0.2, 3.2, 9)  # From hardly any to runs that stand still between bursts.
_RECALLS = (0.4, 0.55, 0.7, 0.8, 0.9, 0.96, 1.0)


class DriftFit(NamedTuple):
    score: float  # The log likelihood.
    gain: float  # What the drift adds to it.
    deviation: float
    recall: float

    @property
    def shown(self) -> bool:
        return self.gain >= 2 * PART

    def added_to(self, rule: Contagion) -> Contagion:
        return replace(rule, drift=self.deviation, recall=self.recall) if self.shown else rule


def hits(net: Network, rows: RiskSet) -> tuple[Exposure, Vector, Vector]:
    """Return the rates that `net` gives at a speed of 1: from ties, and by agent alone.

    Last comes each adoption's mean number of hits, so that on average hits add up to rates.
    """
    heard, alone = net.ties.copy(), rates(net.base)
    heard.data = rates(heard.data)
    exposure = rows.exposure(heard, net.contagion or Contagion())
    return exposure, alone, mean_hits(alone[rows.record.adopter] + exposure.at_adoptions())


def with_trends(net: Network, data: Observations) -> Network:
    """Add the trends in speed that help to foretell each step from those before it."""
    assert net.contagion is not None
    if data.starts[-1] - len(data.runs) < 4:
        return net
    record = (rows := RiskSet.of(data)).record
    exposure, alone, counts = hits(net, rows)
    seen = record.counts(counts)[:, 0]
    due = np.maximum([record.at_risk(alone), exposure.by_cell(record.group)], 0)[:, :, 0]
    share = 1 - rows.waiting[:, 0] / len(data.agents)
    contagion = _with_momentum(net.contagion, seen, due.sum(axis=0), share, recency(data))
    plain = _drift(contagion, record, seen, due.sum(axis=0), share)
    if contagion.momentum:  # Without that sign, the readings of a rise are not worth weighing.
        at = np.array([alone[record.adopter], exposure.at_adoptions()])
        rise, variation = _rise(Rates(record, due, at, contagion.variation), seen, share)
        if rise:
            risen = (due * rise.factors(record.age, share)).sum(axis=0)
            left = _drift(Contagion(variation=variation), record, seen, risen, share)
            # The readings know no drift. Where there is some, a rise must foretell more than it.
            if not left.shown or left.score > plain.score + PART:
                contagion = left.added_to(replace(contagion, variation=variation))
                return net.replace(contagion=contagion, rise=rise)
    return net.replace(contagion=plain.added_to(contagion))


def _rise(rates: Rates, seen: Vector, share: Vector) -> tuple[Rise | None, float]:
    """Return the rise, if one is likelier than none, and how much runs differ beyond it."""
    record, course = rates.record, _usual_course(rates.record, share)
    by_age, by_share = rates.lines(course[record.age], record.age), rates.lines(share)
    if max(by_age.evidence, by_share.evidence) <= 0:
        return None, 0.0
    caused = Rise(course, by_age.draws(), by_share.draws(), credit=1.0)
    evidence = rates.beyond_time(by_share, share)
    due = (rates.due * caused.factors(record.age, share)).sum(axis=0)
    if _drift(Contagion(variation=by_share.variation), record, seen, due, share).gain > PART:
        evidence = min(evidence, 0)  # A run that drifts to a high speed also gets a high share.
    credit = 1 - math.exp(min(_CAUSED - evidence, 0))
    found = by_share if credit > 0.5 else by_age
    rise = replace(caused, credit=credit, unsettled=-PART < evidence < _CAUSED + PART)
    variation = found.variation * (found.variation > EQUAL_SPEEDS)
    return (rise if found.evidence > 0 else None), variation


def _usual_course(record: Record, share: Vector) -> Vector:
    """Return the share who have adopted by each age of a run (Kaplan and Meier, 1958)."""
    waiting = (1 - share) * record.stepped[:, 0]
    adopting = np.bincount(record.age, record.adoptions[:, 0]) / len(record.group)
    hazard = np.minimum(adopting / (np.bincount(record.age, waiting) + 1e-300), 1)
    first = waiting[record.data.starts[:-1][record.lists.length > 0] + 1].mean()
    return 1 - first * np.append(1, np.cumprod(1 - hazard))


def _drift(
    contagion: Contagion, record: Record, seen: Vector, due: Vector, share: Vector
) -> DriftFit:
    """Choose the drift and the recall by the Poisson likelihood of one-step forecasts."""
    age = np.arange(len(due))[:, None] - record.data.starts[record.sample_run, None]
    both = np.column_stack([record.adoptions[:, 0], due])

    def fit(speed: Vector) -> float:
        return float(seen @ np.log(speed * due + 1e-300) - due @ speed)

    def fits(recall: float, deviations: Vector) -> list[float]:
        adopted, expected = recent(both, age, recall).T
        return [fit((shape + adopted) / (shape + expected)) for shape in deviations**-2]

    present = fit(contagion.speed(share))
    if contagion.variation:
        present = fits(1.0, np.array([contagion.variation]))[0]
    scores = np.array([fits(recall, _DRIFTS) for recall in _RECALLS])
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return DriftFit(scores.max(), scores.max() - present, float(_DRIFTS[column]), _RECALLS[row])


def _with_momentum(
    contagion: Contagion, seen: Vector, due: Vector, share: Vector, say: Vector
) -> Contagion:
    """Regress each step's adoptions, over those due, on the share who had adopted before it.

    The slope is shrunk by its own error (James and Stein, 1961), and is never negative.
    """
    centred = share - np.average(share, weights=due)
    if not (spread := due @ centred**2) > 1e-9:
        return contagion
    level, slope = seen.sum() / due.sum(), seen @ centred / spread
    misses = centred * (seen - due * (level + slope * centred))
    variance = max(misses @ misses / spread**2, level / spread)
    if slope <= variance**0.5:
        return contagion
    slope -= variance / slope
    usual = np.average(share, weights=due * say)
    momentum = slope / (level + slope * (usual - np.average(share, weights=due)))
    return replace(contagion, momentum=momentum, usual_share=usual)
