"""What a network's one-step forecasts leave over, summed by tie. The sums of two periods add.

Within each short stretch a listener's forecast may be shifted and rescaled freely, and may follow
the news. Campaigns, news and changes of noise do no more than that, so they leave the sums alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import Roster, distinct, find
from netsway.model.flow import Flow
from netsway.model.network import Network
from netsway.runtime.jit import kernel

_ALL_PAIRS = 10_000  # Up to this many possible ties, every one is watched.
_SMALLEST_CROWD = 8
_MOST_LEADERS, _LEADER = 4, 4.0  # Followed by the crowd in one stretch, and the t that shows one.
_SUREST_VOTE = 0.05  # No vote weighs more than one with this chance.


class Batch(NamedTuple):
    """What the scores need of some steps, as [step, agent]. The last three have one entry a step."""

    heard: Matrix  # The opinions, and those of each earlier period that a tie may carry.
    after: Matrix  # NaN where it is missing.
    seen: Array  # `before` is known, and no recorded campaign moved it.
    last_move: Matrix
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
    keys: Indices

    @classmethod
    def of(cls, roster: Roster, network: Network, *rivals: Network) -> "Watch":
        """Watch these networks' ties, and all other pairs or else the runners-up of inference."""
        agents, tied = len(network.agents), [net.ties.tocoo() for net in (network, *rivals)]
        keys = [ties.row.astype(np.int64) * agents + ties.col for ties in tied]
        if roster.count <= max(_ALL_PAIRS, 3 * len(keys[0])):
            keys.append(roster.everything())
        elif (unsure := network.uncertainty) is not None:
            best = np.argsort(-unsure.probability)[: len(keys[0]) + 4 * agents]
            keys.append(unsure.listener[best] * agents + unsure.source[best])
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
        ties, weight = self.network.ties.tocoo(), np.zeros(len(self.keys) + 1)
        weight[find(self.keys, ties.row * np.int64(ties.shape[0]) + ties.col)] = ties.data
        return weight[:-1]

    @cached_property
    def delay(self) -> Indices:
        """Each tie's likeliest delay, or 0."""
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
        if np.ptp(steps.duration) == 0 and np.ptp(topic) == 0:
            return self._flows[topic[0]].forward(states, steps.duration[0])[:, : len(net.agents)]
        expected = np.empty(states.shape)
        for k in np.unique(topic):
            for duration in np.unique(steps.duration[topic == k]):
                alike = (topic == k) & (steps.duration == duration)
                expected[alike] = self._flows[k].forward(states[alike], duration)
        return expected[:, : len(net.agents)]

    def usable(self, steps: Batch) -> Array:
        """Mark the steps whose ends are known, as are most of the listener's sources."""
        usable = steps.seen & ~np.isnan(steps.after)
        if not steps.seen.all():
            ties = abs(self.network.ties)
            usable &= 0.3 * ties.sum(axis=1) >= (ties @ ~steps.seen.T).T
        return usable

    def sums(self, steps: Batch, cuts: Indices, marks: Indices, rescaled: bool = True) -> Array:
        """Return [period, 4, tie]: each tie's score, information, variance and possible bias.

        Score over information estimates how much the weight exceeds the network's; variance and
        bias are the score's. `cuts` bound the stretches, and `marks` the periods. Unless
        `rescaled`, a listener's anchor is free rather than their scale.
        """
        net, usable, expected = self.network, self.usable(steps), self.forecast(steps)
        miss = np.where(usable, steps.after - expected, 0)
        weight, slope, own = usable.astype(float), np.ones(1), []
        if self.binary:
            chance = np.clip(expected, _SUREST_VOTE, 1 - _SUREST_VOTE)
            weight /= np.sqrt(chance * (1 - chance))
        surprise = miss * weight
        noise = np.array([np.einsum("ti,ti->t", surprise, surprise), usable.sum(axis=1)])
        lean = (expected - 0.5) * weight
        pulls = np.array([np.einsum("ti,ti->t", lean, other) for other in (surprise, lean)])
        cuts = distinct(cuts, _jolts(pulls if self.binary else noise, marks, self.binary))
        memory, trust = np.zeros(len(cuts) - 1), self.binary * _trust(noise, cuts)
        shared = [np.ones(len(miss)), steps.drivers.T]
        if len(net.agents) >= _SMALLEST_CROWD:
            shared += _news(miss, steps, cuts)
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
            own, memory = [*own, steps.last_move], _memory(miss, steps.last_move * usable, cuts)
        sums = np.zeros((len(marks) - 1, 4, len(self.keys)))
        _score(
            _by_agent(steps.heard),
            _by_agent(steps.seen),
            _by_agent(surprise),
            _by_agent(weight),
            _by_agent(weight * slope),
            np.array([part.T for part in own], order="C"),
            np.ascontiguousarray(np.vstack(shared), float),
            self.starts,
            self.source + self.delay * len(net.agents),
            np.where(self.weight < 0, -1.0, 1.0),
            cuts,
            marks,
            memory,
            trust,
            (net.noise / 5) ** 2,
            self.binary,
            net.dynamics.linear,
            sums,
        )
        sums[:, 3] *= np.abs(self.weight) + self.usual
        return sums


