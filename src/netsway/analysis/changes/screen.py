"""A quick look for change: does the slope on any of the network's own ties differ over time?

It takes one pass, and no forecast or refit. A tie that acted for long enough to be told from chance
is in the fit to the whole table, if only with part of its weight. A weak hint gets a second look.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netsway.analysis.changes import slopes, vote_slopes
from netsway.analysis.changes.tie_evidence import Judge, running, strongest_cut
from netsway.analysis.changes.tie_keys import tie_keys
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices
from netsway.data.observations import Observations
from netsway.inference.search.shortlist import distinct
from netsway.model.network import Network
from netsway.runtime.ahead import compile_later
from netsway.runtime.pool import Pool

_PERIODS = 20  # Coarse, since a closer look places the change.
_HINT = 3.0  # Nats. A closer look takes 6, and sees more than the screen does.
# A hint below the first must get the second from the forecasts' errors on the same ties. Those
# allow for rare surprises, and unchanged tables that give such a hint seldom get 2 nats there.
_STRONG, _SECONDED = 8.0, 2.0
_BLOCK = 2**19  # Opinions that are worth a thread.
_USUAL_SLOPE = 0.7  # Of a chance on a tie's weight, where the dynamics are not linear.


class Hint(NamedTuple):
    """The moment at which a change is likeliest, and the evidence for it in nats."""

    moment: int
    evidence: float

    def __bool__(self) -> bool:
        """Whether the search for change is worth its cost."""
        return self.evidence >= _HINT


def hint_of_change(line: Timeline, network: Network, workers: int | None = None) -> Hint:
    """Screen the steps of `line`. `network` is the fit to all of them."""
    watch = Watch(network, distinct(tie_keys(network)))
    if not len(watch.keys):
        return Hint(0, 0.0)
    bounds = line.periods(_PERIODS)
    # The sums become running totals in place, since they are the most that a large fit holds.
    totals, judge = np.zeros((len(bounds), 4, len(watch.keys))), Judge(watch)
    _write_sums(line, watch, bounds, workers, totals[1:])
    running(totals[:, :3])  # The screen leaves the last sum at 0.

    def weighed() -> Hint:
        weigh = partial(strongest_cut, totals, bounds, judge, low=0, high=len(bounds) - 1)
        cut, evidence = weigh(1.0)
        # Overdispersion only takes evidence away, so it matters only where there is some.
        if evidence >= _SECONDED and (excess := judge.overdispersion(np.diff(totals, axis=0))) > 1:
            cut, evidence = weigh(excess)
        return Hint(int(bounds[cut]), evidence)

    if _HINT <= (hint := weighed()).evidence < _STRONG:
        totals[1:] = line.sums(watch, bounds)
        running(totals)
        return hint if (second := weighed()).evidence >= _SECONDED else second
    return hint


def _write_sums(
    line: Timeline, watch: Watch, bounds: Indices, workers: int | None, sums: Array
) -> None:
    """Write a rough `Watch.sums` for each period."""
    network, data, steps = watch.network, line.data, line.steps
    gain = np.full(len(network.agents), 1.0 if network.dynamics.linear else _USUAL_SLOPE)
    if network.dynamics.continuous:
        rate = network.attention + network.anchor + network.openness + 1e-12
        gain = -np.expm1(-rate * network.period) / rate
    marks = line.firsts[bounds]
    ties, lags = (watch.starts, watch.source, watch.weight, gain), int(watch.delay.max())
    parts, pool = 1 + data.values.size // _BLOCK, Pool(None, workers)
    if _packs(data) and not lags and len(steps) == len(data.values) - 1:
        pairs = data.bit_pairs()

        def count(_: None, listeners: Indices) -> None:
            vote_slopes.vote_slopes(pairs.before, pairs.after, marks, listeners, *ties, sums)

        pool.map(count, np.array_split(np.arange(len(gain)), min(parts, 2 * pool.workers)))
        return
    # Opinions count from a typical one, in their own spread, lest float32 lose or overflow them.
    some = data.values[:: 1 + len(data.values) // 8]
    origin, lowest = (float(np.nan_to_num(end.reduce(some, None))) for end in (np.fmax, np.fmin))
    table = (
        data.values,
        origin,
        1 / (origin - lowest or 1.0),
        steps.rows,
        steps.age,
        line.contacted,
        lags,
        watch.delay,
    )

    def add_up(_: None, periods: tuple[int, int]) -> None:
        first, end = periods
        slopes.slopes(*table, marks[first : end + 1], *ties, sums[first:end])

    parts = min(len(sums), parts)
    pool.map(add_up, list(pairwise(len(sums) * k // parts for k in range(parts + 1))))


def _packs(data: Observations) -> bool:
    """Whether the steps are one unbroken run of votes."""
    return data.binary and data.complete and len(data.runs) == 1 and not len(data.campaigns)


def compile_screen_later(data: Observations) -> None:
    compile_later(*(vote_slopes if _packs(data) else slopes).REHEARSAL)
