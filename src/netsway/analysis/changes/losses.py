"""How badly each of several networks forecasts the same steps, listener by listener."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Matrix
from netsway.model.parameters import News

_LEAST_CHANCE = 0.005  # Of a vote, so that one which a fit ruled out does not decide alone.


def losses(line: Timeline, first: int, end: int, watches: Sequence[Watch]) -> Iterator[Array]:
    """Yield the log loss [network, step, listener] of one-step forecasts, piece by piece."""
    for piece in line.pieces(first, end):
        errors, usable = _errors(line, piece, watches)
        sizes = np.abs(errors)
        if watches[0].binary:
            yield -np.log(np.maximum(1 - sizes, _LEAST_CHANCE))
        else:  # Student's t with 4 degrees of freedom, on one scale for all the networks.
            scale = sizes.sum(axis=1).min(axis=0) / np.maximum(usable.sum(axis=0), 1)
            yield 2.5 * np.log1p((sizes / (scale + 1e-3 * scale.mean() + 1e-150)) ** 2 / 4)


def recent_losses(line: Timeline, first: int, watches: Sequence[Watch]) -> Matrix:
    """Return the log loss [network, listener] of the few steps from a moment on.

    The networks share their news and noise. News is one shock to all, so it is integrated out:
    counted once for each listener, it would crown whoever happened to move with it.
    """
    net = watches[0].network
    if not net.news or net.binary or not net.noise.all():
        return np.sum(
            [part.sum(axis=1) for part in losses(line, first, len(line.times), watches)], 0
        )
    piece = slice(line.firsts[first], len(line.steps))
    errors, usable = _errors(line, piece, watches)
    rows = line.steps.rows[piece]
    loss = _beside_news(errors, usable / net.noise**2, net.news, rows[:, None] == rows + 1)
    # Noisy answers make larger errors than the shocks do.
    return loss / max(2 * loss.sum(axis=1).min() / max(usable.sum(), 1), 1)


def _errors(line: Timeline, piece: slice, watches: Sequence[Watch]) -> tuple[Array, Array]:
    """Return the errors [network, step, listener], with 0 except where all can use the step."""
    steps = line.batch(piece, max(watch.network.lags for watch in watches))
    usable = np.all([watch.usable(steps) for watch in watches], axis=0)
    return np.where(usable, [steps.after - watch.forecast(steps) for watch in watches], 0), usable


def _beside_news(errors: Array, precision: Matrix, news: News, follows: Array) -> Matrix:
    """Return the normal log loss at the likeliest news, whose own cost the listeners share evenly.

    `precision` is that of each [step, listener], and `follows[t, u]` says that step t comes next
    after u in its run.
    """
    from scipy.sparse.linalg import splu

    (count, steps, size), loadings = errors.shape, news.loadings
    lasting = sparse.diags_array(news.persistence)
    # Each run starts at rest. The unknowns are the news at [step, series].
    first = np.where(follows.any(axis=1, keepdims=True), 1, np.sqrt(1 - news.persistence**2))
    shocks = sparse.diags_array(first.ravel()) - sparse.kron(sparse.csr_array(follows), lasting)
    prior = shocks.T @ shocks
    seen = sparse.block_diag([sparse.csr_array(loadings * row @ loadings.T) for row in precision])
    pulls = ((errors * precision) @ loadings.T).reshape(count, -1)
    likeliest = splu((prior + seen).tocsc()).solve(pulls.T).T
    left = errors - likeliest.reshape(count, steps, -1) @ loadings
    shared = np.vecdot(likeliest @ prior, likeliest)[:, None] / size
    return ((left**2 * precision).sum(axis=1) + shared) / 2
