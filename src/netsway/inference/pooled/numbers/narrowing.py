"""The pull that shows in how far people close on their sources after the first wave.

Noise around fixed views draws each answer toward the middle, but leaves the spread as it was: it
looks the same backward in time. Influence narrows the spread. So with B the share of a gap that is
closed by a later wave, the rest of the change is uncorrelated with `gap + (1 - B) later gap`, as in
Deming's regression. Both are bounded first, so that one wild answer proves nothing. The interval
holds the pulls that this test does not reject.

Without ties, the gaps are those between pairs in a group. They need no estimate of its middle,
which a few wild answers would blur.
"""

import numpy as np
from scipy.optimize import brentq

from netsway.arrays import Indices, Matrix, Vector
from netsway.inference.pooled.estimates import UNKNOWN, Estimate, critical
from netsway.inference.pooled.numbers.survey import Survey
from netsway.model.structure import row_sums

# People who see nobody also narrow a little, as they think again: by about this pull over two
# steps, in the control groups of Becker and others (2017 and 2019). It counts as a further error.
_ALONE = 0.03
# Each pair of waves is weighed by what a spread that keeps this share a step would lose between
# them. After the first few, that is next to nothing.
_USUAL_KEPT, _EARLY = 0.6, 4
_BOUND = 0.5  # Mean gaps. A change counts for little more beyond this, and a gap beyond twice it.
_FEWEST_PARTNERS, _MOST_PARTNERS, _CELLS = 1, 20, 200_000  # Partners on each side of a person.
_ANCHORS = np.linspace(0, 1, 6)
_PULLS = np.linspace(0, 1, 6)  # Where to look for a change of sign.


def narrowing(survey: Survey, part: int) -> Estimate:
    """With ties, the survey has one step."""
    gaps = _Gaps(survey, part)
    if gaps.freedom < 2:
        return UNKNOWN
    limit = critical(gaps.freedom)
    # Later waves depend on the anchors too. Keep those that suit the way the narrowing levels off.
    anchors = _ANCHORS if gaps.steps > 1 else _ANCHORS[:1]
    pulls = np.array([gaps.root(anchor, 0) for anchor in anchors])
    misfit = np.array([gaps.misfit(*pair) for pair in zip(pulls, anchors, strict=True)])
    suiting = anchors[misfit**2 <= misfit.min() ** 2 + limit**2]
    value = pulls[misfit.argmin()]
    low = min(gaps.root(anchor, limit) for anchor in suiting[[0, -1]])
    high = max(gaps.root(anchor, -limit) for anchor in suiting[[0, -1]])
    alone = _ALONE * min(2 / gaps.steps, 1)  # They think again once, however many the waves.
    low = value - np.hypot(max(value - low, 0), critical() * alone)
    return Estimate.between(value, max(low, -1), max(high, value))


def follows_sources(survey: Survey, part: int) -> bool:
    """Whether the changes of one step go toward what the sources answered at first.

    Answers that merely grow less noisy narrow every gap too, but whatever the sources said.
    """
    first, later = survey.answers
    heard = first + survey.gaps(first[None])[part, 0]
    used = np.isfinite(heard + later) & survey.listeners[part]
    heard, change = _centred(survey, np.where(used, [heard, later - first], np.nan))[:, used]
    terms = heard * change
    freedom = len(terms) - len(np.unique(survey.group[used]))
    if freedom < 2:
        return False
    # Nobody is their own source, so within a group the sources lean away from one's own answer.
    own = _centred(survey, np.where(used, first, np.nan)[None])[0, used]
    terms += own * change / np.maximum(np.bincount(survey.group[used])[survey.group[used]] - 1, 1)
    return bool(terms.mean() > critical(freedom) * terms.std() / np.sqrt(freedom))


