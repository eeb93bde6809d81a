"""Rosters of ties: read one, and narrow it to the part of a table that is being fitted."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.names import listing, positions
from netsway.data.options import Source, several
from netsway.data.sheet import match_key
from netsway.data.ties import read_ties
from netsway.errors import Message, of_kind

_LOST = "netsway_notes"


def roster_table(roster: Source) -> pd.DataFrame:
    """Return a roster in any layout of a network as a table with source and target.

    It carries any note on nominations that were left out, for `roster_for` to pass on.
    """
    ties = read_ties(roster, weight=False)
    lost = of_kind(ties.notes, "nobody")
    ties.table.attrs[_LOST] = lost + getattr(roster, "attrs", {}).get(_LOST, [])
    return ties.table


def picked_rows(table: pd.DataFrame, where: Mapping[Any, Any]) -> pd.DataFrame:
    """Return the rows that `where` picks, by those of its columns that the table has."""
    columns = {folded(name): name for name in table}
    for key, wanted in where.items():
        if (name := columns.get(folded(key).removesuffix("!"))) is not None:
            asked = {match_key(value) for value in several(wanted)}
            table = table[table[name].map(match_key).isin(asked) != str(key).endswith("!")]
    return table


def roster_for(
    roster: pd.DataFrame, where: Mapping[Any, Any], agents: pd.Index, what: str
) -> tuple[pd.DataFrame, list[Message]]:
    """Return the ties that concern the rows picked by `where`, and a note on any others.

    A roster with a column of `where` is filtered by it, as the table was. A tie with an end that
    is not among `agents` belongs to another part of the table, or names someone never surveyed.
    """
    lost, roster = roster.attrs.get(_LOST, []), picked_rows(roster, where)
    ends = roster[["source", "target"]]
    names = pd.Index(pd.unique(ends.to_numpy().ravel()), tupleize_cols=False)
    absent = names[positions(agents, names) < 0].tolist()
    if not absent:
        return roster, list(lost)
    inside = roster[~ends.isin(absent).any(axis=1)]
    template = "Kept {kept:,} of the {count:,} ties in {what}. The others name "
    template += "agents outside these rows" if where else "people who were never surveyed"
    facts = {"kept": len(inside), "count": len(roster), "what": what, "agents": absent}
    return inside, [
        Message(template + ": {listed}.", "unsurveyed", listed=listing(absent, 3), **facts),
        *lost,
    ]
