"""What a person's listeners tell about the noise in that person's answers.

The more noise the filter assumes, the smoother is the opinion that listeners are matched against.
A person's own series overstates that noise, since a missed source passes for persistence. The
smoother path then hides their own ties, and so on. Their listeners' likelihood stops that: it
enters the person's regression as a quadratic in the noise's share.
"""

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.passes import Pass, kept_share
from netsway.inference.families.numbers.quadratic import Quadratic
from netsway.inference.search.fit import Fit
from netsway.model.filtering.bundles import Filtered
from netsway.model.filtering.motion import Motion
from netsway.runtime.jit import kernel


def audience(
    panel: NumberPanel, present: Pass, fit: Fit[NumberPanel], term: int, clip: float
) -> Quadratic:
    """Return each source's listeners' expected log likelihood, in this `term` of the noise.

    Their residuals count up to `clip`, as in their own regressions.
    """
    out, listed, agents = present.over(panel), fit.shortlist, len(fit.noise)
    shift, kept = np.zeros_like(out.path), kept_share(present.motion).clip(0, 1)
    gain, moments = 1 - present.noise.answer / fit.noise, np.zeros((3, agents))
    durations = panel.durations * present.pace if len(present.pace) else panel.durations
    _shifts(out, durations, fit.noise, kept, gain, shift, moments)
    overlap, squares, lasting = moments
    _slopes(out, present.motion, shift, clip, slope := np.zeros(agents))
    information = np.vecdot(out.weight, out.weight)[listed.listener]
    # Doubt about a weight costs half its variance times the squares of the carried path. More
    # noise shrinks those in a source, and in a listener it carries them for longer.
    variance = information * fit.coefficient_variance
    slope -= np.bincount(listed.source, variance, agents) * overlap
    if not present.noise.fades:  # There, `lasting_slopes` has the listener's part.
        slope -= listed.by_listener(variance * lasting[listed.source]) * kept
    second = variance + information * fit.coefficient**2
    return Quadratic(term, slope, np.bincount(listed.source, second, agents) * squares)


@kernel
def _shifts(
    out: Filtered,
    durations: Vector,
    noise: Vector,
    kept: Vector,
    gain: Vector,
    shift: Array,
    moments: Matrix,
) -> None:
    """Write each path's `shift` per unit of the share, and three mean products for each source.

    They are of shift and path, of the shift with itself, and of the path with its past, each
    carried on as the usual listener carries a push. Here the path is what the source's own
    surprises leave, since the part that many share, such as news, adds nothing to a tie's evidence.
    """
    residual, weight, carry = out.residual, out.weight, out.carry
    agents, steps, usual = len(noise), len(durations), np.zeros(len(durations))
    for j in range(agents):
        for t in range(steps):
            usual[t] += carry[j, t] / agents
    for j in range(agents):
        path = moved = heard = past = 0.0
        for t in range(1, steps):
            if durations[t - 1] == 0 or durations[t] == 0:
                path = moved = heard = past = 0.0
                continue
            surprise = noise[j] * residual[j, t - 1] * weight[j, t - 1] / durations[t - 1]
            shift[j, t] = carry[j, t] * shift[j, t - 1] - surprise  # Less of it is believed.
            path, past = kept[j] * path + gain[j] * surprise, heard + usual[t] * past
            moved, heard = shift[j, t] + usual[t] * moved, path + usual[t] * heard
            moments[0, j] += moved * heard / steps
            moments[1, j] += moved * moved / steps
            moments[2, j] += past * heard / steps


@kernel
def _slopes(out: Filtered, motion: Motion, shift: Array, clip: float, slope: Vector) -> None:
    """Add up how the listeners' log likelihood rises as each path shifts, at the mean weights."""
    residual, weight, carry = out.residual, out.weight, out.carry
    steps = shift.shape[1]
    pushes = np.zeros(steps, np.float32)
    for i in range(len(slope)):
        later = 0.0
        for t in range(steps - 1, -1, -1):
            pushes[t] = later = min(max(residual[i, t], -clip), clip) * weight[i, t] + later
            later *= carry[i, t]
        for e in range(motion.starts[i], motion.starts[i + 1]):
            j, lag, total = motion.source[e], motion.lag[e], np.float32(0)
            late, early = pushes[lag:], shift[j]
            for t in range(steps - lag):
                total += late[t] * early[t]
            slope[j] += motion.weight[e] * total
