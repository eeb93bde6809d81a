import pytest

import netsway as ns
from netsway.simulation.cases import ising_case, town_case, voter_case
from netsway.workflow import rehearsal


@pytest.mark.parametrize(
    ("case", "noise", "hidden"),
    [
        (town_case, 0, False),
        (town_case, 0.5, True),
        (voter_case, 0, False),
        (voter_case, 0.1, True),
        (ising_case, 0, False),
    ],
)
def test_the_filter_is_compiled_early_only_for_noisy_answers(monkeypatch, case, noise, hidden):
    fitted, fit = [], rehearsal.fit_network
    monkeypatch.setattr(rehearsal, "compiling_ahead", lambda: True)
    monkeypatch.setattr(rehearsal, "fit_network", lambda *given: fitted.append(fit(*given)))
    data = ns.simulate(case(30, 0), 200, runs=4, observation_noise=noise)
    rehearsal.rehearse_fit(data, rehearsal.FitOptions(), check=True)
    assert [(net.binary, bool(net.answers)) for net in fitted] == [(data.binary, True)] * hidden
