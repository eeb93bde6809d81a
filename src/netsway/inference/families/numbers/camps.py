"""Camps, such as teams or households, that each have news of their own.

Fellow members show where their camp's news stands, and so look like sources. A series that all may
hear costs everybody a loading, which a small camp cannot pay for. So each person hears only one.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.screening.spectra import second_roots
from netsway.inference.constants import LONGEST
from netsway.inference.families.news import first_guess
from netsway.inference.families.numbers.momentum import STRIDES, strided
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.series import centred, less, own_residuals, unit

_MOST_PEOPLE = 2000  # Clustering holds a number for each pair.
_MOST = 64  # Camps. The filter holds a covariance for each pair of them.
_SMALLEST = 3  # What moves only a pair is no different from a tie.
_FADING = 0.8  # Of the past that is matched with a shock. Faster news shows within the step.
_REASSIGNMENTS = 3
_MOMENTUM = 2.7  # A z that camps of real ties pass at some stride in about 1 table of 100.


class Camps(NamedTuple):
    camp: Indices  # Each agent's, or -1.
    have_news: bool  # Whether the answers show it.

    @classmethod
    def of(cls, panel: NumberPanel) -> "Camps":
        """Keep the camps that are large enough, and of too many, the most alike."""
        everybody = cls(np.zeros(panel.shape[0], np.int64), False)
        if not 2 * _SMALLEST <= panel.shape[0] <= _MOST_PEOPLE:
            return everybody
        similarity = _similarity(*(ends[:, :LONGEST] for ends in panel.all_ends))
        cluster = _clusters(similarity)
        alike = np.bincount(cluster, np.vecdot(similarity, cluster[:, None] == cluster))
        large = np.flatnonzero(np.bincount(cluster) >= _SMALLEST)
        kept, number = large[np.argsort(-alike[large])[:_MOST]], np.full(len(alike), -1)
        number[kept] = np.arange(len(kept))
        camp = number[cluster]
        return cls(camp, _gather_momentum(panel, camp)) if len(kept) else everybody

    @property
    def series(self) -> int:
        return int(self.camp.max()) + 1

    def first_guess(self, panel: NumberPanel, shared: int) -> tuple[float, Matrix, Vector]:
        """Return that of `shared` series that all hear, and of the camps' own after them."""
        before, after = panel.all_ends
        loadings, guesses = np.zeros(len(before)), []
        for camp in range(self.series):
            own = self.camp == camp
            kept, loading, persistence = first_guess(before[own], after[own], 1)
            loadings[own] = loading[:, 0]
            guesses.append((kept, *persistence))
        kept, lasting = np.median(guesses, axis=0)
        if not shared:
            return kept, loadings[:, None], np.array([lasting])
        _, common, persistence = first_guess(before, after, shared)
        left = np.maximum(loadings**2 - np.vecdot(common, common), loadings**2 / 4)
        return kept, np.column_stack([common, np.sqrt(left)]), np.append(persistence, lasting)


def _gather_momentum(panel: NumberPanel, camp: Indices) -> bool:
    """Whether camps' means have a larger second root than their members' gaps from them.

    Lasting news gives them one. Without that, it cannot be told from ties that act within a step.
    """
    series = panel.series[:, : LONGEST + 1]
    known, member = (
        np.isfinite(series),
        np.float32(1) * (camp == np.arange(camp.max() + 1)[:, None]),
    )
    series = centred(series, known)
    means = member @ series / np.maximum(member @ known, 1)
    gaps = np.where(known, series - means[camp], np.nan)[camp >= 0]
    means = less(means, unit((1 - member) @ series))  # News that all hear has momentum too.
    both = zip(STRIDES, strided(panel, means.T), strided(panel, gaps.T), strict=False)
    return any(
        _excess_root(stride, strides, of_means, of_gaps) > _MOMENTUM
        for stride, (strides, of_means), (_, of_gaps) in both
    )


def _excess_root(stride: int, strides: int, means: Array, gaps: Array) -> float:
    """Return the z of the means' second root, beyond what averaging over each step would give.

    Weekly means of daily opinions have such a root too. It grows in step with the autocorrelation,
    so the gaps show how large it is, unless they fade too fast. A random walk has the largest.
    """
    root, of_gaps = second_roots(means).mean() - 1 / strides, max(second_roots(gaps).mean(), 0)
    slower = max(_autocorrelation(means) / max(_autocorrelation(gaps), 1e-3), 1)
    camps, members = means.shape[1], gaps.shape[1]
    variance = 1 / camps + (slower**2 - 1) / (members - camps)
    by_gaps = (root - slower * of_gaps) * math.sqrt(strides / variance)
    largest = 1 / (6 * stride - 2)  # The autocorrelation of a random walk's averaged changes.
    return float(max(by_gaps, (root - max(of_gaps, largest)) * math.sqrt(strides * camps)))


def _autocorrelation(values: Array) -> float:
    """Return the columns' mean correlation from one row to the next."""
    before, after = values[:-1].T, values[1:].T
    known = np.isfinite(before + after)
    return float(np.vecdot(unit(centred(before, known)), unit(centred(after, known))).mean())


def _similarity(before: Array, after: Array) -> Matrix:
    """Return how much more than the usual pair two people's shocks go together, [agent, agent].

    News shows within a step, and over later ones in both directions. A tie shows in only one.
    """
    shocks = unit(own_residuals(before, after)[1])
    shocks = unit(less(shocks, unit(shocks.sum(axis=0)[None])))
    past = shocks.copy()
    for span in 1, 2, 4, 8:  # A fading sum over 16 steps.
        past[:, span:] += _FADING**span * past[:, :-span]
    later = shocks[:, 1:] @ unit(past)[:, :-1].T
    similarity = (shocks @ shocks.T + np.minimum(later, later.T)).astype(float)
    np.fill_diagonal(similarity, 0)
    similarity -= similarity.sum() / (similarity.size - len(similarity))
    np.fill_diagonal(similarity, 0)
    return similarity


def _clusters(similarity: Matrix) -> Indices:
    """Join by average linkage, up to where the pairs inside have the largest z-score together.

    Each person then moves to the cluster whose members are over half as like them as is usual.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    top = similarity.max()
    tree = linkage(top - similarity[np.triu_indices(len(similarity), 1)], "average")
    sizes = np.append(np.ones(len(similarity)), tree[:, 3])
    pairs = sizes[tree[:, :2].astype(int)].prod(axis=1)
    inside, pairs = np.cumsum(pairs * (top - tree[:, 2])), np.cumsum(pairs)
    cut = np.argmax(inside / np.sqrt(pairs))
    cluster = fcluster(tree, tree[cut, 2], "distance").astype(np.int64)
    gains = similarity - inside[cut] / pairs[cut] / 2
    np.fill_diagonal(gains, 0)
    for _ in range(_REASSIGNMENTS):
        for agent, gain in enumerate(gains):
            cluster[agent] = np.bincount(cluster, gain, cluster.max() + 2).argmax()
    return cluster
