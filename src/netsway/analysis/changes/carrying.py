"""The network just after a change of leader: the earlier one, with the leader's ties passed on.

A few steps cannot fit a network, but they can say whom each follower now heeds. The choices are
the old leader, the likeliest successors, nobody, and the group's mean. A tie that is passed on
keeps its weight. Heeding the mean is no tie, but unless it is a choice, some member passes for it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.losses import recent_losses
from netsway.analysis.changes.succession import Succession
from netsway.analysis.changes.tie_keys import likely_keys, posterior_of
from netsway.analysis.changes.tie_scores import Batch, Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import printable
from netsway.errors import Message
from netsway.inference.search.shortlist import Roster, distinct
from netsway.model.network import Network
from netsway.model.structure import scaled_rows
from netsway.model.uncertainty import INTERVAL, PER_TIE, Uncertainty

_NOBODY = -1
_LOYAL = 0.9  # The prior chance that a follower goes where most of the others do.
_JOINS = 0.5  # The same for the old leader, who may as well go on heeding nobody.
_SWING = 0.25  # A tie's probability moves by less than this through the chance of the draws.


@dataclass(frozen=True, eq=False, kw_only=True)
class _LedByTheMean(Watch):
    """A network whose listeners hear the group's mean in place of the leader."""

    leader: int

    def forecast(self, steps: Batch) -> Matrix:
        heard = steps.heard.reshape(len(steps.heard), -1, len(self.network.agents)).copy()
        heard[..., self.leader] = heard.mean(axis=2)
        expected = super().forecast(steps._replace(heard=heard.reshape(steps.heard.shape)))
        expected[:, self.leader] = super().forecast(steps)[:, self.leader]
        return expected


def carried_over(
    earlier: Network, line: Timeline, change: Succession, roster: Roster
) -> tuple[Network, Changed]:
    """Return the network that holds since `change`, and the ties in which it differs."""
    posterior, leader, size = earlier.uncertainty, change.leader, len(earlier.agents)
    assert posterior is not None
    followed = (
        (posterior.source == leader) & (posterior.probability >= 0.5) & (posterior.weight > 0)
    )
    if not followed.any():
        return earlier, Changed.none()
    usual = float(np.median(posterior.weight[followed]))  # With which the old leader may follow.
    if earlier.dynamics.shares:
        usual = min(usual, max(float(earlier.self_weight[leader]), 0))
    choices = np.array([*change.successors, leader, _NOBODY, _NOBODY])  # The last is the mean.
    each = [_passed(earlier.ties_by_delay, leader, np.full(size, one), usual) for one in choices]
    watches = [Watch(earlier.replace(ties=ties, uncertainty=None)) for ties in each[:-1]]
    watches.append(_LedByTheMean(earlier, leader=leader))
    loss = recent_losses(line, change.moment, watches)
    listeners, sources = np.arange(size), choices[:, None]
    allowed = roster.allows((listeners * size + sources).ravel()).reshape(-1, size)
    allowed |= (sources == listeners) | (sources == _NOBODY)
    # The successors were picked from everybody, and all of those share one choice's prior.
    prior = np.where(np.isin(choices, change.successors), 1 / (size - 1), 1)
    chances = _chances(np.where(allowed, -loss, -np.inf), prior / prior.sum(), leader)
    following = chances[:, posterior.listener[followed]].sum(axis=1)
    heir = np.where(choices == leader, 0, following).argmax()

    # All listeners take one quantile in a draw, so a doubt about the successor is shared by all.
    quantiles = (np.arange(posterior.count) + 0.5) / posterior.count
    picks = (quantiles[:, None, None] > chances.cumsum(axis=0)[:-1]).sum(axis=1)
    samples = _passed(posterior.samples, leader, choices[picks], usual)
    later = earlier.replace(
        ties=sum(map(scaled_rows, each, chances)),
        uncertainty=_described(replace(posterior, samples=samples), choices[:-2], size),
        notes=(*earlier.notes, _note(earlier, leader, int(choices[heir]))),
    )
    keys = distinct(likely_keys(earlier, 0.5), likely_keys(later, 0.5))
    chance, weight, _ = np.stack([posterior_of(net, keys) for net in (earlier, later)], axis=1)
    turned = ((chance[0] >= 0.5) != (chance[1] >= 0.5)) & (np.ptp(chance, axis=0) > _SWING)
    turned &= (turned & (keys % size == leader)).any()  # If nobody left, nothing changed.
    return later, Changed(keys[turned], *(weight * (chance >= 0.5))[:, turned])


