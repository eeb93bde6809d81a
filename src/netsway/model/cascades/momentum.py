"""Cascades that speed up with their own share of adopters, so that seeds hasten everybody.

A fitted `momentum` does not say what rises. The extremes are the ties alone, and the baselines
alone (Bass, 1969). Either way delays depend on each other, so these cascades go step by step.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.cascades.spread import NO_CONTACTS, Spread, rates
from netsway.model.cascades.tools import uniform
from netsway.model.cascades.walks import Contacts


class Rising(Spread, ABC):
    @abstractmethod
    def factors(self, share: Vector) -> tuple[Vector | float, Vector | float]:
        """Return the factors on the ties and on the baselines, once this share has adopted."""

    @cached_property
    def _level(self) -> float:
        """The run's present speed, over that which its share alone would give."""
        return self.speed / float(self.contagion.speed(self.adopted.mean()))

    @cached_property
    def _totals(self) -> tuple[float, float]:
        """The sum of the rates of all ties, and that of all baselines."""
        return float(self._heard.sum()), float(rates(self.net.base).sum())

    @cached_property
    def _heard(self) -> csr_array:
        ties = self.net.ties
        return csr_array((rates(ties.data), ties.indices, ties.indptr), ties.shape)

    def events(
        self, keys: Array, limit: int, contacts: Contacts = NO_CONTACTS
    ) -> tuple[Indices, Array, Array]:
        """An agent adopts once their rates add up to an exponential draw, which the key fixes."""

        def luck(first: int, count: int) -> Matrix:
            return uniform(keys, np.arange(first, first + count)[:, None])

        size, rule, base = self.size, self.contagion, rates(self.net.base)[:, None]
        left = -np.log(luck(0, size))
        when = np.where(luck(size, size) < self.adopted[:, None], -self.age[:, None], np.inf)
        contact, run = np.nonzero(luck(2 * size, len(contacts.agent)) < contacts.chance[:, None])
        np.minimum.at(when, (contacts.agent[contact], run), contacts.time[contact])
        for step in range(limit):
            adopted = when <= step
            on_ties, on_base = self.factors(adopted.mean(axis=0))
            passing = rule.strength(np.where(adopted, step - when, -1))
            rate = self._level * (on_ties * (self._heard @ passing) + on_base * base) * ~adopted
            if not rate.any() and (np.isinf(when) | (when + rule.latency <= step)).all():
                break
            left -= rate
            when[(left < 0) & ~adopted] = step + 1
        run, agent = np.nonzero((when <= limit).T)
        times = np.maximum(when[agent, run], 0).astype(np.int64)
        return run.searchsorted(np.arange(len(keys) + 1)), agent, times


class RisingTies(Rising):
    """Baselines stay as at the start of a run, and the ties carry the whole rise.

    The baselines would have risen by momentum * share * alone. Ties give about share * heard, so
    they make that up with a further factor of momentum * alone / heard.
    """

    def factors(self, share: Vector) -> tuple[Vector | float, Vector | float]:
        rule, now, (heard, alone) = self.contagion, self.adopted.mean(), self._totals
        rise = rule.momentum * (share - now + (alone / heard if heard else 0))
        return np.maximum(rule.speed(now) + rise, 0), rule.speed(np.zeros(1))


class RisingBaseline(Rising):
    """Ties keep their usual rates, and the baselines carry the whole rise.

    Their slope is the momentum, times all rates over the baselines at the usual share. At its
    steepest, it leaves no baseline where nobody has adopted.
    """

    def factors(self, share: Vector) -> tuple[Vector | float, Vector | float]:
        rule, (heard, alone) = self.contagion, self._totals
        slope = rule.momentum * (1 + rule.usual_share * heard / alone) if alone else 0.0
        slope /= max(slope * rule.usual_share, 1)
        return 1.0, np.maximum(1 + slope * (share - rule.usual_share), 0)
