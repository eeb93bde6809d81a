"""The slow chain of a group's switches between its basins: a Markov state model."""

import itertools
import math

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.ising.basins import PILOTS, WINDOWS, Basins, find_basins
from netsway.model.ising.runs import MOST_WORK, Runs
from netsway.model.ising.splitting import SPANS, switching_rate

_WINDOWS = (64, 256)  # Steps in which votes mix within a basin; sticky ones take longer.
_FEWEST = 3  # Ensembles for each rate, whose spread gives its error.
_MOST_RUNS = 1024  # In an ensemble. Further work goes into further ensembles.
_OVERHEAD = 2048  # Weighted votes that take as long as the calls of one step.
_GOOD = 0.012  # The standard error in a chance at which measuring stops, as for plain runs.
_LEAST_SPREAD = 0.05  # Of the log rates. A few ensembles may agree better by chance.
_NEVER, _UNKNOWN = 1e-250, 100.0  # The rate of a switch that no run made, and the error in its log.
_SQUARINGS = 900  # 2⁹⁰⁰ steps outlast even that rate.
_FADED = 10  # Relaxation times, after which only the slowest mode is left, far above rounding.


class Switches:
    def __init__(self, basins: Basins, window: int, runs: int, sloped: bool) -> None:
        self.basins, self.window, self._runs, self._sloped = basins, window, runs, sloped
        self.agents: Indices = basins.rows[: len(basins.group.field)]
        self._count, self._rng = len(basins.examples), np.random.default_rng(0)
        self._rates: list[Matrix] = []
        self._slopes: list[Array] = []

    def measure(self) -> None:
        """Add one ensemble for each ordered pair of basins."""
        basins, rates = self.basins, np.zeros((self._count, self._count))
        slopes = np.zeros((*rates.shape, len(self.agents)))
        for pair in itertools.permutations(range(self._count), 2):
            starts = self._rng.choice(basins.examples[pair[0]], self._runs, axis=1)
            rates[pair], slopes[pair] = switching_rate(
                basins.group, basins.centres, pair, starts, self.window, self._sloped, self._rng
            )
        self._rates.append(rates.clip(_NEVER))
        self._slopes.append(slopes)

    def error(self, steps: float) -> float:
        """Return the standard error of the least certain chance of a 1, `steps` after any basin."""
        rates, votes = np.mean(self._rates, axis=0), self.basins.centres[0] / 2
        spread = np.log(self._rates).std(axis=0, ddof=1).clip(_LEAST_SPREAD)
        # The mean of a few widely spread estimates mostly falls short, by half the logs' variance.
        errors = spread / math.sqrt(len(self._rates)) + spread**2 / 2 * (spread > 1)
        errors = np.where(rates <= 2 * _NEVER, _UNKNOWN, errors.clip(None, _UNKNOWN))
        usual, variance = _moves(rates, steps) @ votes, np.zeros(votes.shape)
        for pair in itertools.permutations(range(self._count), 2):
            others = np.array([rates, rates])
            others[:, pair[0], pair[1]] *= np.exp([errors[pair], -errors[pair]])
            variance += np.max([(_moves(one, steps) @ votes - usual) ** 2 for one in others], 0)
        return math.sqrt(variance.max())

    def later(self, spins: Array, steps: float) -> tuple[Array, Vector]:
        """Return the piece's part of the `spins` an even number of `steps` later, and its mean."""
        basins, rng = self.basins, np.random.default_rng(1)
        chances = _moves(np.mean(self._rates, axis=0), steps)[basins.labels(spins)]
        labels = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)
        after = np.empty((len(basins.rows), len(labels)), np.int8)
        for basin, examples in enumerate(basins.examples):
            after[:, labels == basin] = rng.choice(examples, np.sum(labels == basin), axis=1)
        return after, chances.mean(axis=0) @ basins.centres[0]

    @property
    def memory(self) -> float:
        """The steps after which nothing changes in the shares of what is left of any nudge."""
        return _FADED * np.abs(np.linalg.inv(self._grounded()[0])).sum(axis=1).max()

    def effects(self, weights: Vector, steps: float) -> Vector:
        """Return each vote's effect on `weights @ votes` by way of switches.

        It is taken `steps` later, or at `inf` summed over all steps after the first `window`.
        """
        rates = np.mean(self._rates, axis=0)
        rest = _moves(rates, math.inf)[0]
        adjoint = self.basins.centres[:, :, : len(weights)].mean(axis=0) @ weights / 2
        if steps == math.inf:
            (system, others), gaps = self._grounded(), adjoint - rest @ adjoint
            adjoint, steps = np.zeros(self._count), self.window
            adjoint[others] = np.linalg.solve(system, gaps[others])
        adjoint = _moves(rates, steps) @ adjoint
        gains = rest[:, None] * (adjoint - adjoint[:, None])
        return np.einsum("ab,abi->i", gains, np.mean(self._slopes, axis=0))

    def _grounded(self) -> tuple[Matrix, Array]:
        """Return the Laplacian of the rates without the likeliest basin, and the other basins."""
        rates = np.mean(self._rates, axis=0) * (1 - np.eye(self._count))
        others = np.arange(self._count) != _moves(rates, math.inf)[0].argmax()
        return (np.diag(rates.sum(axis=1)) - rates)[others][:, others], others


def affordable(runs: Runs, work: int, fewest: int) -> bool:
    """Whether `work` allows ensembles of `fewest` runs, even between just two basins."""
    return _ensemble_runs([(2, runs.net.width)], _WINDOWS[0], work // runs.draws) >= fewest


def measured_switches(
    runs: Runs, slow: Array, steps: float, work: int, fewest: int, sloped: bool = False
) -> list[Switches]:
    """Measure the switches of the pieces with a `slow` agent, well enough for a span of `steps`.

    The list is empty if there are no clear basins, or if `work` allows under `fewest` runs.
    """
    if not (slow.any() and affordable(runs, work, fewest)):
        return []
    for window in _WINDOWS:
        if PILOTS * WINDOWS * window * runs.net.width * runs.draws > MOST_WORK:
            return []
        if pieces := find_basins(runs, slow, window):
            break
    else:
        return []
    shapes = [(len(basins.examples), len(basins.rows)) for basins in pieces]
    count = _ensemble_runs(shapes, window, work // runs.draws)
    if count < fewest:
        return []
    switches = [Switches(basins, window, min(count, _MOST_RUNS), sloped) for basins in pieces]
    for piece in switches:
        for done in range(max(_FEWEST * count // _MOST_RUNS, _FEWEST)):
            if done >= _FEWEST and piece.error(steps) < _GOOD:
                break
            piece.measure()
    return switches


def _ensemble_runs(shapes: list[tuple[int, int]], window: int, work: int) -> int:
    """Return the runs that `work` allows each ensemble, for pieces of (basins, width)."""
    pairs, widths = np.array([(count * (count - 1), width) for count, width in shapes]).T
    return int((work / (_FEWEST * SPANS * window) - _OVERHEAD * pairs.sum()) / (pairs @ widths))


def _moves(rates: Matrix, steps: float) -> Matrix:
    """Return [from, to] the chances of the basins, `steps` later. Squaring subtracts nothing."""
    count = _SQUARINGS if steps == math.inf else math.ceil(math.log2(steps + 1))
    moves = rates.clip(None, 1 / len(rates)) * (1 if steps == math.inf else steps / 2**count)
    moves += np.diag(1 - moves.sum(axis=1))
    for _ in range(count):
        if np.ptp(moves, axis=0).max() < _NEVER:
            break
        moves = moves @ moves
        moves /= moves.sum(axis=1, keepdims=True)
    return moves