def _passed(ties: csr_array, leader: int, heeded: Array, own: float) -> csr_array:
    """Give the leader's positive ties to whom each row has `heeded`. Rows may stack many draws.

    The leader's own row gets such a tie too, of weight `own`.
    """
    entries, size = ties.tocoo(), heeded.shape[-1]
    own_rows = np.arange(leader, heeded.size, size)
    row, column = np.append(entries.row, own_rows), np.append(entries.col, own_rows % size)
    weight, source = np.append(entries.data, np.full(len(own_rows), own)), heeded.ravel()[row]
    moves = (column % size == leader) & (weight > 0)
    column = np.where(moves, column - leader + source, column)
    kept = (weight != 0) & ~(moves & ((source == _NOBODY) | (source == row % size)))
    return csr_array((weight[kept], (row[kept], column[kept])), ties.shape)


def _chances(fits: Matrix, prior: Vector, leader: int) -> Matrix:
    """Return the posterior of each listener's choice, from its log likelihood [choice, listener].

    Either most listeners make one choice, drawn from the `prior`, or each draws their own.
    """
    count, size = fits.shape
    loyal = np.where(np.arange(size) == leader, _JOINS, _LOYAL)
    alone = np.broadcast_to(prior[:, None], (1, count, size))
    priors = np.concatenate([np.eye(count)[..., None] * loyal + alone * (1 - loyal), alone])
    joint = priors * np.exp(fits - fits.max(axis=0))
    evidence = np.log(joint.sum(axis=1)).sum(axis=1) + np.log([*prior, 1 / count])
    odds = np.exp(evidence - evidence.max())
    return np.tensordot(odds / odds.sum(), joint / joint.sum(axis=1, keepdims=True), 1)


def _described(posterior: Uncertainty, sources: Indices, size: int) -> Uncertainty:
    """Describe the ties of these `sources` anew, from the draws."""
    rest = posterior.of_ties(~np.isin(posterior.source, sources))
    parts = [[getattr(rest, name) for name in PER_TIE]]
    for source in sources:
        drawn = posterior.samples[:, source::size].toarray().reshape(posterior.count, size, -1)
        present = drawn.any(axis=2)
        listeners = np.flatnonzero(present.any(axis=0))
        weights = np.where(present, drawn.sum(axis=2), np.nan)[:, listeners]
        low, high = np.nanquantile(weights, INTERVAL, axis=0).reshape(2, -1)
        delay = np.abs(drawn).sum(axis=0).argmax(axis=1)[listeners]
        chance, mean = present.mean(axis=0)[listeners], np.nanmean(weights, axis=0)
        ends = np.fmin(low, mean), np.fmax(high, mean)
        parts.append([listeners, np.full(len(listeners), source), chance, mean, *ends, delay])
    columns = zip(PER_TIE, zip(*parts, strict=True), strict=True)
    joined: dict[str, Any] = {
        name: np.concatenate(column) for name, column in columns if column[0] is not None
    }
    # Ties are looked up by their sorted keys.
    order = np.lexsort((joined["source"], joined["listener"]))
    return replace(posterior, **joined).of_ties(order)


def _note(network: Network, leader: int, successor: int) -> Message:
    agents = network.agents[[leader] if successor == _NOBODY else [leader, successor]].tolist()
    names = dict(zip(("old", "new"), map(printable, agents), strict=False))
    template = (
        "The followers of {old} have lately turned away, and no successor stands out. These are "
        "the earlier ties, less those that were given up."
        if successor == _NOBODY
        else "The followers of {old} have lately turned elsewhere, most likely to {new}. These are "
        "the earlier ties, with those of {old} passed on at the same weights."
    )
    return Message(template, "carried-over", agents=agents, **names)
