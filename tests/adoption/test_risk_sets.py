"""The sums over steps at risk, against a row for each step."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import netsway as ns
from benchmarks import adoption_cases as cases
from netsway.analysis.verdict.contagion import _squared_errors
from netsway.data.adoptions import as_adoptions
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.model.parameters import Contagion

MEMORIES = [Contagion(), Contagion(contagious=2), Contagion(3, 0.7)]


def table(memory):
    """Return ties, their cascades from the third sample on, and those at risk step by step."""
    chances = cases.hidden_ties(12, rng := np.random.default_rng(0))
    panel = cases.cascades(chances, 25, 8, rng, 0.06)
    passing = (panel * memory.strength(panel.cumsum(axis=1) - 1.0))[:, 2:-1]
    data = as_adoptions(ns.Observations(panel)).select(rows=slice(2, None))
    return chances, data, passing, panel[:, 2:-1] == 0, panel[:, 3:]


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("adopters_only", [False, True])
def test_the_regression_is_least_squares_on_a_row_for_each_step(memory, adopters_only):
    chances, data, passing, waiting, adopts = table(memory)
    waiting &= (adopts[:, -1:] == 1) | (not adopters_only)
    (run, step, agent), group = np.nonzero(waiting), np.arange(12) % 2
    rows, late = RiskSet.of(data, group, adopters_only), np.tile(np.arange(7) >= 3, 25)
    ties = csr_array(chances.T)
    waves = rows.exposure(ties, memory, late) + rows.exposure(2 * ties.T, memory, ~late)
    fit = rows.regress([rows.exposure(ties, memory), waves])
    one, other = ((passing @ weights)[waiting] for weights in (chances, 2 * chances.T))
    levels = [pd.get_dummies(x) for x in ((run * 6 + step) * 2 + group[agent], agent)]
    design = np.column_stack([one, np.where(step >= 3, one, other), *levels]).astype(float)
    slopes = np.linalg.lstsq(design, adopts[waiting])[0][:2]
    np.testing.assert_allclose(fit.coefficients, slopes, atol=1e-3)


def test_the_errors_are_those_of_the_estimates():
    people, links = cases.villages(rng := np.random.default_rng(0), 6)
    agents, scores = pd.Index(people["agent"]), []
    shares = csr_array(cases.shares_of(links, agents).T)
    for _ in range(100):
        data = ns.read(cases.planted(people, links, rng, 0.15, 0.03))
        rows = RiskSet.of(data, people["village"].to_numpy())
        assert data.agents.equals(agents)
        fit = rows.regress([rows.exposure(shares)])
        scores.append((fit.coefficients[0] - 0.15) / fit.errors[0])
    assert abs(np.mean(scores)) < 0.3 and 0.8 < np.std(scores) < 1.2


@pytest.mark.parametrize("memory", MEMORIES)
def test_squared_errors_are_those_of_each_step(memory):
    chances, data, passing, waiting, adopts = table(memory)
    net = ns.Network.from_scipy(csr_array(chances), dynamics="adoption", base=0.06)
    chance = 1 - 0.94 * np.exp(passing @ np.log1p(-chances))
    found = _squared_errors(net.replace(contagion=memory), RiskSet.of(data))
    assert found == pytest.approx(((adopts - chance)[waiting] ** 2).sum())


def test_memory_follows_the_events_and_not_the_steps_at_risk():
    rng, size = np.random.default_rng(0), 5000  # 100 million steps at risk, in 200 runs.
    when = rng.integers(100, size=2 * size)
    table = {"run": rng.integers(200, size=2 * size), "agent": np.arange(2 * size) // 2}
    data = ns.read(pd.DataFrame(table | {"adopted": when}).drop_duplicates(["run", "agent"]))
    ties = csr_array((np.ones(4 * size), rng.integers(size, size=(2, 4 * size))), (size, size))
    rows = RiskSet.of(data)
    rows.regress([rows.exposure(ties)])  # Loads the kernels.
    tracemalloc.start()
    rows.regress([rows.exposure(ties)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows.steps.sum() > 9e7 and peak < 20e6
