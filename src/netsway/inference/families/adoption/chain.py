"""A Gibbs sampler over single ties, baselines and the speeds of runs, on the exact likelihood.

Adoptions are rare, so a listener's likelihood is far from the normal one that the search over sets
needs. The prior over which ties exist is the same as there.
"""

import math
from collections.abc import Iterator

import numpy as np

from netsway.arrays import Indices, Vector
from netsway.inference.families.adoption.baseline import Baseline, drawn_factors
from netsway.inference.families.adoption.blocks import blocks_of, sweep_blocks
from netsway.inference.families.adoption.memories import FOR_EVER, MEMORIES, after, cost, usual_age
from netsway.inference.families.adoption.record import Record
from netsway.inference.families.adoption.ties import (
    ABSENT,
    LOG,
    OVER_ODDS,
    PRESENT,
    SQUARE,
    SUMS,
    TieWeighing,
    earlier_sources,
    exposures,
    pressure,
)
from netsway.inference.options import FitOptions
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import Shortlist
from netsway.model.parameters import Contagion
from netsway.runtime.pool import Pool, announce

_FIRST = 4  # The chain starts between the extremes.
# Rounds before and after the priors are fixed. Ties show within 20, but baselines then still hold
# some of what ties explain, and take about 50 to let go of it.
FULL, BRIEF, NO_TIES = (56, 32), (20, 4), (4, 32)
_SWEEPS = 2  # In a round.
_SLOW_EVERY = 4  # Rounds. Speeds and memory move slowly, and are the dearest parts to redraw.
# What a round keeps of the sums from earlier ones, which rest on older priors: while the chain
# settles, and once more when the priors are fixed.
_KEPT_SETTLING, _KEPT_AFTER = 0.6, 0.1
_HOPELESS, _RARELY = 0.005, 8  # A less likely tie is visited once in so many sweeps.
_GRID, _STRONGEST = 24, 3.0  # Rates that a tie may have. The last is a chance of 95%.
# A typical tie is at least this share of the usual rate of adopting. Many fainter ties could not be
# told from a common trend, and would each be called likely.
_FAINTEST = 0.25
_SPREADS = (0.35, 1.2)  # Of the log rates: no narrower than the grid, and no wider than its range.
# A tie is untested if its source never came first. The prior may fill a few such gaps, from how
# often tested ties are returned. Where people keep one order, nothing shows that, and it would
# mirror every tie. So untested ties are dropped if they make over this share of the likely ones.
_UNTESTED = 0.25


