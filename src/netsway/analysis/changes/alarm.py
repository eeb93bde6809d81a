"""What a monitor reports."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from netsway.data.clock import time_text


@dataclass(frozen=True, eq=False, repr=False)
class Alarm:
    """The ties changed: seen at `time`, and begun near `since`. `edges` are the first suspects."""

    time: Any
    since: Any
    evidence: float
    edges: pd.DataFrame

    def __repr__(self) -> str:
        return f"Alarm(at {time_text(self.time)}: the ties changed near {time_text(self.since)})"
