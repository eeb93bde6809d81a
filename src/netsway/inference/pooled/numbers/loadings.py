"""Own levels that count for more in some waves than in others: interactive fixed effects.

Where a habit spreads up from a floor, those who lean toward it rise most. Their friends lean the
same way, so the friends' answers foretell the rise, and that looks like a pull.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from netsway.arrays import Matrix
from netsway.errors import Message
from netsway.inference.pooled.numbers.survey import Survey

_CHANCE = 0.05  # A needless second fit only widens the interval a little.
_ALIKE = 2  # Standard errors by which friends are alike, among those who answered a wave.
_SLIGHT = 0.15  # Loadings that span less than this shift a simulated pull by about 0.02 at most.
_TREND_WAVES = 4  # A level and a slope take two of the steps, and the third tests the model.
FANNING = Message(
    "People of like views seem to move apart or together over the waves, as near an end of the "
    "scale. That can look like a pull, so the interval allows for it.",
    "fanning",
)


def with_even_loadings(survey: Survey, shifts: Matrix) -> Survey | None:
    """Return the survey with an allowance for uneven loadings, or None if they seem even.

    A person's mean answer stands for their level. Its instrument is the mean over their sources of
    all waves, since those of one wave may have been chosen for its answers. The `shifts` that a
    campaign caused after each step do not count, since it may have been aimed at low levels.
    """
    answers = survey.answers - np.pad(shifts, ((1, 0), (0, 0)))
    deviations = answers - survey.group_means(answers)
    level = np.nanmean(deviations, axis=0)
    friends = sum(ties @ level for part in survey.shares for ties in part)
    shared = survey.seen * (level * friends)
    alike = shared.sum(axis=1) > _ALIKE * np.linalg.norm(shared, axis=1)
    scores = np.nan_to_num(deviations - level) * friends
    scores /= np.where(alike, shared.sum(axis=1), np.inf)[:, None]
    excess, tested = scores.sum(axis=1), alike.copy()
    tested[-1] &= not survey.rewired  # No friends were chosen by its answers, so it would seem low.
    if tested.sum() < 2 or np.ptp(excess[tested]) < _SLIGHT:
        return None
    contrasts = np.diff(scores[tested], axis=0)
    totals = contrasts.sum(axis=1)
    if totals @ np.linalg.lstsq(contrasts @ contrasts.T, totals)[0] < chdtri(len(totals), _CHANCE):
        return None
    # New friends were chosen by the very answers that measure the loadings, so those are biased.
    if survey.rewired and np.median(survey.seen.sum(axis=0)) >= _TREND_WAVES:
        return replace(survey, own_trends=True)
    return replace(survey, answers=survey.answers - np.outer(excess, level), evened=excess)
