"""What a network's one-step forecasts leave over, summed by tie. The sums of two periods add.

Within each short stretch a listener's forecast may be shifted and rescaled freely, and may follow
the news. Campaigns, news and changes of noise do no more than that, so they leave the sums alone.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.score_kernel import ForecastErrors, FreeTerms, WatchedTies, add_scores
from netsway.analysis.changes.seasons import seasons
from netsway.analysis.changes.stretches import model_share, momentum, noise_jumps, shared_news
from netsway.analysis.changes.tie_keys import tie_keys, weighed_keys
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import Roster, distinct, find
from netsway.model.flow import Flow
from netsway.model.network import Network

_ALL_PAIRS = 10_000  # Up to this many possible ties, every one is watched.
_RUNNERS_UP = 4  # Beyond that, so many a listener are watched beside the network's own.
_SMALLEST_CROWD = 8  # Among fewer, the mean that stands for news is much of each person's own.
_MOST_UNSEEN = 0.3  # A step counts if at most this share of a listener's weight is on gaps.
_SUREST_VOTE = 0.05  # No vote weighs more than one with this chance.


class Batch(NamedTuple):
    """What the scores need of some steps, as [step, agent]. The last three go by step alone."""

    heard: Matrix  # The opinions, and those of each earlier period that a tie may carry.
    after: Matrix  # NaN where it is missing.
    seen: Array  # `before` is known, and no recorded campaign moved it.
    last_move: Matrix
    unaided: Array  # There was a last move, and no recorded campaign had a part in it.
    duration: Vector
    topic: Indices
    drivers: Matrix

    @property
    def before(self) -> Matrix:
        """The opinions at the start of each step; where one is missing, the last known."""
        return self.heard[:, : self.after.shape[1]]


@dataclass(frozen=True, eq=False)
class Watch:
    """A network, and the ties to watch on it, as sorted keys listener * agents + source."""

    network: Network
    keys: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # A forecast needs none.

    @classmethod
    def of(cls, roster: Roster, network: Network, *rivals: Network) -> "Watch":
        """Watch these networks' ties, and all other pairs or else the runners-up of inference."""
        keys = [tie_keys(net) for net in (network, *rivals)]
        if roster.count <= max(_ALL_PAIRS, 3 * len(keys[0])):
            keys.append(roster.everything())
        elif network.uncertainty is not None:
            count = len(keys[0]) + _RUNNERS_UP * len(network.agents)
            keys.append(weighed_keys(network)[np.argsort(-network.uncertainty.probability)[:count]])
        return cls(network, distinct(*keys))

    @cached_property
    def listener(self) -> Indices:
        return self.keys // len(self.network.agents)

    @cached_property
    def source(self) -> Indices:
        return self.keys % len(self.network.agents)

    @cached_property
    def starts(self) -> Indices:
        return self.listener.searchsorted(np.arange(len(self.network.agents) + 1))

    @cached_property
    def weight(self) -> Vector:
        weight = np.zeros(len(self.keys) + 1)
        weight[find(self.keys, tie_keys(self.network))] = self.network.ties.data
        return weight[:-1]

    @cached_property
    def delay(self) -> Indices:
        """Each tie's likeliest delay, or 0."""
        if not self.network.lags:
            return np.zeros(len(self.keys), np.int64)
        ties, size = self.network.ties_by_delay.tocoo(), len(self.network.agents)
        delay, order = np.zeros(len(self.keys) + 1, np.int64), np.argsort(np.abs(ties.data))
        lag, source = np.divmod(ties.col[order], size)
        delay[find(self.keys, ties.row[order] * np.int64(size) + source)] = lag
        return delay[:-1]

    @cached_property
    def usual(self) -> float:
        """The weight that a new tie is expected to have."""
        net, weight = self.network, np.abs(self.weight)
        guess = 0.25 / (net.period if net.dynamics.continuous else 1)
        return max(float(weight @ weight / weight.sum()), guess / 10) if weight.any() else guess

    @property
    def binary(self) -> bool:
        return self.network.binary

    @cached_property
    def _flows(self) -> list[Flow]:
        net = self.network
        each = [net] if net.topics is None else [net.topic(topic) for topic in net.topics]
        return [Flow(one, 1e-7) for one in each]

    def forecast(self, steps: Batch) -> Matrix:
        """Return the expected opinions at the end of each step."""
        net, topic = self.network, np.minimum(steps.topic, len(self._flows) - 1)
        states = net.lift(steps.before) if net.width > len(net.agents) else steps.before
        if net.lags:
            states[:, : net.ties_by_delay.shape[1]] = steps.heard[:, : net.ties_by_delay.shape[1]]
        if net.shocks_last:  # The last step's error shows each shock.
            earlier = self._moved(net.lift(steps.before - steps.last_move), steps.duration, topic)
            states[:, net.shocks] = net.shock_persistence * (steps.before - earlier) * steps.unaided
        return self._moved(states, steps.duration, topic)

    def _moved(self, states: Matrix, durations: Vector, topic: Indices) -> Matrix:
        size = len(self.network.agents)
        if np.ptp(durations) == 0 and np.ptp(topic) == 0:
            return self._flows[topic[0]].forward(states, durations[0])[:, :size]
        expected = np.empty(states.shape)
        for k in np.unique(topic):
            for duration in np.unique(durations[topic == k]):
                alike = (topic == k) & (durations == duration)
                expected[alike] = self._flows[k].forward(states[alike], duration)
        return expected[:, :size]

    def usable(self, steps: Batch) -> Array:
        """Mark the steps whose ends are known, as are most of the listener's sources."""
        usable = steps.seen & ~np.isnan(steps.after)
        if not steps.seen.all():
            ties = abs(self.network.ties)
            usable &= _MOST_UNSEEN * ties.sum(axis=1) >= (ties @ ~steps.seen.T).T
        return usable

    def sums(self, steps: Batch, cuts: Indices, marks: Indices, rescaled: bool = True) -> Array:
        """Return [period, 4, tie]: each tie's score, information, variance and possible bias.

        Score over information estimates how much the weight exceeds the network's; variance and
        bias are the score's. `cuts` bound the stretches, and `marks` the periods. Unless
        `rescaled`, a listener's anchor is free rather than their scale.
        """
        net, usable, expected = self.network, self.usable(steps), self.forecast(steps)
        errors = np.where(usable, steps.after - expected, 0)
        weight, slope, own = usable.astype(float), np.ones(1), []
        if self.binary:
            chance = np.clip(expected, _SUREST_VOTE, 1 - _SUREST_VOTE)
            weight /= np.sqrt(chance * (1 - chance))
        surprise = errors * weight
        noise = np.array([np.einsum("ti,ti->t", surprise, surprise), usable.sum(axis=1)])
        lean = (expected - 0.5) * weight
        pulls = np.array([np.einsum("ti,ti->t", lean, other) for other in (surprise, lean)])
        cuts = distinct(cuts, noise_jumps(pulls if self.binary else noise, marks, self.binary))
        memory, from_model = np.zeros(len(cuts) - 1), self.binary * model_share(noise, cuts)
        waves, unseasonal = seasons(errors, cuts)
        shared = [np.ones(len(errors)), steps.drivers.T, *waves]
        if len(net.agents) >= _SMALLEST_CROWD:
            shared += shared_news(unseasonal, steps.before, steps.last_move, cuts, self.binary)
        if not net.dynamics.linear:
            chance = np.clip(expected, 1e-6, 1 - 1e-6)
            slope, expected = 4 * chance * (1 - chance), np.log(chance / (1 - chance))
            # Much more noise is no small change of the log-odds.
            own = [(chance - 0.5) / slope, expected / slope]
        elif net.dynamics.continuous:  # Listener and source both move on before the step ends.
            rate = net.attention + net.anchor + net.openness + 1e-12
            length = steps.duration[:, None]
            slope = (
                -np.expm1(-rate * length) / rate * np.exp(-np.minimum(rate.mean() * length, 2) / 2)
            )
        own += [expected if rescaled else steps.before]
        if not self.binary:
            own, memory = [*own, steps.last_move], momentum(errors, steps.last_move * usable, cuts)
        sums = np.zeros((len(marks) - 1, 4, len(self.keys)))
        residuals = ForecastErrors(
            state=_by_agent(steps.heard),
            seen=_by_agent(steps.seen),
            errors=_by_agent(surprise),
            weight=_by_agent(weight),
            gain=_by_agent(weight * slope),
            least_variance=(net.noise / 5) ** 2,
            binary=self.binary,
        )
        terms = FreeTerms(
            own=np.array([part.T for part in own], order="C"),
            shared=np.ascontiguousarray(np.vstack(shared), float),
            cuts=cuts,
            memory=memory,
            from_model=from_model,
        )
        ties = WatchedTies(
            starts=self.starts,
            source=self.source + self.delay * len(net.agents),
            sign=np.where(self.weight < 0, -1.0, 1.0),
            relative=net.dynamics.linear,
        )
        add_scores(residuals, terms, ties, marks, sums)
        sums[:, 3] *= np.abs(self.weight) + self.usual
        return sums


def _by_agent(values: Array) -> Matrix:
    return np.array(values.T, float, order="C")
