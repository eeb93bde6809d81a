"""From the campaigns, gaps or dates that a user gives to a `Timing`."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Vector
from netsway.control.inputs import count
from netsway.control.options import Dates, Objective, Schedule
from netsway.control.timing import Timing
from netsway.errors import NetswayError
from netsway.model.network import Network

MOST_CAMPAIGNS = 1000  # The search keeps a state for each, and more is likely a slip.
MONTHS = {"month": 1, "quarter": 3, "year": 12}


def timing(net: Network, schedule: Schedule, objective: Objective) -> Timing:
    """Return when the campaigns are. Without `campaigns`, the dates or gaps tell their number."""
    campaigns, dates, horizon = schedule.campaigns, schedule.dates, objective.horizon
    gap: Any = schedule.gap
    if dates is not None:
        if gap is not None:
            raise NetswayError(
                "Both gap and dates say when the campaigns are. Give one of them.",
                "conflicting-options",
                choices=("gap", "dates"),
            )
        gap = np.diff(offsets(dates, net.unit)).tolist()
    listed = np.ndim(gap) > 0
    if campaigns is None:
        campaigns = len(gap) + 1 if listed else 1
    campaigns = count(campaigns, "campaigns", MOST_CAMPAIGNS)
    if listed and len(gap) != campaigns - 1:
        raise NetswayError(
            f"The gaps or dates describe {len(gap) + 1} campaigns, not {campaigns}. "
            "Give a date for each campaign, or a gap between each two."
        )
    spans = list(gap) if listed else [net.period if gap is None else gap]
    gaps = [net.span(span, "gap") for span in spans] or [net.period]
    gaps += gaps[-1:] * (campaigns - len(gaps))
    return Timing(
        np.array(gaps), None if horizon is None else net.span(horizon, "horizon"), objective.kind
    )


def offsets(dates: Dates, unit: str | None, origin: float | pd.Timestamp | None = None) -> Vector:
    """Return the time of each date after `origin`, by default the first of them."""
    given: list[Any] = list(dates) if np.ndim(dates) else [dates]
    if not given:
        raise NetswayError("dates is empty. Give a date for each campaign, or leave it out.")
    given.insert(0, given[0] if origin is None else origin)
    try:
        if all(isinstance(date, Real) for date in given):
            times = np.array(given, dtype=float)
        elif unit is None or any(isinstance(date, Real) for date in given):
            raise ValueError
        else:
            stamps = pd.DatetimeIndex([pd.Timestamp(date) for date in given])
            if unit in MONTHS:
                times = np.asarray(12 * stamps.year + stamps.month) / MONTHS[unit]
            else:
                times = np.asarray((stamps - stamps[0]) / pd.Timedelta(days=1))
    except (ValueError, TypeError):
        kind = "dates such as 2030-01-31" if unit else "numbers, as this network has no calendar"
        raise NetswayError(
            "{name} holds {value!r}. Give {wanted}.",
            "bad-value",
            name="dates",
            value=given[1:],
            wanted=kind,
        ) from None
    if not np.isfinite(times).all() or np.any(np.diff(times[1:]) <= 0):
        raise NetswayError(
            "The campaigns' dates do not rise. List each once, earliest first.",
            "bad-value",
            name="dates",
        )
    return times[1:] - times[0]
