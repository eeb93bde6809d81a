"""Checks on the values that describe a network or its state."""

from numbers import Real

import numpy as np
import pandas as pd

from netsway.arrays import Vector
from netsway.data.names import by_agent, listing, printable
from netsway.errors import NetswayError


def require_network(net: object, verb: str) -> None:
    if not hasattr(net, "ties"):
        raise NetswayError(
            f"{verb} takes a Network, not a {type(net).__name__}. "
            "Get one from infer, load or Network.from_edges."
        )


def require_distinct(agents: pd.Index) -> None:
    if agents.has_duplicates:
        raise NetswayError(
            f"Listed twice among the agents: {listing(agents[agents.duplicated()].unique())}. "
            "Give each name once."
        )


def check_shares(agents: pd.Index, totals: Vector, dynamics: str) -> None:
    """Refuse weights by which someone gives away more than a whole opinion."""
    if totals.max() > 1 + 1e-9:
        raise NetswayError(
            f"The weights that {printable(agents[totals.argmax()])} listens with sum to "
            f"{totals.max():.10g}, but under {dynamics} dynamics they are shares of one opinion, "
            "and sum to 1 at most. Scale them down with normalize or scale, or use consensus "
            "dynamics, where weights are rates."
        )


def whole_number(value: object, name: str, least: int = 1) -> int:
    if not isinstance(value, Real) or not float(value).is_integer() or value < least:
        raise NetswayError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    return int(float(value))


def positive_number(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise NetswayError(f"{name} is {value!r}. Give a finite number above 0.")
    return float(value)


def opinions_by_agent(agents: pd.Index, opinions: object, name: str) -> Vector:
    """Return one value per agent from a Series, dict, array or number; NaN where none is given."""
    values = by_agent(agents, opinions, name, default=np.nan)
    if np.isinf(values).any():
        who = printable(agents[np.isinf(values).argmax()])
        raise NetswayError(f"The value for {who} in {name} is infinite. Give finite numbers.")
    return values
