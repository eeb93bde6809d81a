"""The network just after a change of leader: the earlier one, with the leader's ties passed on.

A few steps cannot fit a network, but they can say whom each follower now heeds. The choices are
the old leader, nobody, and the likeliest successors. Each tie keeps its weight.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netsway.analysis.changes.changed_ties import Changed, losses
from netsway.analysis.changes.succession import Succession
from netsway.analysis.changes.tie_keys import likely_keys, posterior_of
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Matrix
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
    choices = np.array([*change.successors, leader, _NOBODY])
    each = [_passed(earlier.ties_by_delay, leader, np.full(size, one), usual) for one in choices]
    nets = [earlier.replace(ties=ties, uncertainty=None) for ties in each]
    loss = sum(part.sum(axis=1) for part in losses(line, change.moment, len(line.times), nets))
    listeners, sources = np.arange(size), choices[:, None]
    allowed = roster.allows((listeners * size + sources).ravel()).reshape(-1, size)
    allowed |= (sources == listeners) | (sources == _NOBODY)
    chances = _chances(np.where(allowed, -loss, -np.inf), leader)

    # All listeners take one quantile in a draw, so a doubt about the successor is shared by all.
    quantiles = (np.arange(posterior.count) + 0.5) / posterior.count
    picks = (quantiles[:, None, None] > chances.cumsum(axis=0)[:-1]).sum(axis=1)
    samples = _passed(posterior.samples, leader, choices[picks], usual)
    later = earlier.replace(
        ties=sum(map(scaled_rows, each, chances)),
        uncertainty=_described(replace(posterior, samples=samples), choices[:-1], size),
        notes=(*earlier.notes, _note(earlier, leader, int(change.successors[0]))),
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


def _chances(fits: Matrix, leader: int) -> Matrix:
    """Return the posterior of each listener's choice, from its log likelihood [choice, listener].

    Either most listeners make one choice, which may be any, or each chooses alone.
    """
    count, size = fits.shape
    loyal = np.where(np.arange(size) == leader, _JOINS, _LOYAL)
    priors = np.where(np.eye(count, dtype=bool)[..., None], loyal, (1 - loyal) / (count - 1))
    priors = np.concatenate([priors, np.full((1, count, size), 1 / count)])
    joint = priors * np.exp(fits - fits.max(axis=0))
    evidence = np.log(joint.sum(axis=1)).sum(axis=1)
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
    return Message(
        "The followers of {old} have lately turned elsewhere, most likely to {new}. These are the "
        "earlier ties, with those of {old} passed on at the same weights.",
        "carried-over",
        old=printable(network.agents[leader]),
        new=printable(network.agents[successor]),
        agents=network.agents[[leader, successor]].tolist(),
    )
