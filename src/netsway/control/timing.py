"""When the campaigns are, and when the cost is taken."""

from dataclasses import dataclass

import numpy as np

from netsway.arrays import Vector
from netsway.errors import NetswayError, Option


@dataclass(frozen=True)
class Timing:
    """`gaps[k]` is the time after campaign k. The last counts for the `average` objective only."""

    gaps: Vector
    horizon: float | None
    objective: str | None

    def __post_init__(self) -> None:
        if self.objective == "final" and self.horizon is None:
            raise NetswayError(
                "The final objective takes the cost some time after the last campaign. "
                "Give that time as {option}.",
                "missing-option",
                option=Option("horizon"),
            )
        if self.objective == "lasting" and self.horizon is not None and np.isfinite(self.horizon):
            raise NetswayError(
                "The lasting objective looks at the long run, so it has no horizon. "
                "Leave out {option}, or choose the final or the average objective.",
                "conflicting-options",
                option=Option("horizon"),
            )

    @property
    def times(self) -> Vector:
        return np.concatenate([[0.0], np.cumsum(self.gaps[:-1])])

    @property
    def spans(self) -> list[float]:
        """The time after each campaign, until the next or until the cost is taken."""
        gaps = self.gaps.tolist()
        return gaps if self.horizon is None else [*gaps[:-1], self.horizon]
