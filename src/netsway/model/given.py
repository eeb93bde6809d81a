"""Tell a history from present opinions, in whatever form a caller gives them."""

from os import PathLike
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from netsway.data.names import positions
from netsway.data.observations import AnyOpinions, Observations, as_observations, has_time_column
from netsway.data.screening.table import screened
from netsway.errors import of_kind
from netsway.model.core import NetworkCore

Given = TypeVar("Given")


def loaded(net: NetworkCore, opinions: Given) -> Given | Observations:
    """Return opinions over time as screened `Observations`, and anything else as it is."""
    if not _over_time(net, opinions):
        return opinions
    data = as_observations(cast(AnyOpinions, opinions), choices=net.dynamics.worded)
    if net.dynamics.irreversible:  # Times of adoption have no codes, and no scale but their own.
        return data
    return screened_for(net, data.as_choices() if net.dynamics.worded else data)


def screened_for(net: NetworkCore, data: Observations) -> Observations:
    """Screen a history that `net` is to follow."""
    # Shocks that last alike for all look like exponential smoothing, but the network knows.
    return screened(data, net.shocks_last and not of_kind(net.notes, "running-means"))


def _over_time(net: NetworkCore, opinions: object) -> bool:
    if isinstance(opinions, np.ndarray):
        return opinions.ndim > 1 and opinions.shape[-1] == len(net.agents)
    if net.dynamics.worded and isinstance(opinions, str):  # It may be everyone's word.
        known = net.vocabulary is not None and opinions in net.vocabulary.words
        return not known and (bool(Path(opinions).suffix) or Path(opinions).exists())
    if not isinstance(opinions, pd.DataFrame):
        return isinstance(opinions, Observations | str | PathLike)
    down, across = (positions(net.agents, names) >= 0 for names in opinions.axes)
    # Numbered samples pass for numbered agents, so a column for everybody counts for more.
    if across.sum() == len(net.agents) and not (down.all() and len(down) == len(net.agents)):
        return True
    dated = has_time_column(opinions) or isinstance(opinions.index, pd.DatetimeIndex)
    return dated and not down.all()
