"""Words, from the fit to the page."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import netsway as ns
from benchmarks.choice import hashtags, real_games
from benchmarks.choice_cases import average_precision, naming_game, strangers
from benchmarks.trust_cases import f1, overlap, pairs
from netsway.errors import of_kind
from netsway.simulation.cases import choice_case, voter_case
from tests.model.naive import assert_same

pytestmark = pytest.mark.usefixtures("each_fit_once")


@pytest.fixture(scope="module")
def game():
    data, meetings = naming_game(0)
    return data, meetings, ns.infer(data, undirected=True)


def test_ties_are_found_in_a_game_that_the_model_did_not_generate(game):
    data, meetings, net = game
    assert net.dynamics == "choice" and net.finding == "found"
    assert average_precision(net, meetings) > 0.85
    assert (net.to_scipy().sign() != net.to_scipy().sign().T).nnz == 0
    errors = ns.validate(data, network=net, undirected=True).errors
    assert errors.idxmin() == "network" and errors.name == "log-loss"


def test_real_games_beat_crediting_whoever_spoke_just_before(outside_data):
    scores = [
        average_precision(ns.infer(d, undirected=True), t) for d, t in real_games(outside_data)
    ]
    assert np.mean(scores) > 0.76


def test_five_words_show_the_ties_as_well_as_two():
    words, votes = choice_case(100), voter_case(100)
    scores = [f1(ns.infer(ns.simulate(net, 500), check=False), net) for net in (words, votes)]
    assert scores[0] >= scores[1]


def test_probabilities_add_up_to_the_true_ties_where_all_are_equally_strong():
    nets = [choice_case(40, seed, noise=0.1) for seed in range(2)]
    fits = [ns.infer(ns.simulate(net, 50), check=False) for net in nets]
    expected = sum(fit.edges(0)["probability"].sum() for fit in fits)
    assert expected == pytest.approx(sum(len(net.edges()) for net in nets), rel=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_strangers_who_follow_a_fashion_get_no_ties(seed):
    net = ns.infer(strangers(seed), undirected=seed % 2 == 0)
    assert net.edges().empty and net.finding != "found"


def two_camps(copying):
    """Each camp of ten has a fashion, and so many of the changes copy the person before."""
    rng = np.random.default_rng(0)
    fashions = rng.integers(8, size=(15, 2)).repeat(10, axis=0).repeat(10, axis=1)
    said = np.where(rng.random((150, 20)) < 0.75, fashions, rng.integers(8, size=(150, 20)))
    before = np.roll(np.arange(20).reshape(2, 10), 1, axis=1).ravel()
    for time in range(1, 150):
        new = np.where(rng.random(20) < copying, said[time - 1, before], said[time])
        said[time] = np.where(rng.random(20) < 0.4, new, said[time - 1])
    ties = {(source, target) for target, source in enumerate(before)}
    return ns.Observations(np.char.add("tag", said.astype(str))), ties


def test_two_camps_with_a_fashion_each_get_no_ties(tmp_path):
    net = ns.infer(two_camps(0)[0])
    assert net.edges().empty and net.finding != "found"
    net.save(tmp_path / "camps.netsway")
    (note,) = of_kind(ns.load(tmp_path / "camps.netsway").notes, "circles")
    assert list(note.facts["circles"]) in ([0] * 10 + [1] * 10, [1] * 10 + [0] * 10)


def test_ties_are_found_beside_the_fashions_of_camps():
    data, ties = two_camps(0.5)
    net = ns.infer(data)
    assert overlap(pairs(net.edges()), ties) > 0.85 and net.finding == "found"


def test_influence_is_ruled_out_only_with_enough_data():
    assert ns.infer(strangers(0, fashion=0)).finding == "absent"
    assert ns.infer(strangers(0, 4, 5, fashion=0)).finding == "unclear"
    weak = choice_case(200, 0)
    assert ns.infer(ns.simulate(weak, 4)).finding != "absent"


def test_names_and_order_change_nothing(game):
    data, _, net = game
    table = data.to_frame()
    table = table.assign(agent=100 - table["agent"], opinion=table["opinion"].str[::-1] + "z")
    table["opinion"] = "x" + table["opinion"]
    other = ns.infer(table, undirected=True)
    np.testing.assert_allclose(other.to_scipy().toarray()[::-1, ::-1], net.to_scipy().toarray())


def test_numbers_can_be_taken_as_words(game):
    data, _, net = game
    coded = ns.Observations(data.values + 10)
    other = ns.infer(coded, dynamics="choice", undirected=True, check=False)
    np.testing.assert_allclose(other.forecast(coded), net.forecast(data))
    assert ns.plan(other, coded, goal=12, cap=0.5, contacts=2, horizon=3).gain > 0


@pytest.mark.usefixtures("rough_sampling")
def test_rosters_bind():
    true = choice_case(50, 2)
    data, ties = ns.simulate(true, 200), true.edges()[["source", "target"]]
    assert ns.infer(data, forbidden=ties[:20]).edges(0).merge(ties[:20]).empty
    assert len(ns.infer(data, candidates=ties[20:]).edges()) > 0.95 * len(ties[20:])


def test_a_fitted_networks_forecasts_are_the_mean_of_its_simulations(game):
    data, _, net = game
    runs = ns.simulate(net, 5, runs=8000, start=data).to_numpy()[:, -1]
    shares = (runs[..., None] == np.arange(len(data.words))).mean(axis=0)
    np.testing.assert_allclose(net.forecast(data, 4), shares, atol=0.025)
    np.testing.assert_allclose(net.forecast(data, np.inf), net.forecast(data, 2000), atol=1e-6)
    np.testing.assert_allclose(net.forecast(data).sum(axis=1), 1)


def test_a_given_network_forecasts_any_words():
    ties = [("ann", "bob", 1), ("bob", "bob", 3)]
    net = ns.Network.from_edges(ties, dynamics="choice")
    chances = net.forecast({"ann": "tea", "bob": "coffee"})
    assert chances.to_dict("index") == {
        "ann": {"tea": 1, "coffee": 0},
        "bob": {"tea": 0.25, "coffee": 0.75},
    }
    assert net.forecast(["tea", "coffee"], np.inf).loc["bob", "tea"] == pytest.approx(1)


def test_a_plan_raises_a_words_share_as_much_as_it_says(game):
    data, _, fitted = game
    net, word = fitted.draws(1)[0].replace(left_out={}), data.words[3]
    plan = ns.plan(net, data, goal=word.upper(), cap=1, contacts=3, horizon=3)
    assert 1 - plan.cost_without == pytest.approx(net.forecast(data, 3)[word].mean())
    told = data.latest().mask(plan.spend[0] > 0, word)
    given = choice_case(24, words=list(data.words))
    promised = ns.evaluate(given, data, plan.spend, goal=word, horizon=3)
    assert 1 - promised == pytest.approx(given.forecast(told, 3)[word].mean())
    assert plan.gain > 0
    with pytest.raises(ns.NetswayError, match="none of the words"):
        ns.plan(net, data, goal="nothing", cap=1, contacts=3)


@pytest.mark.usefixtures("rough_sampling")
def test_meetings_can_be_given_by_time(game):
    data, meetings, _ = game
    timed = ns.validate(data, candidates=meetings, undirected=True)
    untimed = ns.validate(data, candidates=meetings.drop(columns="time"), undirected=True)
    assert timed.finding == "found" and timed.errors["network"] < untimed.errors["network"]
    wrong = meetings.assign(target=(meetings["target"] + 9) % 24)
    assert ns.infer(data, candidates=wrong, undirected=True).edges().empty


def test_the_pooled_effect_is_the_share_copied():
    true = choice_case(80, 1, noise=0.1)
    ties = true.edges()[["source", "target"]]
    true = ns.Network.from_edges(ties, dynamics="choice", scale=0.3, noise=0.1)
    effect = ns.peer_effect(ns.simulate(true, 40), ties)
    assert effect.low < 0.27 < effect.high < 0.35 and effect.placebo.low <= 0
    assert effect.network(ties).forecast("A").loc[0, "A"] > 0.8
    groups = pd.Series(np.arange(80) % 2)
    assert ns.peer_effect(strangers(0, 80, 40), ties, groups=groups).finding != "found"


@pytest.mark.usefixtures("rough_sampling")
def test_a_change_of_ties_is_dated_and_named():
    old = choice_case(30, 0, noise=0.1)
    ties = old.edges()[["source", "target", "weight"]]
    moved = ties["target"].isin([25, 26, 27, 28]) & (ties["source"] < 20)
    ties.loc[moved, "source"] += 1
    new = old.replace(ties=ns.Network.from_edges(ties, agents=30, normalize=False).ties)
    first = ns.simulate(old, 300)
    second = ns.simulate(new, 300, start=first, seed=1)
    found = ns.changes(first.labelled(np.vstack([first.values, second.values[1:]])))
    assert len(found.times) == 1 and abs(found.times[0] - 299) < 15
    assert len(found.edges) >= 6 and set(found.edges["target"]) <= {25, 26, 27, 28}
    steady = ns.changes(first)
    assert steady.checked and not steady.times


@pytest.mark.usefixtures("rough_sampling")
def test_memory_owes_nothing_to_the_number_of_words():
    ns.infer(hashtags(0, 60, 20, 10), check=False)  # Loads the kernels.
    peaks = []
    for words in (10, 10_000):
        data = hashtags(0, 60, 300, words)
        tracemalloc.start()
        ns.infer(data, check=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(data.words) > 4000 and peaks[1] < 1.5 * peaks[0]


def test_words_never_pass_for_numbers(game):
    data, _, net = game
    for call in (
        lambda: net.replace(dynamics="degroot").forecast(data),
        lambda: ns.forcing(net),
        lambda: ns.Monitor(choice_case(10)),
        lambda: ns.steer(net, goal=1, budget=1, cap=0.5),
        lambda: ns.delayed_information(data, bins=3),
    ):
        with pytest.raises(ns.NetswayError, match=r"(?i)words"):
            call()


@pytest.mark.usefixtures("unrendered")
def test_it_is_saved_ranked_grouped_drawn_and_reported(game, tmp_path):
    data, _, net = game
    net.save(tmp_path / "net.netsway")
    back = ns.load(tmp_path / "net.netsway")
    assert_same(back.parameters, net.parameters)
    assert back.forecast(data, 2).equals(net.forecast(data, 2))
    assert ns.influence(net)["influence"].sum() == pytest.approx(1)
    assert 2 <= ns.communities(net).nunique() <= 8
    assert ns.reduce(net, ns.communities(net)).forecast("new").shape[1] == len(data.words) + 1
    commonest = data.to_frame()["opinion"].mode()[0]
    assert ns.plot(data, Figure().subplots()).get_lines()[0].get_label() == commonest
    page = ns.report(
        data, tmp_path / "a.html", undirected=True, goal=commonest, cap=0.5, contacts=2
    )
    assert f"another word than {commonest}" in page.read_text()
