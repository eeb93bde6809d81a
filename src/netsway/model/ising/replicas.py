"""Expectations under logistic dynamics, as means over many seeded runs."""

import math

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import NetswayError, Option
from netsway.model.ising.kernels import MOST_RUNS, coins
from netsway.model.ising.nudges import Nudges
from netsway.model.ising.runs import FAR, LEAST_RUNS, MOST_VOTES, MOST_WORK, WORK, Runs, even
from netsway.model.ising.switches import Switches, measured_switches

_STRIDE = 1 << 32  # Each stretch of time has this many steps' random numbers to itself.
_FEW_RUNS = 256  # Of a draw, however many draws there are: a standard error of 0.03.
_ROUGH_RUNS = 64  # Even beyond `MOST_WORK`, a chance keeps a standard error of 0.06.
_MANY_RUNS = 512  # A draw may have this many where work allows, however many draws there are.
_LEAST_HELD = 16  # Runs that even the limit on memory leaves.
_GROWTH = 4  # A span that is too short is tried this much longer. All before cost a third more.
_SAMPLES, _SPACING = 15, 17  # Further looks at the long run. An odd spacing meets every phase.
_PROBES = 128  # Runs that are set against their mirror images.
_REMEMBERED = 0.1  # Of the start, after half a span. A whole span then leaves about 0.01.
_CHANCE = 4.0  # Standard errors. A false alarm costs only a longer span.
_SWITCH_WORK = 1 << 26  # Weighted votes that take about as long as `MOST_WORK`.
_SWITCH_RUNS = 32  # In an ensemble. So few still show that a switch is out of reach of a horizon.
_WORST_ERROR = 0.05  # A standard error in a chance, past which a forecast is refused.


