"""When people began to copy other people's words than before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.constants import SUSPECT
from netsway.analysis.changes.tie_keys import likely_keys, posterior_of
from netsway.analysis.changes.timeline import FEWEST_STEPS
from netsway.analysis.refits import between
from netsway.arrays import Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.families.choices.panel import BITS, MEMORY, WordPanel
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import distinct, find
from netsway.model.network import Network

_FACTORS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 5])  # On a tie's weight, in one period.
_TOUCHED = 0.1  # The share of the ties that a change is expected to touch.
_NAMED, _REWEIGHED = 4.0, 10.0  # Nats to name a tie that came or went, and one that stayed.
_EDGE = 0.1  # The share of the time at either end, in which no change is sought.
_MOMENTS = 200  # The most at which a change is sought, so it is placed to 0.5% of the time.
_ITERATIONS = 20  # Of EM, for the shares that go to no tie.


class WordChange(NamedTuple):
    time: float
    ties: Changed


def changes_in_words(
    data: Observations, network: Network, options: FitOptions
) -> tuple[list[WordChange], list[Network]]:
    """Return the changes in order, and each period's network, by binary segmentation."""
    watched = likely_keys(network, 0.1)
    if len(data.steps()) < FEWEST_STEPS or not len(watched):
        return [], [network]
    profile = _Profile(data, network)
    cuts = np.arange(max(int(_EDGE * len(profile.times)), 1), int((1 - _EDGE) * len(profile.times)))
    evidence = np.zeros(len(cuts))
    for sums in profile.sums(watched, _weights(network, watched, 0)):
        # A tie has one weight, or else one on each side, and every factor is as likely.
        until, since = _log_sum(sums), _log_sum(sums[:, -1:] - sums[:, cuts])
        odds = until[cuts] + since - until[-1] - np.log(len(_FACTORS))
        evidence += np.logaddexp(np.log1p(-_TOUCHED), np.log(_TOUCHED) + odds)
    if evidence.max(initial=0) < SUSPECT:
        return [], [network]

    time = float(profile.times[cut := cuts[evidence.argmax()]])
    sides = between(data, -np.inf, time), between(data, time, np.inf)
    fits = [fit_network(side, options) for side in sides]
    if not len(_changed(profile, cut, *fits).keys):
        return [], [network]
    (early, old), (late, new) = (
        changes_in_words(side, fit, options) for side, fit in zip(sides, fits, strict=True)
    )
    # With further changes, this one lies between the two periods next to it.
    if early or late:
        span = early[-1].time if early else -np.inf, late[0].time if late else np.inf
        profile = _Profile(between(data, *span), network)
        cut = profile.times.searchsorted(time)
    if len((ties := _changed(profile, cut, old[-1], new[0])).keys):
        return [*early, WordChange(time, ties), *late], old + new
    joined = fit_network(between(data, *span), options)
    return early + late, [*old[:-1], joined, *new[1:]]


def _log_sum(logs: Matrix) -> Vector:
    """SciPy's logsumexp spends ten times as long on its checks, and this runs for every tie."""
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))


class _Profile:
    """The likelihood of each tie's weight up to each of `times`, with all else as in a network."""

    def __init__(self, data: Observations, network: Network) -> None:
        self._panel = panel = WordPanel.of(data)
        self._place, agents = np.argsort(panel.order), len(data.agents)
        moments = np.unique(data.times)
        self.times = moments[:: -(-len(moments) // _MOMENTS)]
        self._period = self.times.searchsorted(data.times[panel.row], "right")

        ties = network.ties_by_delay.tocoo()
        others = ties.row != ties.col % agents
        lags = np.bincount(ties.col[others] // agents, ties.data[others], MEMORY)[:MEMORY] + 1e-12
        self._copied = BITS @ (lags / lags.sum())
        self._keys = distinct(ties.row[others] * np.int64(agents) + ties.col[others] % agents)
        self._weights = (
            np.asarray(network.ties[np.divmod(self._keys, agents)]) if others.any() else np.empty(0)
        )
        heard = np.zeros(panel.said.shape)
        for weight, (listener, chances) in zip(self._weights, self._heard(self._keys), strict=True):
            heard[listener] += weight * chances
        rest = 1 - np.bincount(self._keys // agents, self._weights, agents)[panel.order]
        self._chances = _with_own_ways(panel, heard, np.maximum(rest, 1e-6))

    def sums(self, keys: Indices, weights: Vector) -> Iterator[Matrix]:
        """Yield each tie's log likelihood [factor, time]: up to each time, and then in all."""
        present = np.append(self._weights, 0)[find(self._keys, keys)]
        shape = len(_FACTORS), len(self.times) + 1
        cells = (shape[1] * np.arange(shape[0])[:, None] + self._period).ravel()
        for old, weight, (listener, heard) in zip(present, weights, self._heard(keys), strict=True):
            counted, tried = self._panel.counted[listener], np.minimum(_FACTORS * weight, 0.99)
            rest = np.maximum(self._chances[listener] - old * heard, 1e-12) / max(1 - old, 1e-6)
            logs = np.log(rest + tried[:, None] * (heard - rest)) * counted
            yield np.bincount(cells, logs.ravel(), shape[0] * shape[1]).reshape(shape).cumsum(1)

    def _heard(self, keys: Indices) -> Iterator[tuple[int, Vector]]:
        listener, source = (self._place[end] for end in np.divmod(keys, len(self._place)))
        patterns = self._panel.matches(listener * len(self._place) + source)
        return ((i, self._copied[row]) for i, row in zip(listener, patterns, strict=True))


def _with_own_ways(panel: WordPanel, heard: Matrix, rest: Vector) -> Matrix:
    """Return each answer's chance, once EM has divided the `rest` of a listener's shares."""
    shares = np.outer(rest, np.full(panel.ways.shape[2], 1 / panel.ways.shape[2]))
    for _ in range(_ITERATIONS):
        surprise = (panel.counted / (panel.chances(shares) + heard + 1e-12)).astype(np.float32)
        shares = shares * (surprise[:, None] @ panel.ways)[:, 0] + 0.1
        shares *= (rest / shares.sum(axis=1))[:, None]
    return panel.chances(shares) + heard


def _changed(profile: _Profile, cut: int, old: Network, new: Network) -> Changed:
    """Name the ties for which one weight on both sides is ruled out."""
    keys = distinct(likely_keys(old, 0.9), likely_keys(new, 0.9))
    before, after = (_weights(net, keys, 0.5) for net in (old, new))
    gains = np.array(
        [
            sums[:, cut].max() + (sums[:, -1] - sums[:, cut]).max() - sums[:, -1].max()
            for sums in profile.sums(keys, np.maximum(before, after) / 2)
        ]
    )
    named = gains > np.where((before > 0) & (after > 0), _REWEIGHED, _NAMED)
    return Changed(keys[named], before[named], after[named])


def _weights(net: Network, keys: Indices, least: float) -> Vector:
    """Return each tie's weight if it is at least so likely, and otherwise 0."""
    probability, weight, _ = posterior_of(net, keys)
    return weight * (probability >= least)
