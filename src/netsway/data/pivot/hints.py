"""Notice a column that seems to separate groups, which one network should not be fitted across."""

import numpy as np

from netsway.arrays import Array
from netsway.data.headings import MOST_SEARCHED
from netsway.data.names import listing
from netsway.data.pivot.samples import Samples
from netsway.data.sheet import Sheet
from netsway.errors import Message, Option


def group_hints(
    sheet: Sheet, columns: list[int], samples: Samples, agent: Array | None
) -> list[Message]:
    """Return a note for the `columns` that sort the runs, or else the agents, into a few groups."""
    units = {} if agent is None else {"agents": agent}
    if len(samples.runs) > 2 and columns:
        units["runs"] = samples.run[samples.of_row]
    notes = []
    for kind, unit in units.items():
        counts = {k: _group_count(sheet, k, unit) for k in columns[:MOST_SEARCHED]}
        found = [k for k, count in counts.items() if count > 1 and 2 * count <= int(unit.max()) + 1]
        if found:
            described = listing(f"{sheet.name(k)} ({counts[k]} groups)" for k in found)
            options = {f"by{k}": Option("by", sheet.header[k]) for k in found[:5]}
            either = Message(" or ".join(f"{{{name}}}" for name in options), "", **options)
            notes.append(
                Message(
                    "The {units} seem to fall into groups by {described}, and are treated as one "
                    "network. To fit each group alone, use {by}, or pick one with {where}.",
                    "groups",
                    units=kind,
                    described=described,
                    by=either,
                    where=Option("where"),
                    choices=[sheet.header[k] for k in found],
                )
            )
            columns = [k for k in columns if k not in found]
    return notes


def _group_count(sheet: Sheet, column: int, unit: Array) -> int:
    """Return how many values a column has, or 0 if it varies within a unit."""
    for rows in (slice(10_000), slice(None)):  # Most columns fail on the first rows already.
        part = sheet.frame[column].iloc[rows]
        codes, cells = (part.astype(str) if part.dtype == object else part).factorize()
        own = np.empty(int(unit[rows].max()) + 1, np.int64)
        own[unit[rows]] = codes
        if (own[unit[rows]] != codes).any():
            return 0
    return len(cells)