class Replicas:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._switches: dict[tuple[float, bytes], list[Switches]] = {}

    def follow(self, state: Vector, steps: Vector, spend: Matrix, goal: Vector) -> Matrix:
        """Return the expected states just after `spend[k]`, at each of `steps`."""
        gaps, size, draws = np.diff(steps, prepend=0), self._runs.size, self._runs.draws
        votes = draws * size * int(np.minimum(gaps, FAR).sum() + 1)  # In one run of each draw.
        least = min(max(LEAST_RUNS // draws, _FEW_RUNS), max(MOST_WORK // votes, _ROUGH_RUNS))
        runs = min(max(WORK // votes, least), max(MOST_RUNS // draws, _MANY_RUNS))
        runs = even(max(min(runs, MOST_VOTES // len(state)), _LEAST_HELD))
        spins, clock, seen = self._runs.drawn(state, runs), 1, np.empty((len(steps), len(state)))
        for index, gap in enumerate(gaps.tolist()):
            if gap <= FAR:
                spins, clock = self._runs.advance(spins, 1, clock, int(gap)), clock + int(gap)
                mean = spins.sum(axis=1, dtype=np.int32) / runs
            else:
                (spins, mean), clock = self._far(spins, gap, clock), clock + _STRIDE
            seen[index] = (1 + mean) / 2
            seen[index, :size] += spend[index] * (goal - seen[index, :size])
            if len(reached := np.flatnonzero(spend[index])):
                keys, moment = ~self._runs.keys[reached], _STRIDE + 2 * index
                taken = coins(keys, spend[index, reached], runs, moment) > 0
                wanted = coins(keys, goal[reached], runs, moment + 1)
                spins[reached] = np.where(taken, wanted, spins[reached])
        return seen

    def effects(self, state: Vector, weights: Vector, steps: float) -> Vector:
        return Nudges(self._runs).effects(state, weights, steps)

    def _far(self, start: Array, gap: float, clock: int) -> tuple[Array, Vector]:
        """Return the spins after a long gap, and their mean.

        A shorter span stands for the gap if the votes forget their start within it.
        """
        spins, mean = self._spanned(start, gap, clock, FAR)
        if not (slow := self._remembering(spins, FAR)).any():
            return spins, mean
        # Plain runs assume the least, so they come first while enough of them are affordable.
        span = self._forgetting(spins, gap, min(LEAST_RUNS, start.shape[1]))
        if not span and (switches := self._measured(slow, gap)):
            return self._switched(switches, start, gap, clock)
        if span := span or self._forgetting(spins, gap, _FEW_RUNS):
            return self._spanned(start, gap, clock, span)
        # A plan goes on to more draws for its interval, and those could not go as far as these.
        reach = max(self._affordable(_FEW_RUNS), FAR) if self._runs.draws == 1 else FAR
        raise NetswayError(
            "Some votes on this network hold one another in place for so long that their chances "
            "this far ahead cannot be worked out. Give a {option} of {reach:g} or less.",
            "too-far",
            option=Option("horizon"),
            reach=reach * self._runs.net.period,
        )

    def _forgetting(self, spins: Array, gap: float, fewest: int) -> int:
        """Return a span that can stand for `gap`, or 0 if `fewest` runs cannot go so far."""
        span = FAR
        while self._affordable(span := int(min(span * _GROWTH, gap))) >= fewest:
            if span == gap or not self._remembering(spins, span).any():
                return span
        return 0

    def _switched(
        self, switches: list[Switches], start: Array, gap: float, clock: int
    ) -> tuple[Array, Vector]:
        """Move the slow pieces by their chains of basins, and the others by a span of `FAR`."""
        spins, mean = self._spanned(start, gap, clock, FAR)
        # The switches were timed without acceleration, so their runs must come to rest without.
        window = switches[0].window
        early = _GROWTH * window + (0 if gap == math.inf else int(gap % 2))
        rested = self._runs.advance(start, 1, clock, early)
        for piece in switches:
            spins[piece.basins.rows], mean[piece.basins.rows] = piece.later(rested, gap - early)
        # Those are copies of a few examples, which part in a window.
        return self._runs.advance(spins, 1, clock + early, window), mean

    def _affordable(self, steps: float) -> int:
        """Return how many runs can go so many steps, which is also how far so many runs can go."""
        return int(MOST_WORK / (steps * self._runs.net.width * self._runs.draws))

    def _spanned(self, start: Array, gap: float, clock: int, span: int) -> tuple[Array, Vector]:
        """Let `span` steps stand for `gap`. The long run is a time average: votes may cycle."""
        span += 0 if gap == math.inf else int(gap - span) % 2
        runs = even(max(self._affordable(span), _FEW_RUNS)) if span > FAR + 1 else None
        spins = self._runs.advance(start[:, :runs], gap / span, clock, span)
        samples = [spins.mean(axis=1)]
        for sample in range(_SAMPLES if gap == math.inf else 0):
            spins = self._runs.advance(spins, gap, clock + span + _SPACING * sample, _SPACING)
            samples.append(spins.mean(axis=1))
        return spins[:, np.arange(start.shape[1]) % spins.shape[1]], np.mean(samples, axis=0)

    def _remembering(self, spins: Array, span: int) -> Array:
        """Mark the agents in whom these runs still differ from their mirrors, half a span on."""
        some = spins[:, : even(min(spins.shape[1] // 2, _PROBES))]
        one, other = (self._runs.advance(x, math.inf, 1, even(span // 2)) for x in (some, -some))
        gaps = (one - other) // 2
        bar = np.maximum(_CHANCE * np.sqrt(np.abs(gaps).sum(axis=1)), _REMEMBERED * some.shape[1])
        # A pattern that travels round a ring stays apart without staying in place.
        kept = np.maximum(np.abs((gaps * some).sum(axis=1)), np.abs(gaps.sum(axis=1)))
        return (kept >= bar)[: self._runs.size]

    def _measured(self, slow: Array, gap: float) -> list[Switches]:
        """Return the switches of the slow agents' pieces, if they can be timed well enough."""
        pieces = self._runs.pieces
        slow = np.isin(pieces, pieces[slow])
        if (key := (gap, slow.tobytes())) not in self._switches:
            switches = measured_switches(self._runs, slow, gap, _SWITCH_WORK, _SWITCH_RUNS)
            sure = all(piece.error(gap) < _WORST_ERROR for piece in switches)
            self._switches[key] = switches if sure else []
        return self._switches[key]
