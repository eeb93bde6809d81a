"""What may be spent, and the best way to spend it when gains simply add up.

The search works on shares z in [0, 1] of a full contact, as arrays (plans, campaigns, units).
A unit is an agent, or a group whose members are all contacted alike.
"""

from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import exact_kernel

DUST = 1e-9  # A smaller share of a contact is rounding error.


@dataclass(frozen=True)
class Allowance:
    price: Vector
    """What a full contact with each unit takes from `total` and from `per_campaign`."""
    total: float
    per_campaign: Vector
    per_unit: Vector
    """Full contacts allowed with each unit, over all campaigns."""
    whole: bool = False
    required: Matrix | float = 0.0
    """The shares that every plan holds. They are within the limits."""

    def spent(self, shares: Array) -> Array:
        return (shares @ self.price).sum(axis=-1)

    def value(self, gains: Array) -> Array:
        """Return gain for money. What is free and of any use comes first."""
        return gains / np.maximum(self.price, 1e-100)

    def fill(self, shares: Array, priority: Array) -> Array:
        """Return `shares` topped up as far as allowed, in falling order of positive priority.

        By gain for money, this is the greedy rule for the fractional knapsack (Dantzig 1957).
        """
        filled = np.maximum(shares, self.required, order="C")
        flat = priority.reshape(len(priority), -1)
        cells = flat.shape[1]
        # Sorting millions of cells costs more than a pass through the network: sort the top only.
        count = int(min(cells, 1000 + 2 * self.total / max(self.price.mean(), 1e-100)))
        while True:
            if 2 * count > cells:
                count, order = cells, np.argsort(-flat, axis=1)
            else:
                top = np.argpartition(flat, -count, axis=1)[:, -count:]
                ranks = np.argsort(-np.take_along_axis(flat, top, axis=1), axis=1)
                order = np.take_along_axis(top, ranks, axis=1)
            limits = self.price, self.total, self.per_campaign, self.per_unit
            if _fill(filled, order, flat, *limits) or count == cells:
                return filled
            count *= 8

    def requiring(self, units: Array) -> "Allowance":
        """Return the allowance whose first campaign contacts `units`, as far as it can afford."""
        wanted = np.zeros((1, len(self.per_campaign), len(self.price)))
        wanted[0, 0] = units
        return replace(self, required=self.fill(np.zeros_like(wanted), wanted)[0])

    def best(self, gains: Matrix) -> tuple[Matrix, float]:
        """Return the shares that gain most, and a ceiling on what any allowed shares can gain."""
        shares = self.fill(np.zeros((1, *gains.shape)), self.value(gains)[None])[0]
        if not self.crossed:
            return shares, float(np.vdot(shares, gains))
        # Greedy choice is exact for nested limits only, so drop each of the two kinds in turn.
        no_unit = replace(self, per_unit=np.where(self.per_unit > 0, np.inf, 0))
        no_campaign = replace(self, per_campaign=np.full_like(self.per_campaign, np.inf))
        return shares, min(no_unit.best(gains)[1], no_campaign.best(gains)[1])

    @property
    def crossed(self) -> bool:
        """Whether both the campaigns and the units have limits that can bind."""
        return bool(
            np.any(self.per_campaign < self.total)
            and np.any((self.per_unit > 0) & (self.per_unit < len(self.per_campaign)))
        )

    def portion(self, change: Matrix, priority: Matrix, money: float, split: bool) -> Matrix:
        """Return the first part of `change` that is worth `money`, in falling order of priority."""
        cells = np.nonzero(change > DUST)
        order = np.argsort(-priority[cells])
        campaign, unit = cells[0][order], cells[1][order]
        sizes = change[campaign, unit]
        part = np.zeros_like(change)
        part[campaign, unit] = sizes * first_part(sizes * self.price[unit], money, split)
        return part


def first_part(sizes: Vector, amount: float, split: bool) -> Vector:
    """Return the share of each size that falls within the first `amount` of their running sum."""
    left = amount - (np.cumsum(sizes) - sizes)
    if split:
        return np.clip(left / np.maximum(sizes, 1e-100), 0, 1)
    return (left > DUST * amount).astype(float)


@exact_kernel
def _fill(
    shares: Array,
    order: Indices,
    priority: Matrix,
    price: Vector,
    total: float,
    per_campaign: Vector,
    per_unit: Vector,
) -> bool:
    """Top up `shares` in place. Return whether cells beyond `order` could add nothing."""
    plans, campaigns, units = shares.shape
    finished = True
    in_campaign = np.empty(campaigns)
    for plan in range(plans):
        left = total
        for campaign in range(campaigns):
            used = 0.0
            for unit in range(units):
                used += shares[plan, campaign, unit] * price[unit]
            in_campaign[campaign] = per_campaign[campaign] - used
            left -= used
        for cell in order[plan]:
            campaign, unit = cell // units, cell % units
            if priority[plan, cell] <= 0:
                break
            room = per_unit[unit]
            for other in range(campaigns):
                room -= shares[plan, other, unit]
            if price[unit] > 0:
                room = min(room, min(left, in_campaign[campaign]) / price[unit])
            full = 1 - shares[plan, campaign, unit]
            added = full if room > full - DUST else room
            if added > DUST:
                shares[plan, campaign, unit] += added
                left -= added * price[unit]
                in_campaign[campaign] -= added * price[unit]
        else:
            finished = finished and total > 0 and left <= DUST * total and price[unit] > 0
    return finished
