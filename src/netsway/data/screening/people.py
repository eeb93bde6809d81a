"""The checks on single people, for callers that take them from one place."""

from netsway.data.screening.constant import constant_answers
from netsway.data.screening.departures import departed
from netsway.data.screening.scales import other_scale

__all__ = ["constant_answers", "departed", "other_scale"]
