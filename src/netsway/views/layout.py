"""Where to draw each agent of a small network."""

import numpy as np

from netsway.arrays import Indices, Matrix, Vector

ROUNDS = 150  # Each visits every pair, so this sets the time of a drawing.


def place(strength: Matrix, groups: Indices, radii: Vector) -> Matrix:
    """Return (agents, 2) positions within [-1, 1], with tied agents close and none overlapping.

    These are Fruchterman and Reingold's forces. A pull to the group's centre keeps communities
    together, and one to the middle keeps agents without ties in sight.
    """
    count = len(groups)
    if count <= 3:
        return _plane(0.9 * np.exp(2j * np.pi * (np.arange(count) / count + 0.25)) * (count > 1))
    pull = np.sqrt(strength + strength.T)
    total = np.maximum(pull.sum(axis=1), 1e-300)
    pull = 3 * pull / np.sqrt(np.outer(total, total)).clip(1e-300)
    sizes = np.bincount(groups)

    random = np.random.default_rng(0)
    scatter = random.normal(size=count) + 1j * random.normal(size=count)
    spots = 0.6 * np.exp(2j * np.pi * groups / len(sizes)) + 0.15 * scatter
    spacing = 1 / np.sqrt(count)
    for temperature in np.linspace(0.1, 0.002, ROUNDS):
        apart = spots[:, None] - spots
        distance = np.abs(apart).clip(1e-3)
        centres = (np.bincount(groups, spots.real) + 1j * np.bincount(groups, spots.imag))[groups]
        force = (apart * (spacing**2 / distance**2 - pull * distance)).sum(axis=1)
        force += 1.5 * (centres / sizes[groups] - spots) - spots
        spots += force * np.minimum(0.2, temperature / np.abs(force).clip(1e-12))

    # Then discs that overlap, or nearly do, push each other apart.
    room = 1.15 * (radii[:, None] + radii) + 0.25 * spacing
    for _ in range(ROUNDS // 5):
        spots = _fitted(spots)
        apart = spots[:, None] - spots
        distance = np.abs(apart).clip(1e-9)
        spots += 0.4 * (apart / distance * (room - distance).clip(0)).sum(axis=1)
    return _plane(_fitted(spots))


def _fitted(spots: np.ndarray) -> np.ndarray:
    x, y = (2 * (part - part.min()) / np.ptp(part) - 1 for part in (spots.real, spots.imag))
    return x + 1j * y


def _plane(spots: np.ndarray) -> Matrix:
    return np.column_stack([spots.real, spots.imag])
