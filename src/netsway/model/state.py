"""The present state of a network, worked out from a history of answers."""

from typing import TypeGuard

from netsway.arrays import Vector
from netsway.data.observations import Observations
from netsway.model.core import Model


def is_history(opinions: object) -> TypeGuard[Observations]:
    return isinstance(opinions, Observations)


def present_state(net: Model, data: Observations) -> Vector:
    """Return the state at the last sample of the last run."""
    return net.lift(net.complete(data.latest()))
