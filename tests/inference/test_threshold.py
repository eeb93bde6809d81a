import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.inference.threshold import error_rate, fit_threshold
from netsway.simulation.cases import linear_case, voter_case


@pytest.mark.parametrize("net", [voter_case(25), linear_case(25)], ids=["voter", "continuous"])
def test_ties_follow_the_published_rule(net):
    data = ns.simulate(net, 1500)
    w, reach = ns.delayed_information(data).to_numpy(), ns.multi_information(data).to_numpy()
    margin = np.where(reach > reach.mean() + reach.std(), 0.2, 0.7)
    above = w > (w.mean(axis=1) + margin * w.std(axis=1))[:, None]
    expected = (above | above.T) & ~np.eye(25, dtype=bool)
    assert expected.any()
    assert np.array_equal(fit_threshold(data).to_scipy().toarray() > 0, expected)


def test_the_transient_gives_few_errors_and_the_noise():
    net = voter_case(50, noise=0.1)
    found = ns.infer(ns.simulate(net, 2, runs=50_000), method="mutual-information")
    assert error_rate(found, net) < 0.02
    assert found.anchor[0] / 2 == pytest.approx(0.1, abs=0.02)


def test_the_error_rate_counts_cells_by_name():
    truth = ns.Network.from_edges(pd.DataFrame({"source": list("ab"), "target": list("bc")}))
    found = ns.Network.from_edges(pd.DataFrame({"source": list("ca"), "target": list("bb")}))
    assert error_rate(found, truth) == 2 / 9


def test_constant_and_absent_agents_get_no_ties():
    votes = ns.simulate(voter_case(12), 2000).to_numpy()[0]
    votes[:, 0], votes[:, 1] = 1, np.nan
    edges = fit_threshold(votes).edges()
    assert len(edges) and not edges["source"].isin([0, 1]).any()
