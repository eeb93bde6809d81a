"""What else goes on in each stretch of steps: news, jumps of the noise, and momentum."""

import math

import numpy as np

from netsway.analysis.changes.constants import MOST_CORRELATION
from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.search.shortlist import distinct
from netsway.inference.series import chance_eigenvalue, has_eigenvalue_above

_TOGETHER = 1.5  # The squared sum of errors over their sum of squares: 1 if they are independent.
_MOST_CONTRASTS = 2  # Series of news beside the mean. A season has two: a cosine and a sine.
_MOST_LEADERS = 4  # Whom a crowd follows in one stretch: an old and a new one, with two to spare.
_LEADER = 4.0  # The t that shows one. Among 1,000 people, chance gives it in one stretch of 15.
_FITTED = 4 + _MOST_LEADERS  # Degrees of freedom spent: those, the usual terms, and the candidate.
_DEPENDENT = 1e-12  # A series with less of its square left, after the others, repeats them.
# The least jump of the noise that splits a stretch: in a vote's slope, and in a log variance.
# Smaller ones hardly bias a score. To that, chance adds this many standard errors.
_VOTES_JUMP, _VARIANCE_JUMP, _JUMP_Z = 0.1, 0.3, 3
# A leader who starts to follow jumps up to this many times more, in mean square, without any noise.
_FOLLOWING = 1.5
_FROM_MODEL = 2 / 3  # Of a score's variance: see `model_share`.
# The mean squared surprise of votes is 1 under the model. Its trust fades from one to the other.
_TRUSTED, _DISTRUSTED = 1.15, 1.4


def shared_news(
    errors: Matrix, before: Matrix, last_move: Matrix, cuts: Indices, binary: bool
) -> list[Vector]:
    """Return the error and the opinion of each blend of people whose forecasts err together.

    So they do for a crowd that has turned to a new leader. The part of a blend's error that
    a few people's opinions foretold, beyond the blend's own, is therefore no news.
    """
    series = np.zeros((1 + _MOST_CONTRASTS, 2, len(errors)))
    for part in map(slice, cuts[:-1], cuts[1:]):
        for place, blend in enumerate(_blends(errors[part], binary)):
            news, opinion, move = (values[part] @ blend for values in (errors, before, last_move))
            usual = np.column_stack([opinion**0, opinion, move])
            series[place, :, part] = news - _foretold(news, before[part], usual), opinion
    return [line for pair in series if pair.any() for line in pair]


def _blends(errors: Matrix, binary: bool) -> list[Vector]:
    """Return weights by agent: even ones, and principal components of the rest that beat chance.

    The latter are news that moves camps apart, or a season in which people have their own phases.
    """
    (steps, agents), sums = errors.shape, errors.sum(axis=1)
    together = sums @ sums > _TOGETHER * np.einsum("ti,ti", errors, errors)
    blends = [np.full(agents, 1 / agents)] if together else []
    left = errors - errors.mean(axis=0)
    scale = 1 / (np.linalg.norm(left, axis=0) + 1e-100)
    if together:
        mean = sums - sums.mean()
        left -= np.outer(mean, mean @ left / (mean @ mean + 1e-300))
    left *= scale
    # Independent errors pass this edge in 2% to 11% of the stretches, which only costs some power.
    gram = left.T @ left if agents <= steps else left @ left.T
    edge = chance_eigenvalue(agents, _effective_steps(left) if binary else steps, spreads=0)
    if has_eigenvalue_above(gram, edge):
        _, sizes, axes = np.linalg.svd(left, full_matrices=False)
        blends += list(axes[sizes**2 > edge][:_MOST_CONTRASTS] * scale * left.any(axis=0))
    return blends


