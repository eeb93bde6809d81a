"""All the screening that changes a table's answers, in its order."""

from netsway.data.observations import Observations
from netsway.data.screening.filled import without_filled
from netsway.data.screening.scales import other_scale
from netsway.data.screening.smoothing import unsmoothed
from netsway.data.screening.values import screen_values
from netsway.errors import NetswayError


def screened(data: Observations, as_given: bool = False) -> Observations:
    """Take out codes, wild values and filled answers, and refuse a person on another scale.

    Running means are undone, unless they are wanted `as_given`.
    """
    if data.events is not None:
        return data
    data = screen_values(data).data
    if mixed := other_scale(data):
        raise NetswayError(mixed)
    data = without_filled(data)
    # A mean spreads a code over its window, where it looks like an opinion.
    return data if as_given else screen_values(unsmoothed(data)).data
