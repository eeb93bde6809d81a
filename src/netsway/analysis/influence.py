"""Who matters: the effect of a nudge to each agent on the mean opinion."""

import math
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.checks import require_network
from netsway.model.flow import Flow
from netsway.model.linalg.solve import SMALL
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL

_MOST_STRIDES = 10_000
_SETTLED = 1e-12


def influence(net: Network, horizon: Any = None, *, opinions: Any = None) -> pd.DataFrame:
    """Return each agent's share of the influence, largest first, with a 90% interval.

    An agent's influence is the effect of a nudge to it on the mean opinion, `horizon` later.
    Without a horizon it is the effect that lasts; where every nudge fades, the effect summed over
    time. The answer is always unique, however many closed groups there are. On an inferred
    network it is the mean over the draws.

    Under logistic dynamics the effect depends on the state: it is taken where the expected
    opinions come to rest, starting from `opinions` or else from about one half.
    """
    require_network(net, "influence")
    time = math.inf if horizon is None else net.span(horizon)
    start = None if opinions is None else net.complete(opinions)
    small = len(net.agents) <= SMALL
    stored = 1 if net.uncertainty is None else net.uncertainty.count
    draws = net.draws(stored if small else min(stored, 32))
    batches = [draws] if small else [[draw] for draw in draws]
    shares = np.concatenate([_shares(batch, time, start) for batch in batches])
    mean = low = high = shares.mean(axis=0)
    if len(shares) > 1:
        low, high = np.quantile(shares, INTERVAL, axis=0)
    columns = {"influence": mean, "low": np.fmin(low, mean), "high": np.fmax(high, mean)}
    table = pd.DataFrame(columns, index=net.agents.rename("agent"))
    # Single precision, so that rounding errors break no tie.
    return table.iloc[np.argsort(-mean.astype(np.float32), kind="stable")]


def _shares(draws: list[Network], time: float, start: Vector | None) -> Matrix:
    first = draws[0]
    weights = np.tile(first.sizes / first.sizes.sum(), (len(draws), 1))
    if first.dynamics == "logistic":
        return _logistic(Flow(draws), weights, time, start)
    if time == math.inf:
        return _lasting(Flow(draws), weights)
    if first.dynamics == "consensus" and any(draw.anchor.all() for draw in draws):
        # What everyone's anchors have in common scales all effects alike.
        draws = [draw.replace(anchor=draw.anchor - draw.anchor.min()) for draw in draws]
    return _later(Flow(draws), weights, time)


def _normalized(effect: Matrix, fallback: Matrix) -> Matrix:
    """Scale each row to sum to 1. A row with no effect left keeps its `fallback`."""
    total = np.abs(effect).sum(axis=1, keepdims=True)
    return np.divide(effect, total, out=fallback.copy(), where=total > 0)


def _lasting(flow: Flow, weights: Matrix) -> Matrix:
    # Any effect that lasts outweighs all those that fade.
    effect = flow.long_run.backward(weights)
    if (fades := ~effect.any(axis=1)).any():
        effect[fades] = flow.long_run.fading(weights)[fades]
    return _normalized(np.maximum(effect, 0), weights)


def _later(flow: Flow, weights: Matrix, time: float) -> Matrix:
    """Go back in strides, so that what anchors leave of a nudge is not lost in rounding."""
    strongest = flow.anchor.max()
    stride, left = 5 / strongest if strongest else time, time
    unit = 1.0
    if flow.dynamics != "consensus":
        unit, left = flow.period, flow.steps(time)
        stride = max(5 // -math.log1p(-min(strongest, 0.999)), 1) if strongest else left
    shares = weights
    for _ in range(_MOST_STRIDES):
        stride = min(stride, left)
        effect = np.maximum(flow.backward(shares, stride * unit), 0)
        before, shares = shares, _normalized(effect, shares)
        left -= stride
        # With an even stride, a cycle would pass for rest; one more period tells them apart.
        if left <= 0 or (np.abs(shares - before).sum() < _SETTLED and _at_rest(flow, shares)):
            return shares
        stride *= 2 if effect.sum(axis=1).min() > 0.05 else 1
    raise _too_far(time)


def _at_rest(flow: Flow, shares: Matrix) -> bool:
    if flow.dynamics == "consensus":
        return True
    return bool(
        np.abs(_normalized(flow.backward(shares, flow.period), shares) - shares).sum() < 1e-9
    )


def _logistic(flow: Flow, weights: Matrix, time: float, start: Vector | None) -> Matrix:
    # An even split may be a balance that cannot hold, so lean both ways and take the mean.
    starts = [0.49, 0.51] if start is None else [start]
    rest = flow.forward(np.concatenate([np.full(weights.shape, x) for x in starts]), math.inf)
    effect = np.tile(weights, (len(starts), 1))
    if time == math.inf:
        total = effect.copy()
        for _ in range(_MOST_STRIDES):
            effect = flow.step_back(rest, effect)
            total += effect
            size = np.abs(total).sum(axis=1, keepdims=True)
            effect, total = effect / size, total / size
            if np.abs(effect).sum() < _SETTLED:
                break
        effect = total
    else:
        steps, recent = flow.steps(time), [effect, effect]
        for done in range(1, steps + 1):
            effect = _normalized(flow.step_back(rest, effect), effect)
            if (
                done > 1
                and (steps - done) % 2 == 0
                and np.abs(abs(effect) - abs(recent[0])).sum() < _SETTLED
            ):
                break
            if done > _MOST_STRIDES:
                raise _too_far(time)
            recent = [recent[1], effect]
    return np.abs(effect).reshape(len(starts), *weights.shape).mean(axis=0)


def _too_far(time: float) -> NetswayError:
    return NetswayError(
        f"Next to nothing is left of any nudge after a time of {time:g}. Give a nearer horizon, "
        "or leave it out to rank by the effect summed over time."
    )
