"""A crowd turns from one leader to another: the evidence of all the listeners, pooled by source.

Tie by tie, such a change is faint, and what the listeners share passes for news. So the crowd's
mean move is regressed on the two leaders, on each side of a moment (Quandt, 1960). News is then
part of the noise. The lead must pass from one to the other, which no change of scale brings about.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netsway.analysis.changes.changed_ties import KEPT, Changed
from netsway.analysis.changes.constants import SURE
from netsway.analysis.changes.pace import root_of_pace
from netsway.analysis.changes.stretches import hidden_share, inflation
from netsway.analysis.changes.successor_odds import with_ridge
from netsway.analysis.changes.timeline import Timeline
from netsway.arrays import Array, Indices, Matrix
from netsway.model.network import Network

_FEWEST_AGENTS, _MOST_AGENTS = 4, 100  # Two leaders and a crowd; the cost grows as the square.
_HUB = 0.25  # Of the agents. Most follow each leader, and a fit to both sides sees a part of that.
_VOTERS_HUB = 0.6  # Votes are too alike to part two leaders, so a fit gives one the whole crowd.
_SHORTEST_SIDE = 20  # Steps.
_LATEST = 1000  # Steps looked at. An older change has had the time to show in single ties.
_COARSE = 40  # The most moments at which the two leaders are sought.
_LEADS = 2.5  # The t by which each leader must lead on their own side.
_SLACK = 0.02  # No model is exact: a pull on the crowd of this size may come and go.
_FEWEST_APART = 8  # Independent errors that a side must be worth, for a t to mean anything.


class Handover(NamedTuple):
    moment: int
    old: int
    new: int

    def ties(self, earlier: Network, later: Network) -> Changed:
        """Name the ties that the old leader lost and the new one gained, as the fits have them."""
        size = len(earlier.agents)
        before, after = (net.to_scipy().toarray().T for net in (earlier, later))
        named = np.zeros((size, size), bool)
        for leader, more, less in ((self.old, before, after), (self.new, after, before)):
            named[:, leader] = np.maximum(less[:, leader], 0) < KEPT * more[:, leader]
        np.fill_diagonal(named, False)
        return Changed(np.flatnonzero(named), before[named], after[named])


def may_hide_handover(network: Network) -> bool:
    """Whether a fit looks as one across a change of leader does: a hub, a crowd, news, few ties."""
    if (ties := network.uncertainty) is None:
        return not network.binary
    size = len(network.agents)
    followers = np.bincount(ties.source, ties.probability, size).max()
    if network.binary:
        return bool(followers >= _VOTERS_HUB * size)
    shared = network.news or network.openness.any()
    return bool(shared or followers >= _HUB * size or (ties.probability >= 0.5).sum() < size)


def handover(
    line: Timeline, first: int, end: int, persistence: float = 0.0, fit: Network | None = None
) -> Handover | None:
    """Return the likeliest change of leader between two moments, if it is sure.

    News of this `persistence` is taken out by quasi-differences (Cochrane and Orcutt, 1949). The
    controls hold the crowd's last move and level, so only the leaders' opinions need them.
    A `fit` to these moments says whether their pace is uneven.
    """
    first = max(first, int(line.firsts.searchsorted(line.firsts[end] - _LATEST)))
    size, marks = len(line.data.agents), line.firsts[first : end + 1] - line.firsts[first]
    if not _FEWEST_AGENTS <= size <= _MOST_AGENTS or marks[-1] < 3 * _SHORTEST_SIDE:
        return None
    steps = line.batch(places := slice(line.firsts[first], line.firsts[end]))
    root = root_of_pace(line, places, fit)
    opinions, move = steps.before - steps.before.mean(axis=0), steps.after - steps.before
    usable = steps.seen & ~np.isnan(move)
    move = np.where(usable, move, 0)
    heard = opinions - persistence * (opinions - steps.last_move) if persistence else opinions

    def table(crowd: Array, leaders: Array) -> Matrix:
        """Return columns of the controls, the leaders' opinions and the crowd's move."""
        count = np.maximum(crowd.sum(axis=1), 1)
        level, last, moved = (
            np.einsum("ti,ti->t", part, crowd) / count for part in (opinions, steps.last_move, move)
        )
        pace = root[:, 0] ** 2
        columns = [count**0, steps.drivers, level, last / pace, leaders, moved / pace]
        return root * np.column_stack(columns)

    if (pair := _rivals(table(usable, heard), size, marks)) is None:
        return None
    usable[:, pair] = False
    whole = steps.seen[:, pair].all(axis=1) & usable.any(axis=1)
    rows, marks = table(usable, heard[:, pair])[whole], np.append(0, whole.cumsum())[marks]
    jumps = (steps.last_move[:, pair] / root)[whole] ** 2
    if not len(cuts := _cuts(marks)):
        return None
    grams, counts = _sides(rows, marks[cuts])
    squares_left = _partial(grams, rows.shape[1] - 1)[..., 0, 0]
    cut = cuts[(counts * np.log(np.maximum(squares_left, 1e-300) / counts)).sum(axis=0).argmin()]
    early, late = np.split(rows, [marks[cut]])
    lead, variance = np.transpose([_contrast(early, [1, -1]), _contrast(late, [-1, 1])])
    if not (lead > _LEADS * np.sqrt(variance)).all():
        return None
    # Each leader's answers may be noisier on the side where they seem not to lead.
    before, after = (side.mean(axis=0) for side in np.split(jumps, [marks[cut]]))
    old = 1 - hidden_share(before[0], after[0], _spread(early, -3) / (1 + persistence**2))
    new = 1 - hidden_share(after[1], before[1], _spread(late, -2) / (1 + persistence**2))
    swing, variance = np.add(_contrast(early, np.r_[old, -1]), _contrast(late, np.r_[-1, new]))
    # Any two people might have been picked, and that many chances are paid for.
    evidence = max(swing, 0) ** 2 / variance / 2 - np.log(size * (size - 1))
    return Handover(first + int(cut), *pair) if evidence >= SURE else None


def _spread(rows: Matrix, leader: int) -> float:
    """Return the variance of a leader's column, net of the controls."""
    controls = rows.shape[1] - 3
    return float(_partial(rows.T @ rows, controls)[leader, leader]) / len(rows)


