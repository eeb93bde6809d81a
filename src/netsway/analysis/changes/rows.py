"""Check the rows that a monitor is given, and put them in the order of its agents."""

from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix
from netsway.data.names import locate
from netsway.data.observations import Observations
from netsway.errors import NetswayError


def aligned(rows: Any, name: str, agents: pd.Index | None) -> tuple[Matrix, pd.Index]:
    """Return the rows as floats in the order of the agents, and the agents."""
    rows = pd.Series(rows) if isinstance(rows, dict) else rows
    labelled = isinstance(rows, pd.Series | pd.DataFrame)
    try:
        values = rows.to_numpy(float, na_value=np.nan) if labelled else np.asarray(rows, float)
    except (TypeError, ValueError):
        raise NetswayError(f"{name} must hold numbers, with NaN for a missing one.") from None
    values = values[None] if values.ndim == 1 else values
    if values.ndim != 2 or np.isinf(values).any():
        raise NetswayError(f"{name} must be a row of finite numbers, or a table (time, agents).")
    names = rows.axes[-1] if labelled else None
    if names is not None and not names.is_unique:
        raise NetswayError(f"{name} names {names[names.duplicated()][0]} twice. Keep one.")
    if agents is None:
        if values.shape[1] < 2:
            raise NetswayError("The first row must hold every agent, and two or more.")
        return values, pd.RangeIndex(values.shape[1]) if names is None else names
    if names is not None and not names.equals(agents):
        placed = np.full((len(values), len(agents)), np.nan)
        placed[:, locate(agents, names, name)] = values
        return placed, agents
    if values.shape[1] != len(agents):
        raise NetswayError(
            f"{name} has {values.shape[1]} values a row, for {len(agents)} agents. Give one "
            "for each, with NaN where it is missing."
        )
    return values, agents


def times_of(rows: Any, first: int, count: int) -> Any:
    """Return the rows' own times, or else their numbers from `first` on."""
    if isinstance(rows, pd.DataFrame) and not isinstance(rows.index, pd.RangeIndex):
        return rows.index
    if isinstance(rows, pd.Series) and rows.name not in (None, "opinion"):
        return [rows.name]
    return range(first, first + count)


def lists_adoptions(rows: Any) -> bool:
    if isinstance(rows, pd.DataFrame):
        return {"agent", "adopted"} <= set(rows)
    return isinstance(rows, Observations) and rows.events is not None


def require_numbers(worded: bool) -> None:
    if worded:
        raise NetswayError("A monitor takes no words. Call changes on the table so far.")


def require_votes(values: Matrix) -> None:
    other = values != values * values  # Only 0 and 1 are their own squares.
    if other.any() and len(wrong := values[other & ~np.isnan(values)]):
        raise NetswayError(
            f"An opinion is {wrong[0]:g}, but this monitor watches yes/no ones. Give 0, 1 or NaN."
        )