def _effective_steps(errors: Matrix) -> int:
    """Return how many steps of even noise would give the same chance correlations.

    Voters err together while they are split, and seldom once they agree. The components that this
    gives by chance would absorb much of a real rewiring. Each agent's errors have length 1, so the
    variance of a pair's correlation is the sum of their squared products.
    """
    (steps, agents), squares = errors.shape, errors * errors
    variances = (squares.sum(axis=1) ** 2).sum() - (squares * squares).sum()
    return math.ceil(steps / max(variances * steps / (agents * (agents - 1)), 1))


def _foretold(series: Vector, opinions: Matrix, usual: Matrix) -> Vector:
    """Return what the most telling people add to the `usual` forecast, by forward selection."""
    basis = np.linalg.qr(usual)[0]
    start, opinions = (values - basis @ (basis.T @ values) for values in (series, opinions))
    left, least = start, _DEPENDENT * np.vecdot(opinions.T, opinions.T) + 1e-300
    for _ in range(_MOST_LEADERS):
        sizes = np.vecdot(opinions.T, opinions.T) + least
        gains = (left @ opinions) ** 2 / sizes
        best = gains.argmax()
        if gains[best] * (len(left) - _FITTED) <= _LEADER**2 * abs(left @ left - gains[best]):
            break
        line = opinions[:, best] / math.sqrt(sizes[best])
        left, opinions = left - line * (line @ left), opinions - np.outer(line, line @ opinions)
    return start - left


def noise_jumps(ratio: Matrix, marks: Indices, binary: bool) -> Indices:
    """Return the marks around each jump of the noise, which no stretch should span.

    `ratio` has a numerator and a denominator for each step: of the mean squared surprise, or for
    votes of the slope of the surprises on the forecasts, which noise draws toward a half.
    """
    marks = distinct(np.clip(marks, 0, ratio.shape[1]))
    total, count = np.add.reduceat(ratio, marks[:-1], axis=1) + 1e-100
    level, least = (
        (total / count, _VOTES_JUMP) if binary else (np.log(total / count), _VARIANCE_JUMP)
    )
    chance = _JUMP_Z / np.sqrt(np.minimum(count[:-1], count[1:]))
    jumps = np.flatnonzero(np.abs(np.diff(level)) > least + chance)
    return marks[np.concatenate([jumps, jumps + 1, jumps + 2])]


def model_share(noise: Matrix, cuts: Indices) -> Vector:
    """Return, for each stretch, the share of a score's variance to take from the model.

    With 2/3 from the model and 1/3 from the votes, a martingale has a normal's tails even when
    surprises are rare. That holds only while the votes are no noisier than the model says.
    """
    squares, count = np.add.reduceat(noise, cuts[:-1], axis=1)
    return np.interp(squares / np.maximum(count, 1), (_TRUSTED, _DISTRUSTED), (_FROM_MODEL, 0))


def momentum(errors: Matrix, last_move: Matrix, cuts: Indices) -> Vector:
    """Return, for each stretch, how far surprises correlate with the last move, beyond chance."""
    pairs = (errors, last_move), (errors, errors), (last_move, last_move)
    both, first, second = (np.add.reduceat(a * b, cuts[:-1]) for a, b in pairs)
    correlation = (both / (np.sqrt(first) * np.sqrt(second) + 1e-300)).mean(axis=1)
    chance = 1 / np.sqrt(np.diff(cuts) * errors.shape[1])
    return correlation - np.clip(correlation, -chance, chance)


def inflation(errors: Vector) -> float:
    """Return how many times autocorrelation raises the variance of a sum of these errors."""
    correlation = float(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300))
    correlation = min(max(correlation, 0), MOST_CORRELATION)
    return (1 + correlation) / (1 - correlation)


def hidden_share(calm: float, restless: Array, spread: float) -> Array:
    """Return the share of a source's pull that new noise in their answers may hide (attenuation).

    Noise adds twice its variance to their mean squared jump, which went from `calm` to `restless`.
    `spread` is the variance of their opinion without that noise, net of the other regressors.
    """
    noise = np.maximum(restless - _FOLLOWING * calm, 0) / 2
    return noise / (noise + spread + 1e-100)
