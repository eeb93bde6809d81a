import numpy as np
import pandas as pd
import pytest

from benchmarks.verdict_cases import null_world
from netsway import Network, describe_communities, infer, influence, rankings
from netsway.analysis.explanation import explain_ranking, nearer_horizon
from netsway.model.findings import Verdict
from netsway.simulation.cases import ising_case, linear_case, voter_case
from tests.model.naive import flow_matrix, generator, random_network, with_parts, with_uncertainty


def shares(net, horizon=None, **options):
    return influence(net, horizon, **options).influence.loc[net.agents].to_numpy()


@pytest.mark.parametrize("dynamics", ["consensus", "degroot"])
@pytest.mark.parametrize("anchors", [False, True])
@pytest.mark.parametrize("horizon", [0, 3, 200, None])
def test_influence_is_the_effect_of_a_nudge_on_the_weighted_mean(dynamics, anchors, horizon):
    net = random_network(40, 0, dynamics, anchors, crowd=True).replace(sizes=np.arange(1, 41))
    effect = net.sizes @ flow_matrix(net, 20_000 if horizon is None else horizon)[:-1, :-1]
    np.testing.assert_allclose(shares(net, horizon), effect / effect.sum(), atol=1e-9)
    assert (influence(net, horizon).influence.diff().dropna() < 1e-7).all()


@pytest.mark.parametrize("size", [20, 600])
def test_where_every_nudge_fades_its_total_effect_counts(size):
    net = random_network(size, 1, anchors=True, crowd=True, leaders=0)
    effect = np.linalg.inv(-generator(net)[:-1, :-1]).sum(axis=0)
    np.testing.assert_allclose(shares(net), effect / effect.sum(), rtol=1e-6)


@pytest.mark.parametrize("dynamics", ["consensus", "degroot"])
def test_shares_stay_right_when_almost_nothing_is_left_of_a_nudge(dynamics):
    net = random_network(40, 2, dynamics, anchors=True, leaders=0)
    values, vectors = np.linalg.eig(generator(net)[:-1, :-1].T)
    slowest = vectors[:, values.real.argmax()].real
    np.testing.assert_allclose(shares(net, 10**9), slowest / slowest.sum(), rtol=1e-6)


@pytest.mark.parametrize("case", [voter_case, linear_case, ising_case])
@pytest.mark.parametrize("horizon", [None, 1, 10**7])
def test_shares_sum_to_one_and_ignore_the_order_of_the_agents(case, horizon):
    net = case(16, 3)  # Too many for logistic dynamics to be enumerated.
    ranking = influence(net, horizon)
    turned = Network.from_networkx(net.to_networkx(), agents=net.agents[::-1])
    assert ranking.influence.sum() == pytest.approx(1)
    np.testing.assert_allclose(influence(turned, horizon).loc[ranking.index], ranking, atol=1e-9)


@pytest.mark.parametrize("dynamics", ["consensus", "degroot"])
@pytest.mark.parametrize("anchors", [False, True])
@pytest.mark.parametrize("horizon", [3, 40, None])
def test_influence_takes_signs_delays_and_news(dynamics, anchors, horizon):
    net = random_network(20, 3, dynamics, anchors, leaders=0)
    net = with_parts(net, signs=True, delays=dynamics == "degroot", news=True)
    moved = (
        -np.linalg.inv(generator(net)[:-1, :-1]) if horizon is None else flow_matrix(net, horizon)
    )
    effect = moved[:20, :20].sum(axis=0)
    np.testing.assert_allclose(shares(net, horizon), effect / np.abs(effect).sum(), atol=1e-6)


@pytest.mark.parametrize("horizon", [None, 5])
def test_someone_left_out_has_no_influence_and_hides_no_leader(horizon):
    ties = [("Same", k, 0.1) for k in ("Ana", "Bo", "Cy")] + [("Ana", k, 0.3) for k in ("Bo", "Cy")]
    net = with_uncertainty(Network.from_edges(ties, dynamics="degroot"))
    assert influence(net).index[0] == "Same"
    marked = net.replace(left_out={"Same": "always answers 10"})
    ranking = influence(marked, horizon)
    assert (ranking.index[0], ranking.high["Same"]) == ("Ana", 0)
    assert "Same" not in " ".join(explain_ranking(marked, ranking, horizon))
    assert list(marked.replace(agents=list("wxyz")).left_out) == ["z"]


def test_intervals_come_from_the_draws():
    net = with_uncertainty(random_network(12, 0, leaders=0))
    drawn = np.array([shares(draw) for draw in net.draws(32)])
    ranking = influence(net)
    expected = [drawn.mean(axis=0), *np.quantile(drawn, [0.05, 0.95], axis=0)]
    np.testing.assert_allclose(ranking.sort_index().T, expected)
    assert "cannot yet tell apart" in explain_ranking(net, ranking)[-1]


def test_the_explanation_names_leaders_and_closed_groups():
    net = random_network(20, 0)
    text = " ".join(explain_ranking(net, influence(net)))
    assert "Two agents listen to nobody (0, 1), and one closed group" in text
    assert "nobody" not in " ".join(explain_ranking(net, influence(net, 2), 2))
    assert nearer_horizon(Network.from_edges([(0, 1, 0.25)])) == 4


def test_six_members_of_congress_hold_the_long_run(outside_data):
    """Data: Fink and others, Physica A, 2023."""
    edges = pd.read_csv(outside_data / "congress" / "edges.csv")
    net = Network.from_edges(edges)
    ranking = influence(net)
    assert set(ranking.index[ranking.influence > 0]) == set(edges.source) - set(edges.target)
    text = " ".join(explain_ranking(net, ranking))
    assert "Six agents listen to nobody" in text
    assert f"horizon={nearer_horizon(net)}" in text
    assert influence(net, nearer_horizon(net)).influence.head(6).sum() < 0.1


def test_nobody_stands_out_unless_the_data_show_influence():
    net = infer(null_world("news at each one's own pace", 0, 12, 150))
    guess = influence(net.replace(verdict=None))
    assert net.finding != "found" and guess["low"].max() > 1 / 12
    unclear, absent = (net.replace(verdict=Verdict(word, "")) for word in ("unclear", "absent"))
    with pytest.warns(UserWarning, match="a guess"):
        table = influence(unclear)
    pd.testing.assert_series_equal(table["influence"], guess["influence"])
    assert table["low"].max() <= 1 / 12 <= table["high"].min()
    with pytest.warns(UserWarning, match="no influence"):
        assert influence(absent)["influence"].to_numpy() == pytest.approx(1 / 12)
    assert rankings(absent).table["forcing"].isna().all()
    assert not any(describe_communities(absent).table["leaders"])
