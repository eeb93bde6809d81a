"""List every allowed plan of full contacts, where there are few enough to try them all."""

import math

import numpy as np

from netsway.arrays import Array
from netsway.control.allowance import DUST, Allowance

MOST_CELLS = 200  # Campaigns times units. The list is copied once for each.


def whole_plans(allowance: Allowance, most: float) -> Array | None:
    """Return the plans as shares (plans, campaigns, units), or None if they may exceed `most`."""
    campaigns, units = len(allowance.per_campaign), np.flatnonzero(allowance.per_unit >= 1 - DUST)
    if campaigns * len(units) > min(most, MOST_CELLS) or _ceiling(allowance, units) > most:
        return None
    plans = np.zeros((1, campaigns, len(allowance.price)), dtype=bool)
    spent = np.zeros(1)
    for campaign, limit in enumerate(allowance.per_campaign):
        earlier = spent
        for unit in units:
            after = spent + allowance.price[unit]
            room = after * (1 - DUST) <= np.minimum(allowance.total, earlier + limit)
            room &= plans[:, :, unit].sum(axis=1) + 1 - DUST <= allowance.per_unit[unit]
            grown = plans[room]
            grown[:, campaign, unit] = True
            plans = np.concatenate([plans, grown])
            spent = np.concatenate([spent, after[room]])
            earlier = np.concatenate([earlier, earlier[room]])
    return plans.astype(float)


def _ceiling(allowance: Allowance, units: Array) -> int:
    """Return a number that the count of plans cannot exceed, without listing them."""

    def choices(campaigns: int, money: float) -> int:
        cheapest = np.cumsum(np.repeat(np.sort(allowance.price[units]), campaigns))
        affordable = np.count_nonzero(cheapest * (1 - DUST) <= money)
        return sum(math.comb(len(cheapest), size) for size in range(affordable + 1))

    limits = allowance.per_campaign
    return min(
        choices(len(limits), allowance.total), math.prod(choices(1, limit) for limit in limits)
    )
