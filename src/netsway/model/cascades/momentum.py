"""Cascades that speed up with their own share of adopters, so that seeds hasten everybody.

A fitted `momentum` does not say what rises: every rate, or the baseline alone (Bass, 1969).
Either way delays depend on each other, so these are no shortest paths, and go step by step.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.cascades.spread import NO_CONTACTS, Spread, rates
from netsway.model.cascades.tools import uniform
from netsway.model.cascades.walks import Contacts


class RisingSpeed(Spread):
    """Every rate rises, from the present speed, along the fitted slope."""

    def factors(self, share: Vector) -> tuple[Vector | float, Vector | float]:
        """Return the factors on the ties and on the baselines, once this share has adopted."""
        now = self.adopted.mean()
        rise = self.contagion.momentum * (share - now) / self.contagion.speed(now)
        speed = self.speed * np.maximum(1 + rise, 0)
        return speed, speed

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
            rate = (on_ties * (self._heard @ passing) + on_base * base) * ~adopted
            if not rate.any() and (np.isinf(when) | (when + rule.latency <= step)).all():
                break
            left -= rate
            when[(left < 0) & ~adopted] = step + 1
        run, agent = np.nonzero(when.T <= limit)
        times = np.maximum(when[agent, run], 0).astype(np.int64)
        return run.searchsorted(np.arange(len(keys) + 1)), agent, times


class RisingBaseline(RisingSpeed):
    """Ties keep their usual rates, and the baselines carry the whole rise."""

    def factors(self, share: Vector) -> tuple[Vector | float, Vector | float]:
        level = self.speed / float(self.contagion.speed(self.adopted.mean()))
        rise = self._slope * (share - self.contagion.usual_share)
        return level, level * np.maximum(1 + rise, 0)

    @cached_property
    def _slope(self) -> float:
        """The momentum, times all rates over the baselines at the usual share.

        All adopters count as passing it on, which errs toward a steep slope. At its steepest,
        the baseline is 0 where nobody has adopted.
        """
        rule, alone = self.contagion, rates(self.net.base).sum()
        heard = rule.usual_share * self._heard.sum()
        slope = rule.momentum * (1 + heard / alone) if alone else 0.0
        return float(slope / max(slope * rule.usual_share, 1))
