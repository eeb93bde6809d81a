"""Find a column of a user's table by its name."""

from collections.abc import Hashable, Iterable, Mapping

import pandas as pd

from netsway.data.cells.column import folded
from netsway.data.headings import TIMES


def column_of(table: pd.DataFrame, names: Iterable[Hashable]) -> pd.Series | None:
    """Return the first of these columns that the table has, in any case."""
    columns = {folded(name): name for name in table}
    return next((table[columns[folded(n)]] for n in names if folded(n) in columns), None)


def time_column(table: pd.DataFrame) -> pd.Series | None:
    return column_of(table, (name for names in TIMES for name in names))


def has_columns(table: pd.DataFrame, where: Mapping[str, object]) -> bool:
    """Whether the table has every column that `where` names. A last ! negates a condition."""
    return all(column_of(table, [key.removesuffix("!")]) is not None for key in where)


def names_within(group: pd.Series, ids: pd.Series) -> pd.Series:
    """Return group/id, for ids that start again in each group."""
    return group.astype(str) + "/" + ids.astype(str)
