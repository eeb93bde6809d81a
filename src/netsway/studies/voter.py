"""The voter experiments of Toupance, Chopard and Lefèvre, published beside measured."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import eye_array

from netsway.analysis.communities import communities, modularity, seed_communities
from netsway.analysis.forcing import forcing
from netsway.analysis.rankings import rankings
from netsway.arrays import Matrix
from netsway.data.observations import Observations
from netsway.inference.threshold import error_rate, fit_threshold
from netsway.information.delayed import delayed_information
from netsway.information.multi import multi_information
from netsway.model.checks import whole_number
from netsway.model.network import Network
from netsway.runtime.pool import Pool
from netsway.simulation.graphs import bollobas_riordan
from netsway.simulation.voter import simulate_voter
from netsway.studies.voter_chain import ChainResult, study_chain
from netsway.studies.voter_margins import PUBLISHED_MARGINS, best_margins, margin_errors
from netsway.studies.voter_moments import SteadyMoments, steady_moments

AGENTS, NOISE = 50, 0.001
LINKS = (1, 2)  # The paper does not say how many links a new agent makes.
WARMUP = {1: 600, 2: 200}  # Several times the steps that 50 agents take to agree.
SHAKE_NOISE, SHAKE_STEPS = 0.25, 3  # The paper gives no figures for its provoked transient.
DELAY = 4
EXACT_PAIRS, EXACT = "steady, exact pairs", "steady, no runs"
EXACT_NOISES = (NOISE, 0.03, 0.05)  # The paper states its noise for Figures 1 and 2 alone.
EXACT_SAMPLE = 10  # Graphs that are solved exactly, for each one that is simulated.
PUBLISHED_ERRORS = {"steady": 0.013, "transient": 0.0024, "provoked": 0.009}
PUBLISHED_MODULARITY = {3: 0.3607, 4: 0.4208, 6: 0.4382}


@dataclass(frozen=True, eq=False)
class VoterExample:
    """One graph in full, for the figures. `ranks` is the table of `rankings`."""

    network: Network
    ranks: pd.DataFrame
    steady_multi: pd.Series
    peaks: pd.Series  # From the agent that names the series, to each agent.
    found: dict[str, Network]
    groups: dict[int, pd.Series]


@dataclass(frozen=True, eq=False)
class VoterStudy:
    """`tables` by title, and what the figures show."""

    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]
    density: pd.Series
    example: VoterExample
    chain: ChainResult

    def __repr__(self) -> str:
        shown = [
            f"{title}\n{t.round(4).to_string(index=False)}" for title, t in self.tables.items()
        ]
        return "\n\n".join([*shown, *self.notes])


class _Trial(NamedTuple):
    scores: dict[str, float]
    example: VoterExample
    margins: dict[str, Matrix]  # By regime, the errors under each pair of margins.


def study_voter(
    *,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    graphs: int = 20,
    runs: int = 100_000,
) -> VoterStudy:
    """Repeat the experiments on `graphs` graphs of each density, with `runs` runs an ensemble."""
    seed, graphs = whole_number(seed, "seed", 0), whole_number(graphs, "graphs")
    runs = whole_number(runs, "runs", 1000)
    cases = [(links, graph) for links in LINKS for graph in range(graphs)]
    with Pool((seed, runs), workers, client) as pool:
        trials = pool.map(_trial, cases, "Voter graphs")
    grids = {
        (regime, links): np.array(
            [trial.margins[regime] for trial in trials[k * graphs :][:graphs]]
        )
        for regime in PUBLISHED_ERRORS
        for k, links in enumerate(LINKS)
    }
    exact = _exact_errors(seed, EXACT_SAMPLE * graphs, workers, client)
    scores = pd.DataFrame([trial.scores for trial in trials], [links for links, _ in cases])
    chain = study_chain(seed, runs, workers, client)
    large = paper_network(200, 2, np.random.default_rng(seed))
    density = simulate_voter(large, 10_000, seed=seed).values.mean(axis=1)
    tables = {
        "Errors of the threshold rule, in % of cells": pd.DataFrame(
            {"regime": regime, "published": 100 * published, **_summary(100 * scores[regime])}
            for regime, published in (
                PUBLISHED_ERRORS | {EXACT_PAIRS: np.nan, EXACT: np.nan}
            ).items()
        ),
        "Best margins, published as 0.2 and 0.7": best_margins(grids),
        "Steady error from exact moments, in % of cells": exact,
        "Modularity on the true graph": pd.DataFrame(
            {"method": method, "communities": count}
            | {"published": published if method == "seeds" else np.nan}
            | _summary(scores[f"{method} {count}"])
            for method in ("seeds", "leiden")
            for count, published in PUBLISHED_MODULARITY.items()
        ),
        "Agreement of the rankings (Spearman), published as similar": pd.DataFrame(
            {"rankings": name, **_summary(scores[name])} for name in scores if " and " in name
        ),
        "Forcing, exact against simulated": _forcing_check(trials[-1].example, seed, runs),
        "The chain": chain.table,
        "The chain's λ as a line in 1/ℓ, published as proportional": chain.lines,
    }
    notes = (
        f"Means and standard deviations are over {graphs} Bollobás-Riordan graphs of {AGENTS} "
        f"agents, with 1 or 2 links a new agent, noise {NOISE} and {runs:,} runs.",
        "The published steady and transient errors and modularities are of one graph. The provoked "
        "error is a mean of 20, with a standard deviation of 0.26%.",
        "Exact moments give the information of pairs, but not multi-information. With no runs, the "
        "influential agents are those most correlated with the others' sum.",
        "With 1 link these graphs are forests, and a forced vote reaches only its own tree.",
        "Leiden runs on the network that the threshold rule finds in the transient.",
    )
    return VoterStudy(tables, notes, pd.Series(density, name="density"), trials[-1].example, chain)


def paper_network(
    agents: int, links: int, rng: np.random.Generator, noise: float = NOISE
) -> Network:
    """Return voters on a scale-free graph, each of whom is its own neighbour too."""
    graph = bollobas_riordan(agents, links, rng) + eye_array(agents)
    return Network.from_scipy(graph, dynamics="voter", noise=noise)


def _trial(shared: tuple[int, int], case: tuple[int, int]) -> _Trial:
    seed, runs = shared
    rng = np.random.default_rng([seed, *case])
    net = paper_network(AGENTS, case[0], rng)
    # One long ensemble is steady for two steps, then shaken, and measured as the shaking ends.
    warmup = WARMUP[case[0]]
    noise = np.full(warmup + 2 + SHAKE_STEPS + 1, NOISE)
    noise[warmup + 2 :] = SHAKE_NOISE
    late = simulate_voter(net, SHAKE_STEPS + 4, runs=runs, seed=rng, warmup=warmup, noise=noise)
    early = simulate_voter(net, DELAY + 1, runs=runs, seed=rng)
    moments = {"steady": (late, 0), "transient": (early, 0), "provoked": (late, SHAKE_STEPS + 2)}
    found = {regime: fit_threshold(data, at=at) for regime, (data, at) in moments.items()}
    scores = {regime: error_rate(fitted, net) for regime, fitted in found.items()}
    exact = steady_moments(net)
    scores[EXACT_PAIRS] = _exact_error(net, exact, multi_information(late, at=0))
    scores[EXACT] = _exact_error(net, exact, exact.reach())
    margins = {
        regime: margin_errors(
            delayed_information(data, at=at).to_numpy(), multi_information(data, at=at), net
        )
        for regime, (data, at) in moments.items()
    }
    groups = {k: seed_communities(early, k, delay=DELAY, at=0) for k in PUBLISHED_MODULARITY}
    for count, labels in groups.items():
        scores[f"seeds {count}"] = modularity(net, labels, weighted=False)
        leiden = communities(found["transient"], count)
        scores[f"leiden {count}"] = modularity(net, leiden, weighted=False)
    ranks = rankings(net, early, delay=DELAY, at=0)
    scores |= {f"{a} and {b}": spearman for a, b, spearman, _ in ranks.agreement.to_numpy()}
    steady = multi_information(late, 2, at=0)
    scores["forcing and steady information"] = steady.corr(ranks.table["forcing"], "spearman")
    example = VoterExample(net, ranks.table, steady, _peaks(net, late), found, groups)
    return _Trial(scores, example, margins)


def _exact_error(net: Network, moments: SteadyMoments, reach: ArrayLike) -> float:
    return float(margin_errors(moments.information(), reach, net)[PUBLISHED_MARGINS])


def _exact_trial(seed: int, case: tuple[float, int, int]) -> float:
    noise, links, graph = case
    net = paper_network(AGENTS, links, np.random.default_rng([seed, links, graph]), noise)
    moments = steady_moments(net)
    return _exact_error(net, moments, moments.reach())


def _exact_errors(seed: int, graphs: int, workers: int | None, client: Any) -> pd.DataFrame:
    """Ask whether a lucky graph, or another noise, would give the published steady error."""
    cases = pd.MultiIndex.from_product(
        [EXACT_NOISES, LINKS, range(graphs)], names=["noise", "links", "graph"]
    )
    with Pool(seed, workers, client) as pool:
        errors = pd.Series(pool.map(_exact_trial, list(cases), "Exact moments"), cases)
    table = (
        (100 * errors)
        .groupby(["noise", "links"])
        .agg(graphs="size", mean="mean", sd="std", least="min")
    )
    reached = errors <= PUBLISHED_ERRORS["steady"]
    table["graphs at 1.3% or less"] = reached.groupby(["noise", "links"]).sum()
    return table.reset_index()


def _peaks(net: Network, steady: Observations) -> pd.Series:
    """Return the information from an agent with three neighbours, like the paper's agent 42."""
    agent = np.abs(np.diff(net.ties.indptr) - 3).argmin()
    return delayed_information(steady, at=0).iloc[agent]


def _summary(scores: pd.Series) -> dict[str, float]:
    row = {}
    for links, values in scores.groupby(level=0):
        row[f"{links} link{'s' * (links > 1)}"], row[f"sd {links}"] = values.mean(), values.std()
    return row


def _forcing_check(example: VoterExample, seed: int, runs: int) -> pd.DataFrame:
    net, ranked = example.network, example.ranks.index
    exact = forcing(net, ranked[[0, len(ranked) // 2, -1]])["effect"]
    rows = []
    for agent, effect in exact.items():
        data = simulate_voter(net, 1, runs=runs // 10, seed=seed, forced={agent: 1}, warmup=3000)
        shifts = data.values.mean(axis=1) - 0.5
        rows.append((agent, effect, shifts.mean(), shifts.std() / np.sqrt(len(shifts))))
    return pd.DataFrame(rows, columns=["agent", "exact", "simulated", "standard error"])
