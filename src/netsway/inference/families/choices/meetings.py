"""Who met whom in each round, where that was recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Vector
from netsway.data.cells.column import folded
from netsway.data.cells.dates import parse_times
from netsway.data.headings import ANY_TIME
from netsway.data.names import locate, name_key
from netsway.data.observations import Observations
from netsway.errors import NetswayError
from netsway.inference.families.choices.panel import EARLIER, KEEP, MEMORY, WordPanel
from netsway.inference.search.shortlist import Roster, distinct


@dataclass(frozen=True, eq=False)
class Meetings:
    """At a column of the panel, a listener gave this share of their attention to a source."""

    column: Indices
    listener: Indices
    source: Indices
    share: Vector

    @classmethod
    def of(
        cls, panel: WordPanel, row: Indices, listener: Indices, source: Indices, weight: Vector
    ) -> "Meetings":
        """Take meetings by the table's own samples and agents."""
        place, column = np.argsort(panel.order), panel.row.searchsorted(row, "right") - 1
        cell = column * len(place) + place[listener]
        share = weight / np.bincount(cell, weight)[cell]
        return cls(column, place[listener], place[source], share)

    @classmethod
    def in_matrices(cls, panel: WordPanel, by_sample: Sequence[csr_array]) -> "Meetings":
        """Take a matrix [listener, source] for each sample."""
        each = [ties.tocoo() for ties in by_sample]
        row = np.repeat(np.arange(len(each)), [ties.nnz for ties in each])
        parts = (
            np.concatenate([getattr(t, part) for t in each]) for part in ("row", "col", "data")
        )
        return cls.of(panel, row, *parts)

    def ways(self, panel: WordPanel) -> Array:
        """Return each answer's chance, were it copied from someone just met, or met earlier.

        A round with no meeting, or with someone who is silent, leaves the word as it is.
        """
        heard = panel.held[self.source, self.column]
        column, listener, share = self.column, self.listener, self.share * (heard >= 0)
        keeps, (agents, columns) = panel.ways[:, :, KEEP], panel.said.shape
        by_lag = np.zeros((2, agents * columns))
        for lag in range(MEMORY):  # The columns that lead a run keep other runs' meetings out.
            later = np.minimum(column + lag, columns - 1)
            instead = (panel.said[listener, later] == heard) - keeps[listener, later]
            moved = np.bincount(listener * columns + later, share * instead, by_lag.shape[1])
            by_lag[min(lag, 1)] += moved * (EARLIER[lag] if lag else 1)
        ways = (by_lag.reshape(2, agents, columns) + keeps).clip(0, 1)
        return ways.transpose(1, 2, 0).astype(np.float32)

    def added_to(self, panel: WordPanel) -> WordPanel:
        return replace(panel, ways=np.concatenate([panel.ways, self.ways(panel)], axis=2))

    def attention(self, panel: WordPanel) -> tuple[Indices, Vector]:
        """Return the ties' keys, and the mean share of their listener's attention."""
        keys = self.listener * len(panel.said) + self.source
        listed, counted = distinct(keys), panel.counted[self.listener, self.column]
        sums = np.bincount(listed.searchsorted(keys), self.share * counted, len(listed))
        return listed, sums / np.maximum(panel.counted.sum(axis=1), 1)[listed // len(panel.said)]


def recorded_meetings(
    table: object, data: Observations, panel: WordPanel, roster: Roster
) -> Meetings | None:
    """Return the meetings in a table of ties that has times. `roster` is in the table's order.

    A meeting shows the word of the last sample up to its time.
    """
    columns = (
        {folded(name): table[name] for name in table} if isinstance(table, pd.DataFrame) else {}
    )
    if not (timed := [name for name in columns if name in ANY_TIME]):
        return None
    codes, stamps = pd.factorize(columns[timed[0]], use_na_sentinel=False)
    times = data.clock.times(parse_times(stamps))[codes] + 1e-6 * data.period
    ends = np.array([locate(data.agents, columns[end], "the ties") for end in ("target", "source")])
    runs, found = columns["run"].map(name_key).to_numpy() if "run" in columns else None, []
    for run, label in enumerate(data.runs):
        own = data.times[data.starts[run] : data.starts[run + 1]]
        inside = (times >= own[0]) & (times < own[-1])
        inside &= True if runs is None or len(data.runs) == 1 else runs == name_key(label)
        row = data.starts[run] + own.searchsorted(times[inside]) - 1
        found.append(np.vstack([row, ends[:, inside]]))
    met = np.hstack(found)
    met = np.unique(np.hstack([met, met[[0, 2, 1]]]) if roster.undirected else met, axis=1)
    row, listener, source = met[:, roster.allows(met[1] * len(data.agents) + met[2])]
    if not len(row):
        raise NetswayError(
            "No tie's {column} lies between the first answer and the last. Give the meetings' "
            "times as the answers have theirs, or remove that column.",
            "unknown-wave",
            column=timed[0],
        )
    return Meetings.of(panel, row, listener, source, np.ones(len(row)))
