"""Numbers and times from text."""

from typing import Any

import pandas as pd


def parse_times(stamps: pd.Index, or_order: bool = False) -> Any:
    """Return numbers or dates."""
    return stamps if stamps.dtype.kind in "iufM" else None if or_order else pd.to_datetime(stamps)
