"""A careless answer says nothing of the opinion. Each answer counts by its chance of being meant,
as in probabilistic data association (Bar-Shalom and Tse 1975).
"""

import math

from netsway.runtime.jit import subroutine

SPREAD = 2.0  # Of careless numbers, in deviations of all answers: they use the whole scale.
_LEAST_MEANT = 1e-6  # Keeps the variance of a reading that says nothing finite.


@subroutine
def chance_meant(
    careless: float, levels: int, answer: float, log_chance: float
) -> tuple[float, float]:
    """Return that chance, and the answer's log probability whether meant or not.

    `log_chance` is its log probability if meant. Densities leave out the factor 1 / √2π.
    """
    idle = -math.log(levels) if levels else -math.log(SPREAD) - (answer / SPREAD) ** 2 / 2
    top = max(idle, log_chance)
    meant = (1 - careless) * math.exp(log_chance - top)
    either = meant + careless * math.exp(idle - top)
    return max(meant / either, _LEAST_MEANT), top + math.log(either)