class HazardChain:
    def __init__(self, record: Record, listed: Shortlist, rng: np.random.Generator) -> None:
        self.record, self.listed, self._rng = record, listed, rng
        self._ties = earlier_sources(record.lists, listed.source, listed.starts)
        self.baseline, self.rate = Baseline(record), np.zeros(len(listed))
        self.speed, self.variation = np.ones(len(record.lists.length)), 0.0
        self.memory, self.memories = MEMORIES[_FIRST], list(MEMORIES)
        self.scores = np.zeros(len(MEMORIES))  # Of `memories`, which were the last to be weighed.
        self.sums = np.zeros((len(listed), len(SUMS)))
        longest = record.lists.length.max() - record.lists.step.min(initial=0)
        self._ages = np.arange(longest + 1.0)
        usual = min(self.baseline.usual, _STRONGEST / 10)
        self._grid = np.geomspace(_FAINTEST * usual / 4, _STRONGEST, _GRID)
        self.spacing = math.log(self._grid[1] / self._grid[0])
        self._least = math.log(_FAINTEST * usual)
        self._log_rate = math.log(3 * usual), 1.0  # The mean and the deviation.
        self._prior = TiePrior.start(listed.roster)
        ones = np.ones(len(listed))
        _, self._odds, self.probability = self._prior.learn(listed, ones, 0 * ones, 0)
        self._sweeps = 0
        vouched = listed.roster.candidates is not None or listed.roster.undirected
        self._tested = (self._exposures(ones, FOR_EVER)[0] > 0) | vouched

    def run(self, options: FitOptions, first: int, kept: int) -> Iterator[None]:
        """Settle for the `first` rounds. Then stop after each sweep, at a posterior draw."""
        with Pool(blocks_of(self.record, self._ties), options.workers, options.client) as pool:
            yield from self._rounds(pool, first, kept)

    def _rounds(self, pool: Pool, first: int, kept: int) -> Iterator[None]:
        for _ in range(3):  # The baselines get the first try at explaining all.
            self._redraw_rest()
        for turn in range(first + kept):
            announce("Weighing ties", turn + 1, first + kept)
            settling = turn < first
            if turn <= first:
                self.sums *= _KEPT_SETTLING if settling else _KEPT_AFTER
            if turn % _SLOW_EVERY == 0:
                if 0 < turn <= first:
                    self._choose_memory()
                exposure = self._exposures(np.ones(len(self.rate)), self.memory)[0]
            for _ in range(_SWEEPS):
                self._sweep(pool, exposure, turn == 0 or turn == first)
                if not settling:
                    yield
            slow_turn = (turn + 1) % _SLOW_EVERY == 0
            self._redraw_rest(speeds=slow_turn)
            if settling or slow_turn:
                self._learn(settling)

    def _exposures(self, rate: Vector, memory: Contagion) -> tuple[Vector, Vector]:
        return exposures(self.record.lists, self._ties, rate, memory.passed(self._ages), self.speed)

    def _heard(self, memory: Contagion) -> Vector:
        return pressure(
            self._ties, self.rate, memory.strength(self._ages), len(self.record.adopter)
        )

    def chances(self) -> Vector:
        """Return the chance that the present state gives each adoption, at a speed of 1."""
        return -np.expm1(-self.baseline.at_adoptions - self._heard(self.memory))

    def _hits(self, rates: Vector) -> Indices:
        """Draw each adoption's hits: the first, and those in the rest of its step."""
        due = rates * self.speed[self.record.adoption_run]
        rest = due + np.log1p(self._rng.random(len(due)) * np.expm1(-due))
        return 1 + self._rng.poisson(np.maximum(rest, 0))

    def _sweep(self, pool: Pool, exposure: Vector, everything: bool) -> None:
        if not len(self.rate):
            return
        self._sweeps += 1
        due = (np.arange(len(self.rate)) + self._sweeps) % _RARELY == 0
        visited = np.flatnonzero(due | (self.probability > _HOPELESS) | everything)
        mean, deviation = self._log_rate
        chance = np.exp(-(((np.log(self._grid) - mean) / deviation) ** 2) / 2) + 1e-4
        strength, alone = self.memory.strength(self._ages), self.baseline.at_adoptions
        prior = TieWeighing(self._grid, chance / chance.sum(), self._odds, exposure, strength)
        hits, luck = self._hits(alone + self._heard(self.memory)), self._rng.random(len(visited))
        sweep_blocks(pool, prior, visited, luck, hits, alone, self.rate, self.sums)

    def _redraw_rest(self, speeds: bool = True) -> None:
        alone = self.baseline.at_adoptions
        hits = self._hits(total := alone + self._heard(self.memory))
        due = self.baseline.redraw(self._rng.binomial(hits, alone / total), self.speed, self._rng)
        if speeds:
            due += self._exposures(self.rate, self.memory)[1]
            counts = np.bincount(self.record.adoption_run, hits, len(due))
            self.speed, shape = drawn_factors(counts, due, self._rng)
            self.variation = shape**-0.5

    def _learn(self, settling: bool) -> None:
        """Update the ties' probabilities and, while the chain settles, the priors."""
        sums = self.sums.T
        evidence = np.clip(sums[OVER_ODDS] / (sums[ABSENT] + 1e-200), 1e-13, 1e13)
        self._prior, self._odds, self.probability = self._prior.learn(
            self.listed, evidence, self.probability, 3 * settling
        )
        likely = self.probability > 0.5
        if (likely & ~self._tested).sum() > _UNTESTED * likely.sum():
            self._odds, self.probability = (
                self._odds * self._tested,
                self.probability * self._tested,
            )
        if settling:  # One imagined tie keeps the prior where it is, if there are no real ones.
            weight, (mean, deviation) = self.probability / (sums[PRESENT] + 1e-200), self._log_rate
            count = self.probability.sum() + 1
            square = (weight @ sums[SQUARE] + mean**2 + deviation**2) / count
            mean = max((weight @ sums[LOG] + mean) / count, self._least)
            self._log_rate = mean, float(np.clip(max(square - mean**2, 0) ** 0.5, *_SPREADS))

    def _choose_memory(self) -> None:
        """Move to the likeliest memory, with all rates scaled to suit it."""
        if not self.rate.any():
            return
        pace, alone = self.speed[self.record.adoption_run], self.baseline.at_adoptions
        latencies = sorted({0, int(self.memory.latency), self._onset()})
        self.memories = memories = [memory for wait in latencies for memory in after(wait)]
        due = np.array([self._exposures(self.rate, memory)[0].sum() for memory in memories])
        scales = due[memories.index(self.memory)] / np.maximum(due, 1e-300)
        self.scores = np.empty(len(memories))
        for k, memory in enumerate(memories):
            heard, tried = self._heard(memory), scales[k] * np.array([0.6, 0.8, 1, 1.25])
            rates = pace * (alone + tried[:, None] * heard)
            fits = (np.log(-np.expm1(-rates)) + rates).sum(axis=1) - tried * due[k]
            self.scores[k], scales[k] = fits.max() - cost(memory), tried[fits.argmax()]
        best = int(self.scores.argmax())
        if memories[best] is not self.memory:
            self.memory = memories[best]
            self.rate = np.minimum(self.rate * scales[best], _STRONGEST)
            self._log_rate = self._log_rate[0] + math.log(scales[best]), self._log_rate[1]

    def _onset(self) -> int:
        """Return the age from which adopters are followed at least half as often as at any."""
        followed = np.bincount(self._ties.age, np.repeat(self.rate, np.diff(self._ties.starts)), 1)
        return int(np.argmax(followed >= followed.max() / 2))

    @property
    def usual_age(self) -> float:
        heard, ever = (
            self._exposures(self.probability, m)[1].sum() for m in (self.memory, FOR_EVER)
        )
        return usual_age(self.memory, heard, ever)

    def typical(self) -> tuple[float, Vector]:
        """Return the speed of the typical step at risk, and each agent's mean rate alone in it."""
        record, pace = self.record, self.speed[self.record.sample_run, None]
        at_risk = record.at_risk(np.ones(len(record.group)))
        alone = (at_risk * pace * self.baseline.cells).sum(axis=0) / (at_risk.sum(axis=0) + 1e-300)
        speed = float((at_risk * pace).sum() / at_risk.sum())
        return speed, self.baseline.person * alone[record.group]