def _news(miss: Matrix, steps: Batch, cuts: Indices) -> list[Vector]:
    """Return the mean miss and opinion, in the stretches where people miss at the same moments.

    A crowd that has turned to a new leader misses together too. So the part of the mean miss that
    a few people's opinions foretold, beyond the mean of all, is no news.
    """
    news, mean = miss.mean(axis=1), steps.before.mean(axis=1)
    squares = np.array([miss.sum(axis=1) ** 2, np.einsum("ti,ti->t", miss, miss)])
    joint, apart = np.add.reduceat(squares, cuts[:-1], axis=1)
    together = joint > 1.5 * apart
    for stretch in np.flatnonzero(together):
        part = slice(cuts[stretch], cuts[stretch + 1])
        usual = np.column_stack([mean[part] ** 0, mean[part], steps.last_move[part].mean(axis=1)])
        news[part] -= _foretold(news[part], steps.before[part], usual)
    return [series * np.repeat(together, np.diff(cuts)) for series in (news, mean)]


def _foretold(series: Vector, opinions: Matrix, usual: Matrix) -> Vector:
    """Return what the most telling people add to the `usual` forecast, by forward selection."""
    basis = np.linalg.qr(usual)[0]
    start, opinions = (values - basis @ (basis.T @ values) for values in (series, opinions))
    left, least = start, 1e-12 * np.vecdot(opinions, opinions, axis=0) + 1e-300
    for _ in range(_MOST_LEADERS):
        sizes = np.vecdot(opinions, opinions, axis=0) + least
        gains = (left @ opinions) ** 2 / sizes
        best = gains.argmax()
        if gains[best] * (len(left) - 8) <= _LEADER**2 * abs(left @ left - gains[best]):
            break
        line = opinions[:, best] / math.sqrt(sizes[best])
        left, opinions = left - line * (line @ left), opinions - np.outer(line, line @ opinions)
    return start - left


def _jolts(ratio: Matrix, marks: Indices, binary: bool) -> Indices:
    """Return the marks around each jump of the noise, which no stretch should span.

    `ratio` has a numerator and a denominator for each step: of the mean squared surprise, or for
    votes of the slope of the surprises on the forecasts, which noise draws toward a half.
    """
    marks = distinct(np.clip(marks, 0, ratio.shape[1]))
    total, count = np.add.reduceat(ratio, marks[:-1], axis=1) + 1e-100
    level, least = (total / count, 0.1) if binary else (np.log(total / count), 0.3)
    chance = 3 / np.sqrt(np.minimum(count[:-1], count[1:]))
    jumps = np.flatnonzero(np.abs(np.diff(level)) > least + chance)
    return marks[np.concatenate([jumps, jumps + 1, jumps + 2])]


def _trust(noise: Matrix, cuts: Indices) -> Vector:
    """Return, for each stretch, the share of a score's variance to take from the model.

    With 2/3 from the model and 1/3 from the votes, a martingale has a normal's tails even when
    surprises are rare. That holds only while the votes are no noisier than the model says.
    """
    squares, count = np.add.reduceat(noise, cuts[:-1], axis=1)
    return 2 / 3 * np.clip((1.4 - squares / np.maximum(count, 1)) / 0.25, 0, 1)


def _memory(miss: Matrix, last_move: Matrix, cuts: Indices) -> Vector:
    """Return, for each stretch, how far surprises correlate with the last move, beyond chance."""
    pairs = (miss, last_move), (miss, miss), (last_move, last_move)
    both, first, second = (np.add.reduceat(a * b, cuts[:-1]) for a, b in pairs)
    correlation = (both / (np.sqrt(first) * np.sqrt(second) + 1e-300)).mean(axis=1)
    chance = 1 / np.sqrt(np.diff(cuts) * miss.shape[1])
    return correlation - np.clip(correlation, -chance, chance)


