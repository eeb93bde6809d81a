"""Do particular pairs move together, in a way that no few common factors explain?

Under news, the expected products of people's surprises form a matrix of low rank, but for its
diagonal. What is left of the products is compared with what is left once each person's series
has been shifted in time by an amount of its own (surrogate data, Theiler and others 1992).
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import stdtr

from netsway.analysis.verdict.prior import OPPOSED, density
from netsway.analysis.verdict.surprises import Surprises
from netsway.arrays import Array, Matrix
from netsway.inference.kernels import fading_sum

_FEWEST_PEOPLE = 20  # With fewer, a network is itself a few factors.
_FEWEST_ANSWERS = 70  # Of the usual person. With fewer, the factors are too rough to remove.
_FEWEST_EVENTS = 5  # A person whose surprises amount to fewer is left out.
_MOST_FACTORS, _PEOPLE_A_FACTOR = 20, 3  # More factors would absorb the ties.
_EDGE = 2.4  # Noise alone has singular values up to 2 √n (Marchenko and Pastur), give or take.
_MEMORY = 0.6  # What a source's surprise keeps of its weight with each step, as opinions last.
# The weight against a tie of moving in the same step, for 20 people and for 50 or more.
# With it, faint news shows as a factor before it passes for ties. A large group needs less.
_AGAINST = (20, 50), (0.55, 0.2)
_TIE = 2.5  # The z-score of the ties looked for. Much stronger ones are plain to any test.
_SUREST = 5.0  # No pair counts for more than this z-score, so that many must agree.
_SURROGATES = 32  # They give only a mean and a spread, and Student's t allows for so few.
_LONGEST_SHIFT = 60  # Steps. It leaves one pair in ten within three steps of where they were.
_SHIFTED = 5  # Nor is a shift over a fifth of the steps, since the ends wrap around.
_BLOCK = 16  # Steps with one sign. It is several times the memory of a source's surprise.
_PATTERN = 0.25  # A pattern of who is polled when counts from this share of the strongest.
_LIVELIEST = 2  # Times the mean step's size, to which larger steps are scaled down.
_EDGE_IF_EXACT = 2.1  # Ties do not show within a step of exact answers: doubtful factors can go.
_STEEP = 3  # The power of exactness that turns such rules on: a few gaps already blur the steps.
_SPARE, _ITERATIONS = 4, 8  # Extra directions and passes of subspace iteration.
_MAD = 1.48  # A normal's standard deviation over its median absolute deviation.
_TIED, _TIED_Z = 1 / 16, 2  # While factors are sought: the odds of a tie, and its z-score.
_MOST_NATS = 30  # It keeps those odds finite.
# The least share of a person that is their own, and its least size over the median person's.
_LEAST_SHARE, _LEAST_OWN = 0.01, 0.3


def beyond_factors(
    seen: Surprises, allowed: Array, seed: int, paced: bool = False, delays: int = 0
) -> float:
    """Return the p-value of "people share a few factors at most". `allowed` marks possible ties.

    `paced` says that opinions move faster at some times than at others. A tie may act up to
    `delays` steps late.
    """
    # An order that the data fix gives the same surrogates whatever the order of the columns.
    events = (seen.surprise**2).sum(axis=0) ** 2 / ((seen.surprise**4).sum(axis=0) + 1e-200)
    order = np.argsort(events)[(events < _FEWEST_EVENTS).sum() :]
    allowed = allowed[np.ix_(order, order)]
    if (
        len(order) < _FEWEST_PEOPLE
        or np.median(seen.weight.astype(bool).sum(axis=0)) < _FEWEST_ANSWERS
        or not allowed.any()
    ):
        return 1.0
    seen = seen.select(order)
    patterns, sizes, _ = np.linalg.svd(seen.polled.T.astype(float), full_matrices=False)
    alike = np.hstack([patterns[:, sizes > _PATTERN * sizes[0]], seen.loadings.T])
    alike *= np.sqrt((seen.weight > 0).mean(axis=0))[:, None]
    if alike.shape[1] >= len(order) // _PEOPLE_A_FACTOR:
        return 1.0
    by_delay = [_Products(*_unshared(seen, alike, delay)) for delay in range(delays + 1)]
    evidence = _evidence([products.observed for products in by_delay], allowed)

    def chance(copies: Callable[[Array, int], Iterator[Array]]) -> float:
        made = (map(products.of_copy, copies(products.series, seed)) for products in by_delay)
        others = [_evidence(z, allowed) for z in zip(*made, strict=True)]
        excess = evidence - np.mean(others)
        spread = np.std(others, ddof=1) * math.sqrt(1 + 1 / _SURROGATES)
        return float(stdtr(_SURROGATES - 1, -excess / spread)) if spread > 0 else 1.0

    return max(chance(_shifted), chance(_flipped) if paced else 0.0)


def _evidence(by_delay: Sequence[Matrix], allowed: Array) -> float:
    """Return the log Bayes factor for a few ties among the allowed ones, from their z-scores."""
    ratio = np.exp(_TIE * np.clip(by_delay, -_SUREST, _SUREST))
    factor = np.zeros(allowed.shape)
    for share, signed in (1 - OPPOSED, ratio), (OPPOSED, 1 / ratio):
        tie = signed.mean(axis=0) * math.exp(-(_TIE**2) / 2)
        factor += share * (tie + tie.T + 2 * tie * tie.T) / 4  # Half of all ties are returned.
    return float(np.log1p(density(allowed) * factor[allowed]).sum())


def _shifted(series: Array, seed: int) -> Iterator[Array]:
    """Yield copies of [side, step, person]. Short shifts keep slow likenesses, as of growth."""
    (_, steps, people), rng = series.shape, np.random.default_rng(seed)
    for shift in rng.integers(min(steps // _SHIFTED, _LONGEST_SHIFT), size=(_SURROGATES, people)):
        yield series[:, (np.arange(steps)[:, None] + shift) % steps, np.arange(people)]


def _flipped(series: Array, seed: int) -> Iterator[Array]:
    """Yield copies with a random sign for each person and block (the wild bootstrap).

    In a lull everybody's surprises run on at once, so more pairs match by chance. Shifts would
    move each person's lull elsewhere. Signs lose slow likenesses, so both kinds must be beaten.
    """
    (_, steps, people), rng = series.shape, np.random.default_rng(seed)
    block = np.arange(steps) // _BLOCK
    for signs in rng.choice(np.array([-1, 1], np.int8), (_SURROGATES, block[-1] + 1, people)):
        yield series * signs[block]


def _unshared(
    seen: Surprises, alike: Matrix, delay: int
) -> tuple[Matrix, Matrix, "FactorProjection", Matrix]:
    """Return the two series to multiply, the projection off the factors, and what that leaves."""
    answered, size = (seen.weight > 0).astype(float), _sizes(seen.surprise.T)[:, None]
    moved = seen.surprise / np.maximum(size / (_LIVELIEST * size.mean()), 1)
    # After gaps and noise a surprise is partly old, so the source's present one bears on it too.
    # Among exact answers, to move in the same step is the mark of news, and counts against a tie.
    exact = (answered[1:] * answered[:-1]).sum() / answered[1:].sum() * seen.reliability
    heard = fading_sum(seen.lagged(moved, delay + 1), _MEMORY)
    heard += _MEMORY**2 * (1 - exact) * seen.lagged(moved, delay)
    heard -= np.interp(moved.shape[1], *_AGAINST) * exact**_STEEP * moved
    moved, heard, root = moved / _sizes(moved), heard / _sizes(heard), math.sqrt(len(moved))
    edge = _EDGE + (_EDGE_IF_EXACT - _EDGE) * exact**_STEEP
    together = _overlap(answered, answered)
    overlap = _overlap(answered, fading_sum(seen.lagged(answered, delay + 1), _MEMORY**2))
    # Strong factors hide weak ones, so look again in units of what a first look leaves over.
    typical = math.sqrt((moved**2).mean(axis=1) @ (heard**2).mean(axis=1))
    first, _ = _find_factors(moved.T @ moved / typical, together, alike, edge)
    units = _own_sizes(moved, first.left)
    moved, heard = moved / units, heard / _own_sizes(heard, first.left)
    shared, _ = _find_factors(moved.T @ moved / root, together, alike / units[:, None], edge)
    z = moved.T @ heard / root
    apart, common = _find_factors(z, overlap, shared.left, _EDGE, ties=True)
    return moved, heard, apart, apart(z - overlap * common) * root


def _overlap(first: Matrix, second: Matrix) -> Matrix:
    """Return how often each pair was seen together, over how often chance would have it."""
    return first.T @ second / (np.outer(first.sum(axis=0), second.mean(axis=0)) + 1e-200)


class _Products:
    """The z-scores [listener, source] of summed products at one delay, off the factors."""

    def __init__(self, moved: Matrix, heard: Matrix, apart: "FactorProjection", sums: Matrix):
        moved, heard = _without(moved, apart.left), _without(heard, apart.right)
        first, second = (np.abs(np.fft.rfft(side, axis=0)) ** 2 for side in (moved, heard))
        # Two series with power at the same frequencies match more often by chance (Bartlett).
        self._likeness = first.T @ second / (np.outer(first.mean(0), second.sum(0)) + 1e-200)
        self._apart, self._kept = apart, 1 - apart.left.shape[1] / len(sums)
        self.series = np.array([moved, heard], np.float32)
        self.observed = self._standardised(sums, moved, heard)

    def of_copy(self, copy: Array) -> Matrix:
        moved, heard = copy
        return self._standardised(self._apart(moved.T @ heard) / self._kept, moved, heard)

    def _standardised(self, sums: Matrix, moved: Matrix, heard: Matrix) -> Matrix:
        variance = ((moved * moved).T @ (heard * heard)).astype(float)
        # A pair's own variance is drawn a third of the way to the usual one: it may be near 0.
        usual = np.outer(variance.mean(axis=1), variance.mean(axis=0)) / (variance.mean() + 1e-200)
        return sums / np.sqrt((2 * variance + usual) / 3 * self._likeness + 1e-200)


class FactorProjection:
    """Projects onto the matrices that have a zero diagonal, and are orthogonal to the loadings."""

    def __init__(self, left: Matrix, right: Matrix) -> None:
        self.left, self.right = (np.linalg.qr(side)[0] for side in (left, right))
        rows, columns = (np.eye(len(side)) - side @ side.T for side in (self.left, self.right))
        self._undo = np.linalg.inv(rows * columns + 1e-9 * np.eye(len(left)))

    def __call__(self, matrix: Matrix) -> Matrix:
        diagonal = self._undo @ np.diag(self.unloaded(matrix))
        return self.unloaded(matrix - np.diag(diagonal))

    def unloaded(self, matrix: Matrix) -> Matrix:
        return _without(matrix - self.left @ (self.left.T @ matrix), self.right)


def _find_factors(
    z: Matrix, overlap: Matrix, alike: Matrix, edge: float, ties: bool = False
) -> tuple[FactorProjection, Matrix]:
    """Find the factors that stand out of the noise, and the part of `z` that they account for.

    This is principal factor analysis by subspace iteration. The `alike` loadings always count.
    The factors fill in the diagonal, and the time that a pair did not `overlap`. With `ties` they
    fill in the entries that look like ties too, lest a few of those pass for a factor.
    """
    unlike, most = (
        FactorProjection(alike, alike),
        min(len(z) // _PEOPLE_A_FACTOR, _MOST_FACTORS) - alike.shape[1],
    )
    rest = unlike(z)
    common = z - rest
    np.fill_diagonal(common, common[~np.eye(len(z), dtype=bool)].mean())
    right = rest[np.argsort(-np.vecdot(rest, rest))[: max(most, 0) + _SPARE]].T
    for _ in range(_ITERATIONS):
        rest = z - overlap * common
        np.fill_diagonal(rest, 0)
        both = (rest + rest.T) / (_MAD * np.median(np.abs(rest + rest.T)) + 1e-200)
        tied = np.exp(np.minimum(_TIED_Z * both - _TIED_Z**2 / 2, _MOST_NATS)) * _TIED * ties
        filled = common + rest / (1 + tied) / np.maximum(overlap, 1)
        rest = unlike.unloaded(filled)
        left = np.linalg.qr(rest @ right)[0]
        turn, sizes, rows = np.linalg.svd(left.T @ rest, full_matrices=False)
        count = min(int((sizes > edge * math.sqrt(len(z))).sum()), max(most, 0))
        left, right = left @ turn[:, :count], rows.T
        common = filled - rest + left * sizes[:count] @ rows[:count]
    return FactorProjection(np.hstack([alike, left]), np.hstack([alike, right[:, :count]])), common


def _without(series: Matrix, loadings: Matrix) -> Matrix:
    return series - series @ loadings @ loadings.T


def _sizes(series: Matrix) -> Array:
    return np.sqrt((series**2).mean(axis=0) + 1e-200)


def _own_sizes(series: Matrix, loadings: Matrix) -> Array:
    """Return the size of each person's own part. One who all but is a factor must not blow up."""
    own = _sizes(_without(series, loadings)) / np.sqrt(
        1 - np.vecdot(loadings, loadings) + _LEAST_SHARE
    )
    return np.maximum(own, _LEAST_OWN * np.median(own))
