"""Does a group that answers a few rounds of each question move toward one of its members?"""

import numpy as np
from scipy.special import stdtr

from netsway.arrays import Array, Indices, Vector
from netsway.data.steps import Steps

_LONGEST_RUN = 8  # Steps. Over more, whoever follows the news most closely would seem to lead.
_FEWEST_LISTENERS = 8  # The mean of fewer is no group's move.
_AHEAD = 0.025  # The chance that a quick learner passes for a speaker.


def toward_one_speaker(steps: Steps, people: Indices, allowed: Array) -> float:
    """Return the least p-value of any speaker, times their number.

    The listeners' mean move is regressed on the speaker's opinion, beside their own mean and their
    last move. News may move them all at once, so each step is one observation.
    """
    speakers = np.flatnonzero(allowed.sum(axis=0) >= _FEWEST_LISTENERS)
    if steps.age.max() >= _LONGEST_RUN or not len(speakers):
        return 1.0
    usable, before = steps.usable(people), steps.before(people)
    listeners = allowed[:, speakers].astype(float)
    counts = usable @ listeners
    means = np.where(usable, [before, steps.after(people) - before], 0) @ listeners
    stood, moved = means / np.maximum(counts, 1)
    last = np.roll(moved, 1, axis=0) * (steps.age > 0)[:, None]
    least, after = 1.0, steps.after(people)
    for k, speaker in enumerate(speakers):
        known = (counts[:, k] >= _FEWEST_LISTENERS) & usable[:, speaker]
        usual = [np.ones(known.sum()), stood[known, k], last[known, k]]
        said, next_said = before[known, speaker], after[known, speaker]
        chance = _chance(moved[known, k], usual, said)
        # A quick learner's next answer foretells the others' moves as well as their last.
        if chance < least and (
            (said == next_said).all()
            or _chance(moved[known, k], [*usual, said + next_said], said - next_said) < _AHEAD
        ):
            least = chance
    return least * len(speakers)


def _chance(outcome: Vector, controls: list[Vector], cause: Vector) -> float:
    """Return the p-value of a positive slope on `cause`."""
    if (freedom := len(outcome) - len(controls) - 1) < 2:
        return 1.0
    basis, triangle = np.linalg.qr(np.column_stack([*controls, cause]))
    own, left = basis[:, -1] * np.sign(triangle[-1, -1]), outcome - basis @ (basis.T @ outcome)
    # The larger of the plain variance and White's, which allows for steps of unequal noise.
    variance = max(left @ left, len(left) * (own**2 @ left**2)) / freedom
    if variance == 0 or abs(triangle[-1, -1]) <= 1e-8 * np.linalg.norm(cause):
        return 1.0
    return float(stdtr(freedom, -(own @ outcome) / variance**0.5))
