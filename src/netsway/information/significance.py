"""Test whether information exceeds what unrelated series with the same memory would show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.observations import AnyOpinions
from netsway.errors import NetswayError
from netsway.information.delayed import by_pair, delayed_measure
from netsway.information.multi import multi_measure
from netsway.information.samples import chosen, pair_rows
from netsway.information.shuffles import reversals
from netsway.information.shuffles import shuffles as draw_orders
from netsway.model.checks import whole_number
from netsway.runtime.pool import announce

_ROUNDING = 1e-12  # A shuffle that ties with the data, up to rounding, counts against them.


@dataclass(frozen=True, eq=False)
class Significance:
    """Each is labelled like the measure. `p_overall` allows for testing them all at once."""

    information: pd.DataFrame | pd.Series
    p_value: pd.DataFrame | pd.Series
    p_overall: pd.DataFrame | pd.Series

    def __repr__(self) -> str:
        overall = self.p_overall.to_numpy()
        return (
            f"Significance({(overall <= 0.05).sum():,} of {np.isfinite(overall).sum():,} "
            "pass at 5%, allowing for their number)"
        )


def information_test(
    data: AnyOpinions,
    delay: int = 1,
    *,
    measure: str = "delayed",
    at: int | None = None,
    states: str = "auto",
    bins: int | None = None,
    shuffles: int = 199,
    seed: int = 0,
    workers: int | None = None,
) -> Significance:
    """Test the "delayed" or the "multi" information against shuffles that keep autocorrelation.

    A small p says that two series are related, which an indirect path or a common cause can also
    bring about. The smallest p is 1 / (shuffles + 1). `p_overall` leaves out self-pairs.
    """
    if measure not in ("delayed", "multi"):
        raise NetswayError(f"measure is {measure!r}. Use delayed or multi.")
    shuffles = whole_number(shuffles, "shuffles", 1)
    data, delay = chosen(data, delay, at, summed=measure != "delayed")
    if measure == "delayed":
        estimate = delayed_measure(data, delay, states, bins, workers)
    else:
        estimate = multi_measure(data, delay, states, bins, repeated=True)
    found = estimate(None)
    tested = ~np.isnan(found)
    if found.ndim == 2:
        np.fill_diagonal(tested, False)

    def largest(chance: Array) -> float:
        return float(np.fmax.reduce(chance[tested], initial=0)) + _ROUNDING

    rows = pair_rows(data, delay, states, bins)
    matched, matched_anywhere = np.ones((2, *found.shape))
    for done, order in enumerate(draw_orders(rows, data.starts, shuffles, seed), 1):
        chance = estimate(order)
        # A shuffle that leaves no common samples counts against.
        matched += ~(chance + _ROUNDING < found)
        matched_anywhere += largest(chance) >= found
        announce("Shuffling", done, shuffles)
    overall = np.maximum(matched, matched_anywhere) / (shuffles + 1)
    if peaks := sorted(largest(estimate(order)) for order in reversals(rows, data.starts)):
        overall = np.maximum(overall, 1 - np.searchsorted(peaks, found) / len(peaks))
    results = (
        found,
        np.where(np.isnan(found), np.nan, matched / (shuffles + 1)),
        np.where(tested, overall, np.nan),
    )
    if measure == "delayed":
        return Significance(*(by_pair(values, data.agents) for values in results))
    return Significance(*(pd.Series(values, data.agents.rename("agent")) for values in results))
