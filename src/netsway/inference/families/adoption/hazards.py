"""One pooled effect: the additive hazards model (Aalen, 1989; Lin and Ying, 1994).

The chance of adopting in a step is a baseline plus the effect times the share of one's sources who
have adopted. Each run, group and step has its own baseline, so only people who face the same trend
are compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.events import NEVER
from netsway.data.observations import Observations
from netsway.inference.search.shortlist import distinct, find
from netsway.model.parameters import Contagion
from netsway.runtime.jit import kernel
from netsway.runtime.memory import require_memory

_ROWS, _FEWEST = 1_000_000, 100  # Of those whom a run never came near: steps in all, people a run.
_OWN_LEVELS = 5  # Adoptions a person. From here on, each has a baseline of their own as well.
MATTERS = 0.25  # An effect matters if it is this share of the usual chance of adopting.
_FOR_EVER = Contagion()


class HazardRegression(NamedTuple):
    """A regressor that does not vary within the baselines gets 0, with an infinite variance."""

    coefficients: Vector
    covariance: Matrix

    @property
    def errors(self) -> Vector:
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True, eq=False)
class RiskSet:
    """A row for each step at which an agent was at risk, in spells of one run and agent.

    In large tables, those who neither adopt nor hear an adopter are a weighted sample.
    """

    data: Observations
    spells: Indices  # run * agents + agent, ascending.
    starts: Indices
    weight: Vector
    adopts: Vector

    @classmethod
    def of(
        cls, data: Observations, ties: csr_array, seed: int = 0, adopters_only: bool = False
    ) -> "RiskSet":
        events, size, runs = data.events, len(data.agents), len(data.runs)
        assert events is not None
        own = events.run.astype(np.int64) * size + events.agent
        near = own if adopters_only else distinct(own, _hearings(data, ties)[0])
        taken = 0 if adopters_only else min(max(_ROWS // data.starts[-1], _FEWEST), size)
        rng = np.random.default_rng(seed)
        drawn = (rng.integers(size, size=(runs, 1)) + np.arange(taken)) % size
        spells = distinct(
            near, (np.arange(runs)[:, None] * size + rng.permutation(size)[drawn]).ravel()
        )
        length = np.diff(data.starts)[spells // size] - 1
        length[at := spells.searchsorted(own)] = events.until * (
            events.counted | (not adopters_only)
        )
        starts = np.append(0, np.cumsum(length))
        require_memory(120 * starts[-1], "the pooled effect", "Use fewer runs, or longer steps.")
        weight, adopts = (
            np.where(np.isin(spells, near), 1, size / max(taken, 1)),
            np.zeros(starts[-1]),
        )
        adopts[starts[at[events.counted] + 1] - 1] = 1
        return cls(data, spells, starts, np.repeat(weight, length), adopts)

    @cached_property
    def agent(self) -> Indices:
        return np.repeat(self.spells % len(self.data.agents), np.diff(self.starts))

    @cached_property
    def sample(self) -> Indices:
        """The sample at which each row's step begins."""
        first = self.data.starts[self.spells // len(self.data.agents)]
        return np.repeat(first - self.starts[:-1], np.diff(self.starts)) + np.arange(
            self.starts[-1]
        )

    @property
    def usual(self) -> float:
        """The mean chance of adopting in a step."""
        return float(self.adopts.sum() / max(self.weight.sum(), 1))

    def exposure(self, ties: csr_array, memory: Contagion = _FOR_EVER) -> Vector:
        """Return, for each row, the weight of the sources who pass it on."""
        spell, step, weight = _hearings(self.data, ties)
        kept = (place := find(self.spells, spell)) >= 0
        strength = memory.strength(
            np.arange(np.diff(self.data.starts).max() - step.min(initial=0.0))
        )
        return _summed(self.starts, place[kept], step[kept], weight[kept], strength)

    def baselines(self, group: Indices) -> list[Indices]:
        """Return each row's level in the factors that a careful fit takes out."""
        cell = np.unique(self.sample * (group.max() + 1) + group[self.agent], return_inverse=True)[
            1
        ]
        personal = self.adopts.sum() >= _OWN_LEVELS * len(group)
        return [self.agent, cell] if personal else [cell]

    def regress(self, regressors: Sequence[Vector], factors: list[Indices]) -> HazardRegression:
        """Fit by least squares within the factors' levels, with White's robust covariance."""
        columns, weight = np.array([*regressors, self.adopts]), self.weight
        before = columns[:-1] ** 2 @ weight
        totals = [np.maximum(np.bincount(level, weight), 1e-300) for level in factors]
        for _ in range(1 if len(factors) == 1 else 6):  # Alternating projections.
            for level, total in zip(factors, totals, strict=True):
                for column in columns:
                    column -= (np.bincount(level, weight * column) / total)[level]
        varies = columns[:-1] ** 2 @ weight > 1e-9 * before
        design, count = columns[:-1][varies], len(regressors)
        inverse = np.linalg.pinv((design * weight) @ design.T, hermitian=True)
        slopes = inverse @ (design @ (weight * columns[-1]))
        # A level's mean takes this share of its rows' errors with it.
        leverage = np.minimum(weight / totals[-1][factors[-1]], 0.5)
        scores = design * weight * (columns[-1] - slopes @ design) / np.sqrt(1 - leverage)
        # Where the exposed never adopt, the errors show nothing: the usual chance gives a floor.
        robust, plain = (
            inverse @ (scores @ scores.T) @ inverse,
            inverse * self.usual * (1 - self.usual),
        )
        robust += np.diag(np.maximum(np.diag(plain - robust), 0) * (slopes <= 0))
        coefficients, covariance = np.zeros(count), np.diag(np.where(varies, 0.0, np.inf))
        coefficients[varies], covariance[np.ix_(varies, varies)] = slopes, robust
        return HazardRegression(coefficients, covariance)


def _hearings(data: Observations, ties: csr_array) -> tuple[Indices, Indices, Vector]:
    """Return, for each adoption and each of its listeners: their spell, the step and the weight."""
    events = data.events
    assert events is not None
    real = np.flatnonzero(events.step != NEVER)
    heard = csr_array(ties.T)[events.agent[real]].tocoo()
    record = real[heard.row]
    spell = events.run[record].astype(np.int64) * len(data.agents) + heard.col
    return spell, events.step[record].astype(np.int64), heard.data.astype(float)


@kernel
def _summed(
    starts: Indices, spell: Indices, step: Indices, weight: Vector, strength: Array
) -> Vector:
    total = np.zeros(starts[-1])
    for k in range(len(spell)):
        first = starts[spell[k]]
        for now in range(max(step[k], 0), starts[spell[k] + 1] - first):
            total[first + now] += weight[k] * strength[now - step[k]]
    return total
