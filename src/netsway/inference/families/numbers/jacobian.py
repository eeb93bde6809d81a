"""The Jacobian of bent paths, as the search must see it where answers are noisy.

An answer's error stands inside its own path, so the faster a listener follows, the larger their
equation error. Least squares alone would favour slow listeners, and leaders most of all. The log
Jacobian makes up for that. Each step's is about -(1 - slope · δ)² / 2 for a change δ in the
listener's leak, which is one more observation in their regression.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass
from netsway.inference.search.fit import Fit, Listeners, Sums
from netsway.runtime.jit import kernel


class Jacobian(NamedTuple):
    """By agent: the steps that count, their mean slope in the leak, and the present leak."""

    steps: Vector
    slope: Vector
    leak: Vector

    @classmethod
    def of(cls, panel: NumberPanel, present: Pass) -> "Jacobian":
        leak, lengths = present.motion.leak, panel.durations
        counted = present.over(panel).weight[:, :-1] > 0
        steps = counted.sum(axis=1, dtype=float)
        # The Jacobian is about f / (1 - exp(-f)), for a leak of f in the step.
        fading = np.outer(leak, lengths).clip(1e-4, 100)
        slopes = counted * (1 / fading - 1 / np.expm1(fading))
        return cls(steps, slopes @ lengths / np.maximum(steps, 1), leak)

    def add_to(self, sums: Sums, rows: Listeners, own: Vector) -> None:
        """`own` is each term's slope in the listener's opinion."""
        _add(self, rows, own, sums.grams, sums.measures)

    def squares(self, fit: Fit[NumberPanel]) -> Vector:
        """Return what this adds to each listener's squared error, in units of the noise."""
        own = fit.likelihood.terms.features.own
        leak = fit.shortlist.by_listener(fit.coefficient) - fit.terms @ own
        return self.steps * (1 - self.slope * (leak - self.leak)) ** 2


@kernel
def _add(jacobian: Jacobian, rows: Listeners, own: Vector, grams: Vector, measures: Matrix) -> None:
    offset = 0
    for k in range(len(rows.agent)):
        i, ties = rows.agent[k], rows.starts[k + 1] - rows.starts[k]
        steps, slope, side = jacobian.steps[i], jacobian.slope[i], ties + len(own) + 1
        row = np.full(side, slope)
        for term in range(len(own)):
            row[ties + term] = -slope * own[term]
        row[-1] = 1 + slope * jacobian.leak[i]
        for r in range(side):
            for c in range(r + 1):
                grams[offset + r * side + c] += steps * row[r] * row[c]
        measures[1, k] += steps / 2
        offset += side * side
