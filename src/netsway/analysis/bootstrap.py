"""`bootstrap`: how much the ties depend on which runs were observed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from netsway.analysis.refits import refitting
from netsway.arrays import Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.infer import fit_network
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.model.checks import whole_number
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

FEWEST_RUNS = 5  # Four runs have only 35 different resamples.
FEWEST_RESAMPLES = 20  # With fewer, none would lie beyond an end of a 90% interval.


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The fit to all the runs, and the fits to resampled runs.

    A weight is that of the tie given that it exists, or 0 if it was screened out. Weighing it by
    its probability would pile resamples up at 0, where a bootstrap's intervals fail.
    """

    network: Network
    resamples: tuple[csr_array, ...]  # Weights, as [source, target].
    found: csr_array  # The share of the resamples in which each tie is likely.
    widening: float  # Of the resamples' spread, which is too narrow with few runs.

    def __repr__(self) -> str:
        return f"Bootstrap({len(self.resamples):,} resamples of {self.network!r})"

    def edges(self, min_probability: float = 0.5) -> pd.DataFrame:
        """List the network's ties, as `Network.edges` does, and how they vary over the resamples.

        `found` is the share of resamples in which the tie is likely. `resampled_low` and
        `resampled_high` span 90% of its weight.
        """
        ties = self.network.edges(min_probability)
        # The share p is taken at rank p (n + 1): the usual rule is too narrow for few resamples.
        low, high = np.quantile(self._weights(ties)[1:], INTERVAL, axis=0, method="weibull")
        found = _cells(self.found, *self._ends(ties))
        return ties.assign(found=found, resampled_low=low, resampled_high=high)

    def compare(self, other: "Bootstrap", min_probability: float = 0.5) -> pd.DataFrame:
        """Compare the weight of each tie that either network lists, among shared agents.

        `difference` is `weight` less `other`. `low` and `high` span 90% of it, for each tie on its
        own, provided that the two conditions have no run in common.
        """
        if not isinstance(other, Bootstrap):
            raise NetswayError("compare takes another bootstrap. Run bootstrap on both conditions.")
        shared = _shared_agents(self.network, other.network)
        ties = pd.concat([side.network.edges(min_probability) for side in (self, other)])
        ties = ties[ties["source"].isin(shared) & ties["target"].isin(shared)]
        ties = ties[["source", "target"]].drop_duplicates(ignore_index=True)
        ours, theirs = self._weights(ties), other._weights(ties)
        spans = np.empty((len(ties), 2))
        for tie in range(len(ties)):  # The conditions are independent, so every pairing counts.
            spans[tie] = np.quantile(ours[1:, tie, None] - theirs[1:, tie], INTERVAL)
        table = ties.assign(weight=ours[0], other=theirs[0], difference=ours[0] - theirs[0])
        return table.assign(low=spans[:, 0], high=spans[:, 1])

    def _ends(self, ties: pd.DataFrame) -> tuple[Indices, Indices]:
        agents = self.network.agents
        return agents.get_indexer(ties["source"]), agents.get_indexer(ties["target"])

    def _weights(self, ties: pd.DataFrame) -> Matrix:
        """Return the ties' weights in the whole fit, then a widened row for each resample."""
        ends = self._ends(ties)
        drawn = np.array([_cells(fit, *ends) for fit in self.resamples])
        middle = np.median(drawn, axis=0)
        wide = middle + self.widening * (drawn - middle)
        # Widening gives no tie a sign that no resample has.
        wide[np.where(wide < 0, drawn.min(axis=0) >= 0, drawn.max(axis=0) <= 0)] = 0
        return np.vstack([_cells(self.network.to_scipy(0), *ends), wide])


def resample_runs(
    data: Observations, network: Network, options: FitOptions, resamples: int
) -> Bootstrap:
    """Refit to runs drawn with replacement, within each topic. `network` is the fit to all."""
    resamples = whole_number(resamples, "resamples", FEWEST_RESAMPLES)
    if (runs := np.bincount(data.run_topic).min()) < FEWEST_RUNS:
        each = "" if data.topics is None else " of each topic"
        raise NetswayError(
            "A bootstrap needs {fewest} runs or more{each}, and found {runs}. Name the column that "
            "separates runs with {option}, or use the intervals that infer gives.",
            kind="too-few-runs",
            fewest=FEWEST_RUNS,
            each=each,
            runs=int(runs),
            option=Option("run"),
        )
    size = 16 * (network.to_scipy(0).nnz + len(data.agents)) + 8 * len(data.runs)
    require_memory(resamples * size, f"{resamples:,} resamples", "Ask for fewer.")
    each_fit = replace(refitting(options, network), kept=_kept(network), workers=None, client=None)
    with Pool((data, each_fit), options.workers, options.client) as pool:
        fits = pool.map(_refit, range(resamples), "Resampling runs")
    weights, likely = zip(*fits, strict=True)
    return Bootstrap(network, weights, sum(likely[1:], likely[0]) / resamples, _widening(data))


def _widening(data: Observations) -> float:
    """Return the width of Student's interval over that of the resamples' percentiles.

    Resamples lack Bessel's correction, and take the spread between the runs as known.
    """
    freedom, level = len(data.runs) - len(np.unique(data.run_topic)), INTERVAL[1]
    return float(np.sqrt(len(data.runs) / freedom) * stdtrit(freedom, level) / ndtri(level))


def _kept(network: Network) -> Model | None:
    """Return the network's model, if that has single ties.

    Repeated runs look like more evidence than they are, so a resample left to choose would add
    news or delays, and take several times as long. With no single ties it has to look for some.
    """
    if network.models is None:
        return None
    model = Model.named(network.models["model"][network.models["chosen"]].iloc[0])
    return model if model.ties and not model.pooled else None


def _refit(shared: tuple[Observations, FitOptions], number: int) -> tuple[csr_array, csr_array]:
    data, options = shared
    rng = np.random.default_rng([options.seed, number])
    runs = np.arange(len(data.runs))
    for topic in np.unique(data.run_topic):
        own = data.run_topic == topic
        runs[own] = rng.choice(runs[own], own.sum())
    net = fit_network(data.select(runs=runs), options)
    return net.to_scipy(0), (net.to_scipy() != 0).astype(float)


def _cells(matrix: csr_array, rows: Indices, columns: Indices) -> Vector:
    return matrix[rows, columns] if len(rows) else np.empty(0)


def _shared_agents(ours: Network, theirs: Network) -> pd.Index:
    """Return the agents of both networks, provided that their weights mean the same."""
    if ours.dynamics != theirs.dynamics:
        raise NetswayError(
            "One condition was fitted as {choices[0]} and the other as {choices[1]}, so their "
            "weights mean different things. Name one for both with {option}.",
            kind="different-dynamics",
            choices=(str(ours.dynamics), str(theirs.dynamics)),
            option=Option("dynamics"),
        )
    same_step = ours.dynamics.continuous or np.isclose(ours.period, theirs.period)
    if ours.unit != theirs.unit or not same_step:
        raise NetswayError(
            "The conditions count time in different steps, so their weights mean different "
            "things. Sample both at the same interval."
        )
    if len(shared := ours.agents.intersection(theirs.agents)) < 2:
        raise NetswayError(
            "The conditions share no pair of agents, so no tie can be compared. Give each role "
            "the same name in both."
        )
    return shared
