"""What a closed loop steers, and the forms in which it may report."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from netsway.arrays import Matrix
from netsway.control.options import Span
from netsway.data.observations import Observations, as_observations
from netsway.errors import NetswayError


@runtime_checkable
class System(Protocol):
    def observe(self, duration: Any, /) -> object:
        """Let `duration` pass, and return the opinions seen meanwhile."""

    def act(self, spend: pd.Series, /) -> object:
        """Carry out a campaign at once."""


class Observed(NamedTuple):
    """Samples by agents, with their names and times where the system gave them."""

    values: Matrix
    agents: pd.Index | None
    times: pd.Index | None


def observe(system: System, gap: Span) -> Observed:
    seen, times = system.observe(gap), None
    if seen is None:
        raise NetswayError("observe returned None. It must return the opinions that it saw.")
    if isinstance(seen, tuple) and len(seen) == 2 and np.ndim(seen[1]) == 2:
        times, seen = seen
    if isinstance(seen, dict | pd.Series):
        seen = pd.DataFrame([dict(seen)])
    elif isinstance(seen, list | tuple | np.ndarray):
        try:
            seen = np.array(seen, float, ndmin=2)
        except (TypeError, ValueError) as error:
            raise NetswayError(
                "observe returned something other than numbers, with a row for each sample and "
                "a column for each agent. Return such an array, or a DataFrame."
            ) from error
    data = as_observations(seen) if times is None else Observations(seen, times=times)
    if len(data.runs) > 1:
        raise NetswayError(f"observe returned {len(data.runs)} runs. A system has one.")
    counted = data.clock.unit is None and np.array_equal(data.times, np.arange(len(data.times)))
    return Observed(
        np.array(data.values, float),
        None if isinstance(seen, np.ndarray) else data.agents,
        None if counted and times is None else pd.Index(data.clock.labels(data.times)),
    )
