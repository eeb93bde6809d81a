"""Circles that follow a fashion of their own, which a fit without them takes for ties.

Ties explain how people follow each other, but not why they change together. Where they do, people
are clustered by their words, and each person's crowd leans toward their own circle.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from netsway.arrays import Array, Indices, Matrix
from netsway.errors import Message, of_kind
from netsway.inference.constants import PART
from netsway.inference.families.choices.mixture import Mixture, fit_mixture
from netsway.inference.families.choices.panel import ALONE, MET, WordPanel
from netsway.inference.families.choices.sampler import Shares
from netsway.inference.families.spectral import partitions
from netsway.model.network import Network

_SMALLEST = 3  # People in a mean circle. The crowd of a pair would be a tie.
_ANSWERS = 50_000  # So many give the group's shares to within about 0.01.


def change_together(panel: WordPanel, shares: Shares) -> bool:
    """Whether the words that likely sources take up in the same step add to what the fit knows.

    If the fit is right they add nothing, and chance gives a gain of `PART` in 1 table of 140.
    """
    likely = np.flatnonzero(shares.probability * expit(shares.score) > 0.5)
    if not len(likely):
        return False
    ends = np.divmod(shares.keys[likely], agents := len(panel.said))
    ties = csr_array((shares.ties[:, likely].mean(axis=0), ends), (agents, agents))
    listeners = np.unique(ends[0])
    listeners = listeners[:: -(-len(listeners) * panel.said.shape[1] // _ANSWERS)]
    fitted, rows = shares.chances(panel), []
    for i in listeners:
        own = slice(*ties.indptr[i : i + 2])
        sources, weights = ties.indices[own], ties.data[own]
        said = panel.said[sources]
        changed = (said >= 0) & (said != panel.held[sources])
        alike, total = weights @ (changed & (said == panel.said[i])), weights @ changed
        shown = panel.counted[i] & (total > 0)
        rows.append(np.column_stack([fitted[i, shown], alike[shown] / total[shown]]))
    chances = np.vstack(rows)
    return fit_mixture(chances).log_likelihood - float(np.log(chances[:, 0]).sum()) > PART


def find_circles(panel: WordPanel) -> Indices | None:
    """Return each agent's circle, if some split gains more than it takes to name everyone's."""
    agents, answers = len(panel.said), _some_answers(panel)
    scale = panel.counted.sum() / len(answers[0])
    without = fit_mixture(panel.ways[answers]).log_likelihood
    best, most, found = 0.0, agents // _SMALLEST, None
    for circle in partitions(_agreement(panel), agents, most):
        count = int(circle.max()) + 1
        if found is not None and count > 2 * (found.max() + 1):
            break
        gain = _beside_the_crowd(panel, panel.ways_within(circle)).log_likelihood - without
        if count > 1 and (evidence := scale * gain - agents * math.log(count)) > best:
            best, found = evidence, circle
    return found


def in_circles(panel: WordPanel, circle: Indices) -> WordPanel:
    """Return the panel in which each way that needs others blends the circle with the crowd."""
    within = panel.ways_within(circle)
    shares = _beside_the_crowd(panel, within).shares
    ways = panel.ways.copy()
    within -= ways[:, :, ALONE:]
    within *= shares[MET:] / (shares[MET:] + shares[ALONE:MET])
    ways[:, :, ALONE:] += within
    return replace(panel, ways=ways.clip(0, out=ways))


def circles_note(panel: WordPanel, circle: Indices) -> Message:
    return Message(
        "People change their words together in {count} circles, as under a fashion of each "
        "circle's own. Only what goes beyond that is taken for ties.",
        "circles",
        count=len(np.unique(circle)),
        circles=circle[np.argsort(panel.order)].tolist(),
    )


def as_fitted(panel: WordPanel, network: Network) -> WordPanel:
    """Return the panel with the circles that the network's fit allowed for, if any."""
    notes = of_kind(network.notes, "circles")
    return in_circles(panel, np.array(notes[-1].facts["circles"])[panel.order]) if notes else panel


def _some_answers(panel: WordPanel) -> tuple[Array, ...]:
    cells = np.flatnonzero(panel.counted)
    return np.unravel_index(cells[:: -(-len(cells) // _ANSWERS)], panel.said.shape)


def _beside_the_crowd(panel: WordPanel, within: Array) -> Mixture:
    answers = _some_answers(panel)
    return fit_mixture(np.hstack([panel.ways[answers], within[answers]]))


def _agreement(panel: WordPanel) -> Callable[[Matrix], Matrix]:
    """Return the product with the centred matrix of how often two people say the same."""
    agent, column = np.nonzero(panel.counted)
    cell = np.unique(column * panel.words + panel.said[agent, column], return_inverse=True)[1]
    sizes = panel.counted.sum(axis=1)[agent] ** -0.5
    said = csr_array((sizes, (agent, cell)), (len(panel.said), cell.max() + 1))

    def product(weights: Matrix) -> Matrix:
        # A column at a time, since there may be as many cells as answers.
        weights = np.column_stack([said @ (each @ said) for each in (weights - weights.mean(0)).T])
        return weights - weights.mean(axis=0)

    return product
