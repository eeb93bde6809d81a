"""Own levels that count for more in some waves than in others: interactive fixed effects.

Where a habit spreads up from a floor, those who lean toward it rise most. Their friends lean the
same way, so the friends' answers foretell the rise, and that looks like a pull.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from netsway.errors import Message
from netsway.inference.pooled.numbers.survey import Survey

_CHANCE = 0.05  # A needless second fit only widens the interval a little.
_SLIGHT = 0.15  # Loadings that span less than this shift a simulated pull by about 0.02 at most.
FANNING = Message(
    "People of like views move apart or together over the waves, as near an end of the scale. That "
    "can look like a pull, so the interval spans the fits with and without an allowance for it.",
    "fanning",
)


def with_even_loadings(survey: Survey) -> Survey | None:
    """Return the answers as if levels counted alike in each wave, or None if they seem to.

    A person's mean answer stands for their level, and their sources' mean is its instrument.
    """
    if survey.rewired:  # Friends who were chosen for one wave's answers are no instrument.
        return None
    deviations = survey.answers - survey.group_means(survey.answers)
    level = np.nanmean(deviations, axis=0)
    friends = sum(part[0] @ level for part in survey.shares)
    shared = survey.seen * (level * friends)
    if (shared.sum(axis=1) <= 2 * np.linalg.norm(shared, axis=1)).any():
        return None  # By two standard errors, friends are not alike.
    scores = np.nan_to_num(deviations - level) * friends
    totals = scores.sum(axis=1)
    excess = totals / shared.sum(axis=1)
    wald = totals @ np.linalg.lstsq(scores @ scores.T, totals)[0]
    if np.ptp(excess) < _SLIGHT or wald < chdtri(len(totals) - 1, _CHANCE):
        return None
    return replace(survey, answers=survey.answers - np.outer(excess, level))
