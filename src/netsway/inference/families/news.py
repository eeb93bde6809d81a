"""Where the fit of hidden news starts, and how its persistence and size are learnt."""

import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.errors import Message
from netsway.inference.constants import SLOWEST_NEWS, SURPRISING
from netsway.inference.search.fit import Fit, P
from netsway.inference.series import centred, chance_eigenvalue, own_residuals, unit


def main_loadings(before: Array, after: Array, count: int) -> Matrix:
    """Return the main components of what people's own opinions leave unexplained."""
    return _components(own_residuals(before, after)[1], count)[0]


def _pushes(before: Array, after: Array, count: int) -> tuple[float, Array]:
    """Return the share of an opinion kept beside `count` series of news, and all that it leaves.

    Slow news makes opinions look slow, so that share is taken from what sets people apart.
    """
    known = np.isfinite(before + after)
    before, after = centred(before, known), centred(after, known)
    axes = unit(_components(before, count)[0].T)
    apart, later = (values - axes.T @ (axes @ values) * known for values in (before, after))
    kept = float(np.clip(np.vdot(apart, later) / (np.vdot(apart, apart) + 1e-20), 0, 1))
    return kept, after - kept * before


def count_series(before: Array, after: Array, most: int) -> int:
    """Return how many patterns move people together, before any tie takes a share.

    Each must stand out from the variance that the stronger ones leave.
    """
    pushes = unit(_pushes(before, after, most)[1])
    sizes, steps = np.linalg.eigvalsh(pushes @ pushes.T)[::-1], int(pushes.any(axis=0).sum()) or 1
    for count in range(min(most, len(sizes))):
        rest = sizes[count:]
        if rest[0] <= rest.mean() * chance_eigenvalue(len(rest), steps, SURPRISING):
            return count
    return most


def first_guess(before: Array, after: Array, count: int) -> tuple[float, Matrix, Vector]:
    """Return estimates by moments: the share of an opinion kept, the loadings, and persistence."""
    kept, pushes = _pushes(before, after, count)
    loadings, series = _components(pushes, count)
    # A series is the news plus noise. Only the news is correlated from step to step.
    first, second = (np.vecdot(series[:, lag:], series[:, :-lag]) for lag in (1, 2))
    clear = first > 2 / np.sqrt(series.shape[1])
    persistence = np.maximum(first, clear * second / np.maximum(first, 1e-9)).clip(0.01, 0.98)
    share = np.where(clear, first / persistence, 1) * (1 - persistence**2)
    return kept, loadings * np.sqrt(share), persistence.astype(float)


def _components(values: Array, count: int) -> tuple[Matrix, Array]:
    """Return the loadings [agent, component] of the main components, and those at length 1."""
    rows, agents = unit(values), np.arange(len(values))
    axes = np.cos(np.outer(agents + 0.5, np.arange(count)) * np.pi / len(agents)).astype(np.float32)
    for _ in range(6):  # Orthogonal iteration, from the mean.
        axes = np.linalg.qr(rows @ (rows.T @ axes) + 1e-6 * axes)[0]
    series = unit(axes.T @ rows)
    loadings = values @ series.T / np.sqrt(np.maximum(np.count_nonzero(values, axis=1), 1))[:, None]
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1), series


def term_of_series(series: int, terms: int) -> Indices:
    """Return the term of news that each series belongs to. Camps' series all share the last."""
    return np.minimum(np.arange(series), terms - 1)


def naming_cost(camp: Indices) -> float:
    """Return the nats for naming everybody's camp, or -1 for none, in any order of the camps."""
    sizes = np.bincount(camp + 1)
    sizes = sizes[sizes > 0]
    entropy = float(sizes @ np.log(len(camp) / sizes))
    return entropy - math.lgamma(camp.max() + 2) + math.log(len(camp))


def camps_note(camp: Indices) -> Message:
    """Return the note that holds each of the user's agents' camp, or -1."""
    return Message(
        "Some of that news reaches one camp alone, as a team's or a household's does. Number of "
        "such camps: {count}.",
        "camps",
        count=int(camp.max()) + 1,
        camps=camp.tolist(),
    )


def refit_news(fit: Fit[P], news: Array, follows: Array) -> tuple[Fit[P], Vector]:
    """Return each term's persistence over a step, from its series' filtered means and variances.

    `follows` marks the steps that lead on to the next. The shocks should have a size of 1, and
    moving their size into the loadings speeds the fit up (parameter expansion; Liu et al. 1998).
    """
    mean, variance = news
    earlier, later = mean[:, :-1][:, follows], mean[:, 1:][:, follows]
    named = fit.likelihood.terms.named("news")
    term = term_of_series(len(mean), len(named))
    # One imagined step of persistence 1/2 settles it where there are no others.
    lasting, squares = (np.bincount(term, np.vecdot(earlier, part)) for part in (later, earlier))
    slope = ((lasting + 0.5) / (squares + 1)).clip(0, SLOWEST_NEWS)
    shocks = (later - slope[term, None] * earlier) ** 2 + variance[:, 1:][:, follows]
    shocks -= slope[term, None] ** 2 * variance[:, :-1][:, follows]
    factor = np.ones(fit.terms.shape[1])
    squares = (np.bincount(term, shocks.sum(axis=1)) + 1) / (np.bincount(term) * follows.sum() + 1)
    factor[named] = np.sqrt(squares.clip(0.1, 10))
    drift = max(fit.drift, float(np.abs(np.log(factor)).max()) * np.sqrt(2 * follows.sum()))
    prior = fit.term_prior.rescaled(factor)
    fit = fit.replace(terms=fit.terms * factor, term_prior=prior, drift=drift)
    return fit, slope
