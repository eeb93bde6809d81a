"""Past campaigns, placed among the samples."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.errors import NetswayError


@dataclass(frozen=True, eq=False)
class Campaigns:
    """Campaign k spent `spend[k]` (u by agent), `delay[k]` after the sample at `row[k]`."""

    row: Indices
    delay: Vector
    spend: Matrix

    def __len__(self) -> int:
        return len(self.row)

    def steps_within(self, count: int) -> Indices:
        """Return the steps that hold a campaign, among the first `count`."""
        return self.row[self.row < count]

    @classmethod
    def none(cls, agents: int) -> "Campaigns":
        """Return an empty record."""
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros((0, agents)))


def place_campaigns(
    times: Vector, starts: Indices, run: Indices, when: Vector, spend: Matrix
) -> tuple[Campaigns, tuple[str, ...]]:
    """Place each row of `spend` after the last sample of its `run` at or before `when`.

    Also return a note if some came before any sample.
    """
    spend = np.where(np.isnan(spend), 0.0, spend)
    if (wrong := (spend < 0) | (spend > 1)).any():
        raise NetswayError(
            f"A spend of {spend[wrong][0]:g} is outside 0 to 1. Spend is the share of the way to "
            "the goal that a contact moves a person: divide money by the price of a whole move."
        )
    used = np.flatnonzero(spend.any(axis=1))
    used = used[np.lexsort((when[used], run[used]))]
    run, when = run[used], when[used]
    slack = 1e-13 * np.abs(times).max()  # 0.3 is the time of the sample at 3 * 0.1
    row = np.zeros(len(used), np.int64)
    for k, r in enumerate(run):
        row[k] = (
            starts[r] + times[starts[r] : starts[r + 1]].searchsorted(when[k] + slack, "right") - 1
        )
    seen = row >= starts[run]
    delay = when[seen] - times[row[seen]]
    campaigns = Campaigns(row[seen], np.where(delay > slack, delay, 0.0), spend[used[seen]])
    note = (
        f"Left out campaigns before the first opinions, which show their effect: {(~seen).sum()}."
    )
    return campaigns, () if seen.all() else (note,)