def _by_agent(values: Array) -> Matrix:
    return np.array(values.T, float, order="C")


@kernel
def _project(basis: Matrix, rank: int, line: Vector, count: int) -> float:
    """Take the first `rank` orthonormal rows out of `line`, and return its squared length."""
    for r in range(rank):
        along = 0.0
        for t in range(count):
            along += basis[r, t] * line[t]
        for t in range(count):
            line[t] -= along * basis[r, t]
    square = 0.0
    for t in range(count):
        square += line[t] * line[t]
    return square


@kernel
def _score(
    state: Matrix,
    seen: Matrix,
    miss: Matrix,
    weight: Matrix,
    gain: Matrix,
    own: Array,
    shared: Matrix,
    starts: Indices,
    source: Indices,
    sign: Vector,
    cuts: Indices,
    marks: Indices,
    memory: Vector,
    trust: Vector,
    quietest: Vector,
    binary: bool,
    relative: bool,
    sums: Array,
) -> None:
    free, none = len(own) + len(shared), np.int64(0)
    basis = np.zeros((free + 3, state.shape[1]))
    left, pull, mine = basis[free], basis[free + 1], basis[free + 2]
    for i in range(len(miss)):
        for stretch in range(len(cuts) - 1):
            first, count = cuts[stretch], cuts[stretch + 1] - cuts[stretch]
            scale, rank, used, moved = gain[i, first:], none, 0.0, 0.0
            for t in range(count):
                left[t], mine[t] = miss[i, first + t], state[i, first + t] * relative
                used += weight[i, first + t] > 0
                moved += (own[len(own) - 1, i, first + t] * weight[i, first + t]) ** 2
                moved += (1e-4 * mine[t]) ** 2
            for k in range(free):
                line = own[k, i, first:] if k < len(own) else shared[k - len(own), first:]
                for t in range(count):
                    pull[t] = scale[t] * line[t]
                whole = _project(basis, none, pull, count)
                square = _project(basis, rank, pull, count)
                if square > 1e-18 * whole:
                    for t in range(count):
                        basis[rank, t] = pull[t] / math.sqrt(square)
                    rank += 1
            if used < rank + 4:
                continue
            noise = _project(basis, rank, left, count) / (used - rank)
            repeats = 1 + 6 * max(memory[stretch], 0.0)  # Momentum repeats each surprise.
            if binary:
                noise = max(noise, 1.0)
            else:
                for _ in range(2):  # A wild step counts as one of three standard deviations.
                    limit = 3 * math.sqrt(noise)
                    for t in range(count):
                        left[t] = min(max(left[t], -limit), limit)
                    noise = _project(basis, rank, left, count) / (used - rank)
                # Without noise, what is left is rounding, or a slight but lasting error of the fit.
                echo = 0.0
                for t in range(1, count):
                    echo += left[t] * left[t - 1]
                echo = min(echo / (noise * (used - rank) + 1e-300), 0.99)
                repeats = max(repeats, (1 + echo) / (1 - echo) / 2)
                noise = max(noise, quietest[i]) + 1e-3 * moved / used + 1e-300
            for tie in range(starts[i], starts[i + 1]):
                line, known = state[source[tie], first:], seen[source[tie] % len(miss), first:]
                for t in range(count):
                    pull[t] = (line[t] - sign[tie] * mine[t]) * scale[t]
                _project(basis, rank, pull, count)
                for period in range(len(marks) - 1):
                    low, high = max(marks[period] - first, 0), min(marks[period + 1] - first, count)
                    if low >= high:
                        continue
                    part, mask, errors = pull[low:], known[low:], left[low:]
                    score = information = variance = 0.0
                    for t in range(high - low):
                        value = part[t] * mask[t]
                        score += value * errors[t]
                        information += value * value
                        variance += (value * errors[t]) ** 2
                    information, variance = information / noise, variance / noise / noise
                    variance *= used / (used - rank)
                    variance += trust[stretch] * (information - variance)
                    sums[period, 0, tie] += score / noise
                    sums[period, 1, tie] += information
                    sums[period, 2, tie] += variance * repeats
                    # Noisy answers, which undo the last move, make alike people seem tied.
                    sums[period, 3, tie] += information * max(-memory[stretch], 0.0)
