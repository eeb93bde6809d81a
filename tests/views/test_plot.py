import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import netsway as ns
from netsway.simulation.cases import control_case, voter_case
from netsway.views.network import draw_network, group_ranks
from netsway.views.style import figure, save_figure
from netsway.views.words import column_text, counted, listed, number, percent

NAMES = ["$x^{$", "_hidden", r"a\$b$"]


@pytest.fixture
def ax():
    return figure()[1]


@pytest.fixture
def net():
    ties = pd.DataFrame({"source": NAMES[:2], "target": NAMES[1:]})
    return ns.Network.from_edges(ties, agents=NAMES)


def test_an_arrow_runs_from_the_source_to_the_listener(ax, net):
    discs = draw_network(ax, net)
    arrows, spots = ax.collections[0], discs[["x", "y"]].to_numpy()

    def nearest(points):
        return np.linalg.norm(points[:, None] - spots, axis=2).argmin(axis=1).tolist()

    assert nearest(arrows.XY) == [0, 1]
    assert nearest(arrows.XY + np.column_stack([arrows.U, arrows.V])) == [1, 2]


def test_a_doubtful_tie_is_fainter(ax):
    net = ns.infer(ns.simulate(voter_case(20, 0), 150, seed=0))
    draw_network(ax, net)
    ties = net.edges(0.2)
    faintness = np.sort(ax.collections[0].get_facecolor()[:, 3])
    assert ties["probability"].min() < 0.9
    assert faintness / faintness.max() == pytest.approx(np.sort(ties["probability"]), abs=0.01)


@pytest.mark.parametrize("agents", [4, 30, 200])
def test_discs_stay_in_sight_and_apart(ax, agents):
    net = control_case(agents, agents)
    discs = draw_network(
        ax, net, groups=ns.communities(net), sizes=ns.influence(net, 2)["influence"]
    )
    first, second = np.triu_indices(agents, 1)
    radii = discs["radius"].to_numpy()
    assert (pdist(discs[["x", "y"]]) > radii[first] + radii[second]).all()
    assert discs[["x", "y"]].abs().max().max() + radii.max() < ax.get_xlim()[1]


@pytest.mark.parametrize("result", [lambda net: net, ns.influence, lambda net: ns.simulate(net, 5)])
def test_names_are_drawn_as_typed(ax, net, result, tmp_path):
    from netsway.views.style import svg

    assert ns.plot(result(net), ax) is ax
    save_figure(ax.figure, tmp_path / "plot.png")
    drawn = svg(ax.figure, "test")
    assert all(f"{name}</text>" in drawn for name in NAMES)


def test_the_plans_line_ends_at_its_cost(ax, net):
    plan = ns.plan(net, [0, 0, 0], goal=1, budget=0.4, cap=0.2, campaigns=2, horizon=3)
    lines = {line.get_label(): line.get_ydata() for line in ns.plot(plan, ax).lines}
    assert list(lines["with the plan"])[-1] == pytest.approx(plan.cost)
    assert list(lines["no campaign"])[-1] == pytest.approx(plan.cost_without)


def test_a_plan_with_endless_gaps_shows_its_gain(ax, net):
    task = {"goal": 1, "budget": 0.4, "cap": 0.2, "campaigns": 2, "objective": "lasting"}
    plan = ns.plan(net, [0, 0, 0], gap=np.inf, **task)
    assert ns.plot(plan, ax).patches[0].get_width() == pytest.approx(1 - 0.8**2)


def test_many_voters_are_drawn_as_their_share(ax):
    data = ns.simulate(voter_case(20, 0), 50)
    assert ns.plot(data, ax).lines[0].get_ydata() == pytest.approx(data.values.mean(axis=1))


def test_changes_are_drawn_from_before_to_after(ax):
    halves = [ns.simulate(voter_case(8, seed), 1500, seed=seed).values for seed in (0, 1)]
    found = ns.changes(np.vstack(halves))
    first = found.edges.iloc[0]
    line = ns.plot(found, ax, top=1000).lines[0]
    assert list(line.get_xdata()) == [first["before"], first["after"]]


def test_what_cannot_be_drawn_is_explained(ax, net):
    with pytest.raises(ns.NetswayError, match="cannot draw a str"):
        ns.plot("network", ax)
    with pytest.raises(ns.NetswayError, match="no option colour"):
        ns.plot(net, ax, colour="red")


def test_numbers_and_lists_read_well():
    assert [number(x) for x in (0.12345, 999.7, 12345.6, -0.0)] == ["0.123", "1,000", "12,346", "0"]
    assert [percent(x) for x in (0.5, 0.0996, 0.0123, 1e-12)] == ["50%", "10%", "1.2%", "0%"]
    assert column_text(pd.Series([0.5, np.nan, 0.0123])) == ["0.500", "", "0.012"]
    assert (counted(1, "tie"), counted(2, "community")) == ("1 tie", "2 communities")
    assert (listed("a"), listed("abc"), listed("abcd", 2)) == ("a", "a, b and c", "a, b and 2 more")


def test_a_loud_speaker_in_the_crowd_gets_arrows(ax):
    loudness = np.append(0.55, np.full(9, 0.05))
    net = ns.Network(agents=range(10), ties=np.zeros((10, 10)), openness=0.3, loudness=loudness)
    discs = draw_network(ax, net)
    starts = ax.collections[0].XY - discs.loc[0, ["x", "y"]].to_numpy(float)
    assert len(starts) == 9 and np.linalg.norm(starts, axis=1).max() < 2 * discs["radius"][0]


def test_communities_of_one_size_keep_their_order():
    assert group_ranks(pd.Series([1, 1, 0, 0, 2])).tolist() == [1, 1, 0, 0, -1]


@pytest.mark.parametrize("height", [0.3, 0.9])
def test_a_name_does_not_hide_the_arrowhead(ax, height):
    net = ns.Network.from_edges(pd.DataFrame({"source": ["a"], "target": ["b"]}))
    draw_network(ax, net, positions=pd.DataFrame({"x": 0, "y": [height, 0.6]}, ["a", "b"]))
    (name,) = (text for text in ax.texts if text.get_text() == "b")
    assert (name.get_position()[1] > 0.6) == (height < 0.6)
