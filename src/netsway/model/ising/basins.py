"""The metastable basins in which strongly tied groups come to rest, as pilot runs find them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from netsway.arrays import Array, Indices
from netsway.model.ising.runs import Runs
from netsway.model.ising.splitting import Group, nearest

PILOTS = 256  # Runs that look for basins. One that draws 2% of them is missed 1 time in 170.
WINDOWS = 8  # Spans for which they run: half to come to rest, and half to be watched.
_MOST_BASINS = 8  # Three groups that switch apart. Each pair of basins takes two ensembles.
_APART = 1.0  # Squared distance between centres: a quarter of what one vote's flip makes.
_NOISES = 5.0  # Times the noise in a distance, which chance alone hardly reaches.
_REMEMBERED = 0.1  # A vote's covariance over two windows, above which a basin hides others.
_CLOCK = 1 << 36  # The pilots' own random numbers.


@dataclass(frozen=True, eq=False)
class Basins:
    """The basins of one piece of a network."""

    rows: Indices
    """The piece's part of the state."""
    group: Group
    centres: Array
    """Mean spins [phase, basin, state] at even and at odd steps."""
    examples: list[Array]
    """Spins [state, runs] in each basin, at an even step."""

    def labels(self, spins: Array) -> Indices:
        return nearest(self.centres[0], spins[self.rows])


def find_basins(runs: Runs, slow: Array, window: int) -> list[Basins] | None:
    """Return the basins of each piece with a `slow` agent.

    The result is None if runs do not fall into a few kinds within `window` steps.
    """
    net, size = runs.net, runs.size
    ties = sparse.csr_array(
        net.ties_by_delay + sparse.diags_array(net.inertia, shape=(size, net.width))
    )
    spins, means = _pilot_runs(runs, window)
    found = []
    for label in np.unique(runs.pieces[slow]):
        rows = np.flatnonzero(np.tile(runs.pieces == label, net.lags + 1))
        members = _clustered(means[:, :, rows])
        if members is None:
            return None
        agents = rows[rows < size]
        centres = np.stack([means[:, :, rows][..., some].mean(axis=(0, 3)) for some in members], 1)
        group = Group(ties[agents][:, rows], net.field[agents])
        examples = [spins[rows][:, some] for some in members]
        found.append(Basins(rows, group, centres, examples))
    return found


def _pilot_runs(runs: Runs, window: int) -> tuple[Array, Array]:
    """Return the pilots' last spins, and their means [window, phase, state, pilot] at rest."""
    half, width = WINDOWS // 2, runs.net.width
    spins = runs.drawn(np.full(width, 0.5), PILOTS)
    # Coins may never fall to a shallow basin, so some pilots begin agreed, and some are mirrored.
    spins[:, : PILOTS // 16] = np.resize([1, -1], PILOTS // 16)
    spins = runs.advance(spins, 1, _CLOCK, window)
    spins[:, -PILOTS // 4 :] *= -1
    spins = runs.advance(spins, 1, _CLOCK + window, (half - 1) * window)
    means = np.zeros((half, 2, width, PILOTS), np.float32)
    for step in range(half * window):
        spins = runs.advance(spins, 1, _CLOCK + half * window + step, 1)
        means[step // window, (step + 1) % 2] += spins
    return spins, means / (window / 2)


def _clustered(means: Array) -> list[Indices] | None:
    """Return the pilots that kept to each basin throughout."""
    seen = means.reshape(len(means), -1, PILOTS) / math.sqrt(2)
    first, second = seen[:2].astype(float)
    # The product of two windows' differences is a squared distance, with no bias from their noise.
    products = first.T @ second
    distances = np.add.outer(products.diagonal(), products.diagonal()) - products - products.T
    noise = np.median(np.linalg.norm((first - second) ** 2, axis=0))
    near, left, centres = distances < max(_APART, _NOISES * noise), np.ones(PILOTS, bool), []
    while left.any():
        some = left & near[np.where(left, near[:, left].sum(axis=1), -1).argmax()]
        centres.append(np.mean((first + second)[:, some], axis=1) / 2)
        left &= ~some
    # A pilot that switched while it was watched makes a cluster that nobody keeps to.
    for _ in range(2):
        labels = np.array([nearest(np.array(centres), one) for one in seen])
        steady = (labels == labels[0]).all(axis=0)
        members = [np.flatnonzero(steady & (labels[0] == k)) for k in range(len(centres))]
        members = [some for k, some in enumerate(members) if 2 * len(some) > (labels[0] == k).sum()]
        if not members:
            return None
        centres = [seen[..., some].mean(axis=(0, 2)) for some in members]
    kept = np.concatenate(members)
    residuals = np.concatenate(
        [seen[..., some] - centre[:, None] for some, centre in zip(members, centres, strict=True)],
        2,
    )
    memory = 2 * (residuals[0] * residuals[-1]).mean(axis=1).max()
    whole = 1 < len(members) <= _MOST_BASINS and 2 * len(kept) > PILOTS and memory < _REMEMBERED
    return members if whole else None
