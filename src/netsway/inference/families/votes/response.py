"""How far past contacts moved people, as a multiple of the u that was recorded for them."""

from numbers import Real
from typing import Any

import numpy as np

from netsway.data.observations import Observations
from netsway.model.network import Network

_Z = 1.645  # Half the width of a 90% interval, in standard errors.
# People differ in how far they move, and a wrong tie can hide in one person's step. So a few
# contacts never settle the response, however well they fit.
_PERSONAL = 0.2


def contact_response(
    net: Network, data: Observations, rule: Any, goal: Any
) -> tuple[float, float, float] | None:
    """Return the estimate and its interval, or None if no later sample shows the effect."""
    followed = np.isin(data.campaigns.row, data.steps()) & data.campaigns.spend.any(axis=1)
    if not followed.any():
        return None
    if net.dynamics in ("consensus", "degroot"):
        share, error = rule.response.share, rule.response.error
    else:
        share, error = _from_votes(net, data, np.flatnonzero(followed), goal)
    error = np.hypot(error, _PERSONAL / np.sqrt(np.count_nonzero(data.campaigns.spend[followed])))
    if not error < 10:
        return None
    return float(share), float(share - _Z * error), float(share + _Z * error)


def _from_votes(net: Network, data: Observations, campaigns: Any, goal: Any) -> tuple[float, float]:
    """Regress the next votes' surprise on what a full response would have done to them."""
    from netsway.model.flow import Flow

    rows, spend, step = (
        data.campaigns.row[campaigns],
        data.campaigns.spend[campaigns],
        Flow(net).step,
    )
    before = np.nan_to_num(data.values[rows].astype(float), nan=0.5)
    expected, fits = step(before), []
    miss = np.nan_to_num(data.values[rows + 1] - expected)
    for target in [goal] if isinstance(goal, Real) else [0.0, 1.0]:
        effect = step(before + spend * (target - before)) - expected
        effect[np.isnan(data.values[rows + 1].astype(float))] = 0
        size = np.vdot(effect, effect) + 1e-12
        share = np.vdot(effect, miss) / size
        chance = np.clip(expected + effect, 0.02, 0.98)
        variance = np.maximum(chance * (1 - chance), (miss - share * effect) ** 2)
        error = np.sqrt(np.vdot(effect**2, variance) + 1e-12) / size
        fits.append((share, error))
    return max(fits, key=lambda fit: fit[0] / fit[1])
