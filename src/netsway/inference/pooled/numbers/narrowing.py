"""The pull that shows in how far people close on their sources after the first wave.

Noise around fixed views draws each answer toward the middle, but leaves the spread as it was: it
looks the same backward in time. Influence narrows the spread. So with B the share of the first
gap that is closed by a later wave, the rest of the change is uncorrelated with
`first gap + (1 - B) later gap`, as in Deming's regression. Both are bounded first, so that one wild
answer proves nothing. The interval holds the pulls that this test does not reject.
"""

import numpy as np
from scipy.optimize import brentq

from netsway.arrays import Array, Matrix
from netsway.inference.pooled.estimates import Estimate, critical
from netsway.inference.pooled.numbers.survey import Survey
from netsway.model.structure import row_sums

_WILD = 4.0  # Mean deviations. A group's middle is Huber's, which bounds answers beyond this.
# People who see nobody also narrow a little, as they think again: by about this pull, in the
# control groups of Becker and others (2017 and 2019). It counts as a further error.
_ALONE = 0.04
_ANCHORS = np.linspace(0, 1, 6)
_PULLS = np.linspace(0, 1, 6)  # Where to look for a change of sign.
UNKNOWN = Estimate.between(0, -1, 1)


def narrowing(survey: Survey, part: int) -> Estimate:
    """With ties, the survey has one step."""
    gaps = _Gaps(survey, part)
    if gaps.freedom < 2:
        return UNKNOWN
    limit = critical(gaps.freedom)
    # Later waves depend on the anchors too. Keep those that suit the way the narrowing levels off.
    anchors = _ANCHORS if len(gaps.change) > 1 else _ANCHORS[:1]
    pulls = np.array([gaps.root(anchor, 0) for anchor in anchors])
    misfit = np.array([gaps.misfit(*pair) for pair in zip(pulls, anchors, strict=True)])
    suiting = anchors[misfit**2 <= misfit.min() ** 2 + limit**2]
    value = pulls[misfit.argmin()]
    low = min(gaps.root(anchor, limit) for anchor in suiting[[0, -1]])
    high = max(gaps.root(anchor, -limit) for anchor in suiting[[0, -1]])
    low = value - np.hypot(max(value - low, 0), critical() * _ALONE)
    return Estimate.between(value, max(low, -1), max(high, value))


class _Gaps:
    """Arrays are [later wave, respondent], with 0 where a pair of answers is lacking."""

    def __init__(self, survey: Survey, part: int) -> None:
        self._survey, answers = survey, _from_first_wave(survey)
        if survey.shares:
            gaps = np.array([survey.gaps(row[None])[part, 0] for row in answers])
            gaps[:, ~survey.listeners[part]] = np.nan
            # The sources' mean has noise of its own: this much of one answer's.
            self._echo = row_sums(survey.shares[part][0] ** 2)
        else:
            gaps, self._echo = np.where(survey.listeners[part], -answers, np.nan), np.zeros(1)
        self._used = np.isfinite(gaps[0] + gaps[1:])
        counts = (self._used @ survey.members.T)[:, survey.group]
        self._used &= counts > 1
        self._people = self._used.any(axis=0)
        self.freedom = int(self._people.sum()) - len(np.unique(survey.group[self._people]))
        if self.freedom < 2:
            return
        # Covariates are taken out of all three alike, which keeps the symmetry in time.
        self.change, self._first, self._later = (
            self._centred(np.where(self._used, values, np.nan))
            for values in (answers[1:] - answers[0], gaps[0], gaps[1:])
        )
        self._unit = np.abs(self._first[self._used]).mean() or 1.0

    def root(self, anchor: float, score: float) -> float:
        """Return the pull nearest to 0 at which the test has this score."""

        def excess(pull: float) -> float:
            return self._score(self._products(pull, anchor).sum(axis=0)) - score

        side, near = (1 if excess(0) > 0 else -1), 0.0
        for far in side * _PULLS[1:]:
            if side * excess(far) <= 0:
                return float(brentq(excess, near, far, xtol=1e-4))
            near = far
        return near

    def misfit(self, pull: float, anchor: float) -> float:
        """Return the score of a trend in what this pull and anchor leave unexplained."""
        trend = np.arange(len(self.change)) - (len(self.change) - 1) / 2
        return abs(self._score(trend @ self._products(pull, anchor)))

    def _products(self, pull: float, anchor: float) -> Matrix:
        closed = np.zeros((len(self.change) + 1, 1))
        for wave in range(len(self.change)):
            closed[wave + 1] = pull + np.clip(1 - pull - anchor, 0, 1) * closed[wave]
        rest = self.change - closed[1:] * self._first
        kept = np.maximum(1 - closed[1:] * (1 + self._echo), 0)
        return np.tanh(rest / self._unit) * np.tanh((self._first + kept * self._later) / self._unit)

    def _score(self, terms: Array) -> float:
        terms = terms[self._people]
        spread = np.sqrt(((terms - terms.mean()) ** 2).sum() * len(terms) / self.freedom)
        return float(terms.sum() / spread) if spread else 0.0

    def _centred(self, values: Matrix) -> Matrix:
        """Take out each group's middle, which one wild answer hardly moves, and the covariates."""
        survey = self._survey
        values = values - survey.group_means(values)
        bound = _WILD * np.abs(values[self._used]).mean()
        for _ in range(4):
            values -= survey.group_means(np.clip(values, -bound, bound))
        for row, used in zip(values, self._used, strict=True) if survey.covariates.size else ():
            columns = np.where(used, survey.covariates.T, np.nan)
            columns = (columns - survey.group_means(columns))[:, used].T
            sizes = np.linalg.norm(columns, axis=0)
            columns = columns[:, sizes > 1e-6]  # Others are the same throughout each group.
            row[used] -= columns @ np.linalg.lstsq(columns, row[used])[0]
        return np.nan_to_num(values)


def _from_first_wave(survey: Survey) -> Matrix:
    """Return the answers from each group's own first wave, up to a person's first contact."""
    answers = survey.answers.copy()
    answers[1:][np.cumsum(survey.contacts, axis=0) > 0] = np.nan
    if survey.shares:
        return answers
    first = (survey.seen @ survey.members.T > 1).argmax(axis=0)[survey.group]
    padded = np.vstack([answers, np.full_like(answers, np.nan)])
    return np.take_along_axis(padded, np.arange(len(answers))[:, None] + first, axis=0)