class _Gaps:
    """Arrays are [pair of waves, gap], with 0 where an answer is lacking."""

    def __init__(self, survey: Survey, part: int) -> None:
        answers = _from_first_wave(survey)
        self.steps = len(answers) - 1
        early, late = np.triu_indices(min(self.steps, _EARLY), 1, len(answers))
        self._early, self._late = early, late
        if survey.shares:
            ends = np.arange(len(survey.group))[None]
            gaps = np.array([survey.gaps(row[None])[part, 0] for row in answers])
            used = np.isfinite(gaps).all(axis=0) & survey.listeners[part]
            own, gaps = (_centred(survey, np.where(used, x, np.nan)) for x in (answers, gaps))
            # The sources' mean has noise of its own: this much of one answer's.
            self._echo = row_sums(survey.shares[part][0] ** 2)
        else:
            ends, answers = _pairs(survey, part, len(early)), _centred(survey, answers)
            gaps = answers[:, ends[1]] - answers[:, ends[0]]
            own, self._echo = -gaps, np.zeros(1)
        group, used = survey.group[ends[0]], np.isfinite(gaps[early] + gaps[late])
        sizes = np.bincount(group, np.nansum(np.abs(gaps), axis=0))
        unit = (sizes / np.maximum(np.bincount(group, np.isfinite(gaps).sum(axis=0)), 1))[group]
        used &= unit > 1e-9 * unit.max(initial=0)
        self._change, self._first, self._later = (
            np.where(used, values, 0) / np.where(unit > 0, unit, 1)
            for values in (own[late] - own[early], gaps[early], gaps[late])
        )
        self._ends, self._people = ends, np.unique(ends[:, used.any(axis=0)])
        self.freedom = len(self._people) - len(np.unique(survey.group[self._people]))

    def root(self, anchor: float, score: float) -> float:
        """Return the pull nearest to 0 at which the test has this score."""
        weights = _USUAL_KEPT**self._early - _USUAL_KEPT**self._late

        def excess(pull: float) -> float:
            return self._score(weights @ self._products(pull, anchor)) - score

        side, near = (1 if excess(0) > 0 else -1), 0.0
        for far in side * _PULLS[1:]:
            if side * excess(far) <= 0:
                return float(brentq(excess, near, far, xtol=1e-4))
            near = far
        return near

    def misfit(self, pull: float, anchor: float) -> float:
        """Return the score of a trend in what this pull and anchor leave unexplained."""
        trend = (self._late - (self.steps + 1) / 2) * (self._early == 0)
        return abs(self._score(trend @ self._products(pull, anchor)))

    def _products(self, pull: float, anchor: float) -> Matrix:
        closed = np.zeros(self.steps + 1)
        for wave in range(self.steps):
            closed[wave + 1] = pull + np.clip(1 - pull - anchor, 0, 1) * closed[wave]
        since = 1 - ((1 - closed[self._late]) / np.maximum(1 - closed[self._early], 1e-6))[:, None]
        rest, kept = self._change - since * self._first, np.maximum(1 - since * (1 + self._echo), 0)
        return np.tanh(rest / _BOUND) * np.tanh((self._first + kept * self._later) / (2 * _BOUND))

    def _score(self, terms: Vector) -> float:
        """Each person answers for all the gaps that they are in (Hoeffding, 1948)."""
        own = np.bincount(self._ends.ravel(), np.tile(terms, len(self._ends)))[self._people]
        spread = np.sqrt(((own - own.mean()) ** 2).sum() * len(own) / self.freedom)
        return float(terms.sum() / spread) if spread else 0.0


def _pairs(survey: Survey, part: int, rows: int) -> Indices:
    """Return the two ends of all pairs of a part's listeners in a group, or of a fair sample."""
    people = np.flatnonzero(survey.listeners[part])
    people = people[np.lexsort(survey.answers[:, people])]  # Whatever their names are.
    people = np.random.default_rng(0).permutation(people)
    people = people[np.argsort(survey.group[people], kind="stable")]
    group = survey.group[people]
    first, size = group.searchsorted(group), np.bincount(group)[group]
    place = np.arange(len(people)) - first
    partners = np.clip(_CELLS // (rows * len(people) + 1), _FEWEST_PARTNERS, _MOST_PARTNERS)
    ahead = np.arange(1, partners + 1)[:, None]  # Around a ring, on which opposites meet once.
    step, one = np.nonzero((2 * ahead < size) | ((2 * ahead == size) & (place < ahead)))
    return people[np.array([one, first[one] + (place[one] + step + 1) % size[one]])]


def _centred(survey: Survey, values: Matrix) -> Matrix:
    """Take each group's mean and the covariates out of each wave alike."""
    values = values - survey.group_means(values)
    for row in values if survey.covariates.size else ():
        used = np.isfinite(row)
        columns = np.where(used, survey.covariates.T, np.nan)
        columns = (columns - survey.group_means(columns))[:, used].T
        sizes = np.linalg.norm(columns, axis=0)
        columns = columns[:, sizes > 1e-6]  # Others are the same throughout each group.
        row[used] -= columns @ np.linalg.lstsq(columns, row[used])[0]
    return values


def _from_first_wave(survey: Survey) -> Matrix:
    """Return the answers from each group's own first wave, up to a person's first contact."""
    answers = survey.answers.copy()
    answers[1:][np.cumsum(survey.contacts, axis=0) > 0] = np.nan
    if survey.shares:
        return answers
    first = (survey.seen @ survey.members.T > 1).argmax(axis=0)[survey.group]
    padded = np.vstack([answers, np.full_like(answers, np.nan)])
    return np.take_along_axis(padded, np.arange(len(answers))[:, None] + first, axis=0)
