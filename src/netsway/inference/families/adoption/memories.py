"""When and for how long an adopter may pass it on."""

import math
from dataclasses import replace
from functools import cache

from netsway.inference.constants import PART
from netsway.model.parameters import Contagion

FOR_EVER = Contagion()
# The first is kept unless the evidence for another is strong.
MEMORIES = (
    FOR_EVER,
    *(Contagion(fading=fading) for fading in (0.98, 0.95, 0.88, 0.78, 0.65, 0.5, 0.3)),
    *(Contagion(contagious=periods) for periods in (1, 2, 3, 4, 6)),
)
_LATENCY_PARTS = 2  # That there is a latency, and which of some twenty it is.


@cache
def after(latency: int) -> tuple[Contagion, ...]:
    """Return the memories that begin so late. Each is made once, so they compare by identity."""
    return tuple(replace(m, latency=float(latency)) for m in MEMORIES) if latency else MEMORIES


def cost(memory: Contagion) -> float:
    """Return the log prior odds against a memory."""
    return PART * (memory.ends + _LATENCY_PARTS * (memory.latency > 0))


def usual_age(memory: Contagion, heard: float, ever: float) -> float:
    """Return the age at which an adopter has the mean strength of all whom listeners at risk hear.

    That is `heard` over `ever`: the exposure under this memory, and under one that never fades.
    """
    if memory.fading == 1 or not heard:
        return memory.latency * (not memory.ends)
    return memory.latency + max(math.log(heard / ever) / math.log(memory.fading), 0.0)


def described(memory: Contagion) -> list[str]:
    parts = [f"latent for {memory.latency:g}"] * (memory.latency > 0)
    if memory.contagious < math.inf:
        parts.append(f"contagious for {memory.contagious:g}")
    elif memory.ends:
        parts.append(f"fading by {memory.fading:g}")
    return parts
