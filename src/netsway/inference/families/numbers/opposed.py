"""Negative ties on a panel too short to show any one of them.

Ties of either sign make the others' opinions foretell a listener's changes a little better than
chance, and all listeners together show that. Positive ones would also make the mean opinion slow.
Where it is not, their signs cancel, and a nudge may push some listeners the other way.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Vector
from netsway.inference.constants import FAINT_TIES
from netsway.inference.families.faint import (
    drawn_from,
    drawn_ties,
    most_unseen,
    random_sources,
    spike_and_slab,
)
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.series import unit
from netsway.model.network import Network

_MOST_TAKEN = 0.75  # Of an anchor. With less left, the view that it holds could be anywhere.
_UNEVEN = 0.3  # The relative error of the excess that ties bring, as their number and sizes vary.


def unseen_opposed(panel: NumberPanel, fit: NumberFit, faint: Vector, seen: Vector) -> Vector:
    """Return each draw's summed size of a listener's ties if some are negative, and else 0.

    Without negative ties, that sum is the draw's `faint` pull, plus its ties that were `seen`.
    """
    excess, error, rise = _excess(panel, fit)

    def logs(total: Vector) -> Vector:
        expected = rise * total**2 / FAINT_TIES
        variance = error**2 + (_UNEVEN * expected) ** 2
        return -((excess - expected) ** 2 / variance + np.log(variance)) / 2

    sizes, prior = spike_and_slab(0, most_unseen(panel), odds=0)
    opposed = logs(sizes) + prior - np.logaddexp.reduce(prior)
    # Half of the faint pull's prior is at 0, where it lies if signs cancel (Savage and Dickey).
    opposed += np.log(2 * np.mean(faint < 1e-9) + 1e-9)
    opposed[0] = np.logaddexp.reduce(logs(faint + seen)) - np.log(len(faint))
    if opposed[0] > np.logaddexp.reduce(opposed[1:]):  # The prior odds are even.
        return np.zeros(len(faint))
    return drawn_from(sizes[::-1], opposed[::-1], len(faint))  # Largest where `faint` is least.


def with_opposed_ties(net: Network, panel: NumberPanel, totals: Vector, seed: int) -> Network:
    """Give each draw random ties of either sign, out of the anchors, until they reach its total.

    Nobody's usual opinion moves, nor how much of a nudge they keep for a step.
    """
    unsure, agents, rng = net.uncertainty, len(net.agents), np.random.default_rng(seed)
    assert unsure is not None
    anchor, view = unsure.terms["anchor"], unsure.terms["view"]
    held = abs(unsure.samples).sum(axis=1).reshape(anchor.shape) + unsure.terms.get("openness", 0)
    place = np.argsort(panel.order)
    missing = np.maximum(totals - held.mean(axis=1), 0)[:, None]
    taken = np.minimum(missing, _MOST_TAKEN * anchor) * panel.moving[place]
    source = panel.order[random_sources(len(anchor), agents, rng)]
    # Half of the total is negative, and all that the draw holds so far is positive.
    negative = rng.random(source.shape) * missing[..., None] < totals[:, None, None] / 2
    source, sign = source[:, place], 1 - 2 * negative[:, place]
    size = taken[..., None] / FAINT_TIES * (panel.known > 0)[place][source]
    ties = drawn_ties(size * sign, source, unsure.samples.shape)
    heard = (
        net.middle + sign * (panel.centre + panel.scale * panel.means[place] - net.middle)[source]
    )
    left = anchor - size.sum(axis=2)
    view = view + (size * (view[..., None] - heard)).sum(axis=2) / np.maximum(left, 1e-12)
    terms = unsure.terms | {"anchor": left, "view": view}
    return net.replace(uncertainty=replace(unsure, samples=unsure.samples + ties, terms=terms))


def _excess(panel: NumberPanel, fit: NumberFit) -> tuple[float, float, float]:
    """Return by how much a listener's squared z-scores of all sources exceed chance, on average.

    Also return its standard error, and its rise with the sum of their squared weights. Chance is
    what the same series give when they are shifted far apart in time.
    """
    likelihood, listed, listeners = fit.likelihood, fit.shortlist, np.flatnonzero(panel.moving)
    assert isinstance(likelihood, NumberLikelihood)
    path, noise = _centred(likelihood.path(panel)[:, panel.inside]), fit.noise[listeners]
    ties = csr_array((fit.coefficient, listed.source, listed.starts), (len(path),) * 2)[listeners]
    left = likelihood.residuals(panel, fit.rows(listeners)).residuals[:, panel.inside]
    # What the fit's own ties explain is put back, since they were picked for explaining it.
    left = _centred(left + (left != 0) * (ties @ path) / np.sqrt(noise[:, None]))
    sources, steps = unit(path), path.shape[1]
    own = sources[listeners]
    left = unit(left - own * np.vecdot(left, own)[:, None])
    by_listeners, by_sources = left.T @ left, sources.T @ sources  # As [step, step].

    def squares(shift: int) -> float:
        selves = np.vecdot(np.roll(left, shift, axis=1), own)
        pairs = np.vdot(np.roll(by_listeners, shift, axis=(0, 1)), by_sources)
        return float(steps * (pairs - selves @ selves) / len(listeners))

    chance = np.array([squares(shift) for shift in range(steps // 5, steps - steps // 5)])
    error = max(float(chance.std()), np.sqrt(2 * len(path) / len(listeners)))
    rise = float(path.var(axis=1).mean() * panel.known.mean() / noise.mean())
    return squares(0) - float(chance.mean()), error, rise


def _centred(series: Array) -> Array:
    return series - series.mean(axis=1, keepdims=True, dtype=float)
