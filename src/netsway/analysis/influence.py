"""Who matters: the effect of a nudge to each agent on the mean opinion."""

import math
import warnings

import numpy as np
import pandas as pd

from netsway.model.checks import require_network
from netsway.model.flow import Flow
from netsway.model.holding import as_private_views
from netsway.model.linalg.solve import SMALL
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL

_DRAWS_WHEN_LARGE = 32  # Past `SMALL` agents, each draw takes a solve of its own.
_NO_FINDING = {
    "absent": "The data show no influence, so all shares are equal. See net.verdict.",
    "unclear": "The data cannot show influence, so this ranking is a guess. See net.verdict.",
}


def ranking_horizon(net: Network, horizon: object) -> float:
    """Return the time at which a ranking is taken: by default the long run, unless it is bare."""
    return (net.default_horizon or math.inf) if horizon is None else net.span(horizon)


def influence(net: Network, horizon: object = None, *, opinions: object = None) -> pd.DataFrame:
    """Return each agent's share of the influence, largest first, with a 90% interval.

    An agent's influence is the effect of a nudge to it on the mean opinion, `horizon` later.
    Without a horizon it is the effect that lasts; where every nudge fades, the effect summed over
    time. The answer is always unique, however many closed groups there are. On an inferred
    network it is the mean over the draws.

    If `net.finding` is "unclear", every interval also spans an equal share, so that nobody stands
    out. If it is "absent", the shares are equal. Either gives a warning.

    A bare list of ties is judged at its `default_horizon`; give `inf` for its long run. With
    negative ties a share may be negative, and their sizes sum to 1. Those who are `left_out`
    have none. Under logistic dynamics the effect depends on the state: it is taken once the votes
    have come to rest, starting from `opinions` or else from fair coins. Under adoption it is
    the adopters that one seed adds to those in `opinions`, by default at the `default_horizon`.
    """
    require_network(net, "influence")
    if warning := _NO_FINDING.get(net.finding or ""):
        warnings.warn(warning, stacklevel=2)
    return influence_table(net, horizon, opinions)


def influence_table(net: Network, horizon: object = None, opinions: object = None) -> pd.DataFrame:
    """Return `influence` without its warning, for callers that give the verdict themselves."""
    time, size = ranking_horizon(net, horizon), len(net.agents)
    opinions = 0.0 if opinions is None and net.dynamics.irreversible else opinions
    start = None if opinions is None else net.state(opinions)
    weights = net.sizes * net.reachable if net.reachable.any() else net.sizes
    weights = weights / weights.sum()
    if (held := weights == 0).any():
        standing = np.full(size, 0.5) if start is None else start[:size]
        net = as_private_views(net, held, standing)
        start = None if start is None else net.lift(standing)
    stored = 1 if net.uncertainty is None else net.uncertainty.count
    draws = net.draws(stored if size <= SMALL else min(stored, _DRAWS_WHEN_LARGE))
    batches = [draws] if size <= SMALL or not net.dynamics.linear else [[draw] for draw in draws]
    effects = np.concatenate(
        [
            Flow(batch).motion.effects(np.tile(weights, (len(batch), 1)), time, start)
            for batch in batches
        ]
    )
    total = np.abs(effects).sum(axis=1, keepdims=True)
    shares = np.divide(effects, total, out=np.tile(weights, (len(total), 1)), where=total > 0)
    shares /= np.abs(shares.mean(axis=0)).sum() or 1  # Draws may differ in sign.
    mean = low = high = shares.mean(axis=0)
    if len(shares) > 1:
        low, high = np.quantile(shares, INTERVAL, axis=0)
    low, high = np.fmin(low, mean), np.fmax(high, mean)
    if net.influence_found is False:
        low, high = np.fmin(low, weights), np.fmax(high, weights)
        mean = weights if net.finding == "absent" else mean
    # Single precision, so that rounding errors break no tie.
    order = np.argsort(-mean.astype(np.float32), kind="stable")
    columns = {"influence": mean, "low": low, "high": high}
    return pd.DataFrame(columns, index=net.agents.rename("agent")).iloc[order]
