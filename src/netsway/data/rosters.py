"""Rosters of ties: read one, and narrow it to the part of a table that is being fitted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.names import listing, name_key
from netsway.data.options import Source, several
from netsway.data.sheet import match_key
from netsway.data.ties import read_ties


def roster_table(roster: Source) -> pd.DataFrame:
    """Return a roster in any layout of a network as a table with source and target."""
    return read_ties(roster, weight=False).table


def roster_for(
    roster: pd.DataFrame, where: Mapping[Any, Any], agents: pd.Index, what: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return the ties that concern the rows picked by `where`, and a note on any others.

    A roster with a column of `where` is filtered by it, as the table was. A tie with an end that
    is not among `agents` then belongs to another part of the table.
    """
    columns = {folded(name): name for name in roster}
    for key, wanted in where.items():
        if (name := columns.get(folded(key).removesuffix("!"))) is not None:
            asked = {match_key(value) for value in several(wanted)}
            roster = roster[roster[name].map(match_key).isin(asked) != str(key).endswith("!")]
    ends = roster[[columns[end] for end in ("source", "target") if end in columns]]
    present = set(map(name_key, agents))
    absent = [name for name in pd.unique(ends.to_numpy().ravel()) if name_key(name) not in present]
    if not absent:
        return roster, []
    inside = roster[~ends.isin(absent).any(axis=1)]
    return inside, [
        f"Kept {len(inside):,} of the {len(roster):,} ties in {what}. "
        f"The others name agents outside these rows: {listing(absent, 3)}."
    ]
