"""The tests of pairs see ties behind strong news and at a delay, and no ties where none are."""

import numpy as np
import pytest

import netsway as ns
from benchmarks.town_cases import town
from benchmarks.verdict_cases import bold_verdict, common_news, null_world
from netsway.analysis.validation import judge
from netsway.analysis.verdict.common import idiosyncratic
from netsway.inference.options import FitOptions


def verdict_with_delays(answers):
    data, size = ns.Observations(answers), answers.shape[1]
    ties = np.zeros((size, 4 * size))
    ties[0, -1] = 0.1
    return judge(data, ns.Network(agents=data.agents, ties=ties, dynamics="degroot"), FitOptions())


@pytest.mark.parametrize("kind", ["noisy+news", "Likert+news", "sporadic+news"])
def test_influence_is_found_behind_news(kind):
    assert bold_verdict(town(kind, 1).answers).influence_found
    assert not bold_verdict(town(f"strangers+{kind}", 1).answers).influence_found


@pytest.mark.parametrize("kind", ["sporadic+delayed", "noisy+delayed+opposed+news"])
def test_late_influence_is_found_behind_noise_and_gaps(kind):
    assert verdict_with_delays(town(kind, 1).answers).influence_found
    assert not verdict_with_delays(town(f"strangers+{kind}", 1).answers).influence_found


@pytest.mark.parametrize("kind", ["news, coming and going", "numbers in rotation", "random walks"])
def test_no_factor_is_taken_out_where_its_error_would_join_pairs_or_none_stands_out(kind):
    answers = null_world(kind, 0, 60, 300)
    answers = np.diff(answers, axis=0) if kind == "random walks" else answers
    left, loadings = idiosyncratic(answers, np.zeros(len(answers), int))
    assert left is answers and not len(loadings)


@pytest.mark.parametrize("seed", [2, 3])
def test_strangers_whose_levels_differ_by_run_show_no_pairs(seed):
    rng = np.random.default_rng(seed)
    runs = [common_news(rng, 80, 20) + rng.normal(0, 0.5, 80) + rng.normal(0, 3) for _ in range(30)]
    assert not bold_verdict(np.array(runs)).influence_found
