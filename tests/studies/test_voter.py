import numpy as np
import pytest

from netsway.studies.voter import study_voter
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
    errors, _, _, forcing, _ = study.tables.values()
    errors = errors.set_index("regime")["2 links"]
    assert max(errors["transient"], errors["provoked"]) < min(errors["steady"], 3)
    assert ((forcing["exact"] - forcing["simulated"]).abs() < 4 * forcing["standard error"]).all()


def test_the_figures_show_the_study(study):
    figures = voter_figures(study)
    assert len(figures) == 6
    assert np.array_equal(figures["voter-density"].axes[0].lines[0].get_ydata(), study.density)
