from itertools import product

import numpy as np
import pytest
from scipy.stats import entropy

from netsway import Network
from netsway.studies.voter import study_voter
from netsway.studies.voter_moments import steady_moments
from netsway.views.voter_figures import voter_figures


@pytest.fixture(scope="module")
def study():
    return study_voter(seed=1, graphs=2, runs=10_000)


def test_the_chain_has_its_exact_profile_and_noise_speeds_the_decay(study):
    table = study.chain.table
    assert table["worst gap in profile"].max() < 0.02
    np.testing.assert_allclose(table["measured 1/ℓ"], table["published 1/ℓ"], rtol=0.1)
    assert table["information decay λ"].is_monotonic_increasing


def test_a_transient_beats_the_steady_state_and_forcing_checks_out(study):
    errors, _, _, _, _, forcing, _, _ = study.tables.values()
    errors = errors.set_index("regime")["2 links"]
    assert max(errors["transient"], errors["provoked"]) < min(errors["steady"], 3)
    assert ((forcing["exact"] - forcing["simulated"]).abs() < 4 * forcing["standard error"]).all()


def test_the_chains_decay_is_a_line_whose_offset_comes_from_self_ties(study):
    table, lines = study.chain.table, study.chain.lines.set_index("decay")
    np.testing.assert_allclose(table["information decay λ"], table["exact λ"], rtol=0.2)
    assert lines["worst gap"].max() < 0.02
    assert (
        lines.loc["exact λ, no self-ties", "offset"] < 0.02 < 0.3 < lines.loc["exact λ", "offset"]
    )


def test_the_margin_search_scores_the_published_pair_as_the_rule_itself_does(study):
    errors, margins, *_ = study.tables.values()
    errors = errors.set_index("regime")[["1 link", "2 links"]]
    by_rule = errors.loc[["steady", "transient", "provoked"]].to_numpy().ravel()
    np.testing.assert_allclose(margins["at the published, %"], by_rule)
    assert (margins["error, %"] <= by_rule + 1e-9).all()
    assert margins.set_index("regime").loc["steady", "others"].min() > 0.7


def test_the_steady_error_is_no_error_of_sampling_and_falls_with_noise(study):
    errors, _, exact, *_ = study.tables.values()
    errors = errors.set_index("regime")["2 links"]
    assert errors["steady, exact pairs"] == pytest.approx(errors["steady"], rel=0.2)
    exact = exact.set_index(["noise", "links"])
    assert exact.loc[(0.05, 2), "mean"] < 1.3 < exact.loc[(0.001, 2), "least"]


@pytest.mark.parametrize("held", [None, 0])
def test_exact_moments_match_the_markov_chain_of_all_states(held):
    graph = np.array([[1, 1, 1, 0], [0, 1, 2, 0], [1, 0, 1, 1], [0, 3, 0, 1]])
    states = np.array(list(product((0, 1), repeat=4)))
    ones = 0.05 + 0.9 * states @ (graph / graph.sum(axis=0))
    if held is not None:
        ones[:, held] = 1
    moves = np.where(states, ones[:, None], 1 - ones[:, None]).prod(axis=2)
    steady = np.linalg.matrix_power(moves, 4096)[0]
    moments = steady_moments(Network.from_scipy(graph, dynamics="voter", noise=0.05), held)
    for source, target in product(range(4), repeat=2):
        now, later = np.eye(2)[states[:, source]], np.eye(2)[states[:, target]]
        joint = (now.T * steady) @ moves @ moves @ later
        expected = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())
        assert moments.information(2)[source, target] == pytest.approx(expected, abs=1e-9)


def test_the_figures_show_the_study(study):
    figures = voter_figures(study)
    assert len(figures) == 6
    assert np.array_equal(figures["voter-density"].axes[0].lines[0].get_ydata(), study.density)