def _cuts(marks: Indices) -> Indices:
    """Return the moments that leave enough steps on each side."""
    return np.flatnonzero(np.minimum(marks, marks[-1] - marks) >= _SHORTEST_SIDE)


def _sides(rows: Matrix, cuts: Indices) -> tuple[Array, Array]:
    """Return the Gram matrices [side, cut] of the rows before and after each cut, and counts."""
    return _both_sides(rows[:, :, None] * rows[:, None], cuts), np.array([cuts, len(rows) - cuts])


def _both_sides(rows: Array, cuts: Indices) -> Array:
    """Return the sums [side, cut] of the rows before and after each cut. Cuts may repeat."""
    distinct, place = np.unique(cuts, return_inverse=True)
    totals = np.add.reduceat(rows, np.append(0, distinct)).cumsum(axis=0)
    return np.array([totals[place], totals[-1] - totals[place]])


def _partial(grams: Array, controls: int) -> Array:
    """Return the Gram matrices of the other columns, with the first ones regressed out."""
    own, cross = grams[..., :controls, :controls], grams[..., :controls, controls:]
    return grams[..., controls:, controls:] - cross.mT @ np.linalg.solve(with_ridge(own), cross)


def _rivals(rows: Matrix, size: int, marks: Indices) -> list[int] | None:
    """Return who best foretells the crowd before some moment, and who else does after it."""
    if not len(cuts := _cuts(marks)):
        return None
    cuts, controls = marks[cuts[:: len(cuts) // _COARSE + 1]], rows.shape[1] - size - 1
    # Of each Gram matrix, only the diagonal and the rows of the controls and the move are needed.
    wanted = (*(rows[:, [k]] for k in (*range(controls), -1)), rows)
    products = np.stack([_both_sides(rows * factor, cuts) for factor in wanted], axis=2)
    cross, counts = products[:, :, :controls, controls:], np.array([cuts, len(rows) - cuts])
    slopes = np.linalg.inv(with_ridge(products[:, :, :controls, :controls])) @ cross
    with_move = products[:, :, -2, controls:] - (slopes[..., -1:].mT @ cross)[:, :, 0]
    squares = np.maximum(products[:, :, -1, controls:] - (slopes * cross).sum(axis=2), 1e-100)
    match = np.clip(with_move[..., :-1] / np.sqrt(squares[..., :-1] * squares[..., -1:]), 0, 0.999)
    t = match * np.sqrt(counts[..., None] / (1 - match**2))
    leaders = t.argmax(axis=2)
    weaker = t.max(axis=2).min(axis=0) * (leaders[0] != leaders[1])
    return leaders[:, weaker.argmax()].tolist() if weaker.max() > _LEADS else None


def _contrast(rows: Matrix, weights: ArrayLike) -> tuple[float, float]:
    """Return this weighted sum of the two leaders' pulls, and its variance.

    It is the larger of the usual variance and White's (1980), and more under autocorrelation.
    """
    inputs, move = rows[:, :-1], rows[:, -1]
    solver = np.linalg.pinv(inputs)
    residuals, shares = move - inputs @ (solver @ move), np.dot(weights, solver[-2:])
    variance = max(shares @ shares * np.mean(residuals**2), shares**2 @ residuals**2)
    # Beside a lull, a few steps carry the whole fit. Kish's count is a third of n for normal moves.
    telling = min(3 * (move @ move) ** 2 / ((move**4).sum() + 1e-300), len(rows))
    if telling < _FEWEST_APART * (inflated := inflation(residuals)):
        return 0.0, np.inf
    variance *= inflated * len(rows) / max(len(rows) - rows.shape[1], 1)
    return float(shares @ move), variance + _SLACK**2
