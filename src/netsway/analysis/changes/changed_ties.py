"""Given the networks on both sides of a change: when exactly it came, and which ties it touched."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from netsway.analysis.changes.tie_evidence import estimate
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Indices, Matrix, Vector
from netsway.inference.search.shortlist import distinct, find, mirrored
from netsway.model.network import Network

_INTERVAL_WIDTH = 3.29  # Of a 90% interval, in standard deviations.


class Changed(NamedTuple):
    """Ties as keys listener * agents + source, with their weights. An absent tie has weight 0."""

    keys: Indices
    before: Vector
    after: Vector

    @classmethod
    def none(cls) -> "Changed":
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0))

    def table(self, time: object, agents: pd.Index) -> pd.DataFrame:
        """List the ties, the largest change first."""
        order = np.argsort(-np.abs(self.after - self.before), kind="stable")
        keys, before, after = (part[order] for part in self)
        listener, source = np.divmod(keys, len(agents))
        kinds = [before == 0, after == 0, np.abs(after) > np.abs(before)]
        return pd.DataFrame(
            {
                "time": pd.Index([time]).repeat(len(keys)),
                "source": agents[source],
                "target": agents[listener],
                "before": before,
                "after": after,
                "change": np.select(kinds, ["appeared", "vanished", "stronger"], "weaker"),
            }
        )


def changed_ties(
    line: Timeline, bounds: tuple[int, int, int], old: Network, new: Network, overdispersion: float
) -> Changed:
    """Name the ties that differ between the periods that the three moments bound.

    A tie that one fit lacks has vanished only if that period's data rule its weight out.
    """
    agents = len(old.agents)
    if not len(keys := distinct(_likely(old), _likely(new))):
        return Changed.none()
    chance, weight, posterior_variance = np.stack(
        [_posterior(net, keys) for net in (old, new)], axis=1
    )
    level, variance = np.empty((2, 2, len(keys)))
    for side, net in enumerate((old, new)):
        watch = Watch(net, keys)
        excess, variance[side] = estimate(line.sums(watch, bounds[side : side + 2], False)[0])
        level[side] = watch.weight + excess
    present = chance >= 0.5
    # Those variances hold the other ties fixed; the posterior knows how alike the sources are.
    variance *= overdispersion * np.maximum(
        (posterior_variance * present / variance).max(axis=0), 1
    )
    weight = weight * present
    sign = np.where(
        weight.sum(axis=0) < 0, -1, 1
    )  # From here on, a negative tie counts as positive.
    weight = weight * sign
    level = np.where(present, weight, np.maximum(level * sign, 0))
    kept, listener = present.all(axis=0), keys // agents
    faded = _fading(old, new, weight[:, kept])[listener]

    def apart(factor: Vector | float) -> Vector:
        return np.abs(level[1] - factor * level[0]) / np.sqrt(variance[1] + factor**2 * variance[0])

    sureness = np.minimum(apart(1.0), apart(faded))

    swing = np.abs(chance[1] - chance[0])
    turned = (present[0] != present[1]) & ((level * ~present).sum(axis=0) < weight.sum(axis=0) / 2)
    sure = turned & (sureness > _bar(sureness)) & (swing > 0.8)
    returned = np.append(sure, False)[find(keys, mirrored(keys, agents))]
    turned = sure | (turned & returned & (sureness > 2))

    # A listener's other ties make room for a new source, or fill the place of a lost one.
    before, after = (np.bincount(listener, side * kept) + 1e-100 for side in weight)
    room = np.where(np.bincount(listener, turned) > 0, after / before, 1.0)[listener]
    moved = kept
    for factor in (1.0, faded, room):
        ends = factor * weight[0], weight[1]
        moved = moved & (apart(factor) > 4.5) & (np.minimum(*ends) < 0.7 * np.maximum(*ends))
    return Changed(keys[turned | moved], *(weight * sign + 0.0)[:, turned | moved])


def _bar(scores: Vector) -> float:
    """Return the least z-score that keeps false discoveries near a tenth (Benjamini-Hochberg)."""
    from scipy.special import ndtri

    bars = -ndtri(0.05 * np.arange(1, len(scores) + 1) / len(scores))
    return float(max(bars[np.sort(scores)[::-1] > bars].min(initial=np.inf), 2.5))


def _likely(net: Network) -> Indices:
    unsure = net.uncertainty
    assert unsure is not None
    return (unsure.listener * len(net.agents) + unsure.source)[unsure.probability >= 0.5]


def _posterior(net: Network, keys: Indices) -> Matrix:
    """Return rows of each tie's probability, and its weight and variance if it exists."""
    unsure = net.uncertainty
    assert unsure is not None
    at = find(unsure.listener * len(net.agents) + unsure.source, keys)
    parts = unsure.probability, unsure.weight, ((unsure.high - unsure.low) / _INTERVAL_WIDTH) ** 2
    return np.array([np.append(part, 0.0)[at] for part in parts])


def _fading(old: Network, new: Network, kept: Matrix) -> Vector:
    """Return the factor by which noise or a campaign alone would scale each listener's weights."""
    if not old.dynamics.linear:
        before, after = kept.sum(axis=1) + 1e-100
        return np.full(len(old.agents), after / before)
    if old.dynamics.continuous:
        return np.exp((old.anchor - new.anchor) * old.period)
    return np.maximum(1 - new.anchor, 0.01) / np.maximum(1 - old.anchor, 0.01)


def best_moment(line: Timeline, first: int, end: int, old: Network, new: Network) -> int:
    """Return the moment, from `first` to `end`, at which `new` best takes over from `old`."""
    watches = [Watch(net, np.empty(0, np.int64)) for net in (old, new)]
    gains = [np.zeros(1)]
    for piece in line.pieces(first, end):
        steps = line.batch(piece, max(old.lags, new.lags))
        usable = watches[0].usable(steps) & watches[1].usable(steps)
        misses = np.array([np.abs(steps.after - watch.forecast(steps)) for watch in watches])
        misses = np.where(usable, misses, 0)
        if watches[0].binary:
            losses = -np.log(np.maximum(1 - misses, 0.005))
        else:  # Student's t with 4 degrees of freedom, on one scale for both networks.
            scale = misses.min(axis=0).sum(axis=0) / np.maximum(usable.sum(axis=0), 1)
            losses = 2.5 * np.log1p((misses / (scale + 1e-3 * scale.mean() + 1e-150)) ** 2 / 4)
        gains.append((losses[1] - losses[0]).sum(axis=1))
    lead = np.concatenate(gains).cumsum()[line.firsts[first : end + 1] - line.firsts[first]]
    return first + int(lead.argmax())
