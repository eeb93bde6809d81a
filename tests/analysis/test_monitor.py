import pickle

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.changing import DECOYS, decoy, grown, network, new_leader, rewired, spliced
from netsway.analysis.changes import nominees
from netsway.inference.search.shortlist import Roster
from netsway.simulation.cases import voter_case


@pytest.fixture(scope="module")
def stream():
    return rewired("voter", 200, [0, 2500, 5000, 5500])


def test_each_change_raises_one_prompt_alarm(stream):
    first, second = ns.Monitor(learn=2000).update(stream[0])
    assert 2500 < first.time <= 2700
    assert 5000 < second.time <= 5200
    assert first.since == pytest.approx(2500, abs=200)
    before, after, _ = stream[1]
    suspects = (before != after)[first.edges["source"], first.edges["target"]]
    assert suspects.mean() > 0.5


@pytest.mark.parametrize("seed", [503, 528])  # Single ties show neither within 300 steps.
def test_a_new_leader_of_voters_is_named_promptly(seed):
    votes = new_leader(seed, "voter")
    votes[550:600, 3] = np.nan
    (alarm,) = ns.Monitor(votes[:500]).update(votes[500:])
    assert 700 < alarm.time < 800
    assert alarm.since == pytest.approx(700, abs=50)
    by_kind = alarm.edges.groupby("change")["source"].agg(set).to_dict()
    assert by_kind == {"appeared": {9}, "vanished": {0}}


def test_a_known_leader_is_watched_through_rows_that_nobody_answered():
    star = np.outer(np.arange(10) == 0, np.arange(10) > 0) * 0.4
    monitor = ns.Monitor(ns.Network.from_scipy(star, dynamics="degroot", noise=0.05))
    values = new_leader(0)
    values[100:200], values[:300, 4] = np.nan, np.nan
    assert [700 < alarm.time < 770 for alarm in monitor.update(values)] == [True]


def test_rows_one_by_one_equal_any_batches(stream):
    values = stream[0][:2800]
    single, batched = ns.Monitor(values[:2000]), ns.Monitor(values[:2000])
    for row in values[2000:]:
        single.update(row)
    for part in np.split(values[2000:], [0, 7, 40, 41, 555]):
        batched.update(part)
    assert len(single.alarms) == 1
    assert [(a.time, a.evidence) for a in single.alarms] == [
        (a.time, a.evidence) for a in batched.alarms
    ]


def test_a_known_network_needs_no_history(stream):
    values, made = stream
    (alarm,) = ns.Monitor(network(made[0], "voter")).update(values[:3000])
    assert 2500 < alarm.time <= 2700


def test_labelled_rows_keep_their_dates_and_may_be_reordered_or_partial(stream):
    days = pd.date_range("2020-01-01", periods=2900)
    table = pd.DataFrame(stream[0][:2900], days).add_prefix("p")
    monitor = ns.Monitor(table[:2400])
    for _, row in table[2400:].iterrows():
        monitor.update(row[:0:-1])
    (alarm,) = monitor.alarms
    assert days[2500] < alarm.time < days[2800]
    assert alarm.edges["source"].str.startswith("p").all()


@pytest.mark.parametrize("dynamics", ["voter", "degroot"])
@pytest.mark.parametrize("kind", DECOYS)
def test_other_events_raise_no_alarm(kind, dynamics):
    assert ns.Monitor().update(decoy(kind, dynamics, 201, 3000, agents=20)) == []


def test_a_sudden_flood_of_noise_raises_no_alarm():
    nets = [voter_case(20, 105, noise) for noise in (0.01, 0.4)]
    values = spliced(nets, [0, 600, 1200], np.random.default_rng(5))
    assert ns.Monitor(learn=500).update(values) == []
    assert ns.changes(values).times == []


def test_ties_that_only_appear_among_many_agents_raise_an_alarm():
    values = grown(0, [0, 2500, 3500], 150)
    (alarm,) = ns.Monitor(values[:1000]).update(values[1000:])
    assert alarm.time > 2500
    assert (alarm.edges["change"] == "appeared").mean() > 0.5


def test_many_agents_without_ties_are_watched_until_some_appear():
    values = np.random.default_rng(0).normal(size=(1100, 110))
    values[601:, :20] += 0.4 * values[600:-1, 20:40]
    none = np.zeros((110, 110))
    strangers = ns.Network(agents=range(110), ties=none, dynamics="degroot", anchor=1.0, noise=1.0)
    (alarm,) = ns.Monitor(strangers, learn=300).update(values)
    assert alarm.time > 600
    assert (alarm.edges["source"] - alarm.edges["target"] == 20).mean() > 0.5


def test_each_listener_nominates_the_best_source_that_is_allowed_and_not_watched(monkeypatch):
    monkeypatch.setattr(nominees, "_CELLS", 100)
    errors, opinions = np.random.default_rng(0).normal(size=(2, 30, 20))
    scores = errors @ opinions.T
    np.fill_diagonal(scores, -np.inf)
    forbidden, watched, best = (np.argsort(-scores)[:, k] for k in range(3))
    roster = Roster.of(pd.RangeIndex(30), None, list(zip(forbidden, range(30), strict=True)), False)
    keys = nominees.best_matches(errors, opinions, roster, 30 * np.arange(30) + watched)
    assert keys.tolist() == (30 * np.arange(30) + best).tolist()


def test_recorded_campaigns_are_left_out():
    values = decoy("nothing", "voter", 202, 3000, agents=20)
    spend = np.zeros(values.shape)
    spend[1500:, :8] = 1
    values[1501:, :8] = values[1500:-1, 12:]  # Unrecorded, this would be eight new ties.
    assert ns.Monitor().update(values)
    assert not ns.Monitor().update(values, spend=spend)


@pytest.mark.parametrize("cause", ["camps", "season"])
def test_a_new_cause_that_moves_people_apart_raises_no_alarm(cause):
    rng, opinions, news = np.random.default_rng(0), np.zeros((1400, 12)), 0.0
    phases, sides = rng.random(12), np.resize([1, -1], 12)
    for time in range(1, 1400):
        news = 0.9 * news + 0.44 * rng.normal()
        push = news * sides if cause == "camps" else np.sin(2 * np.pi * (time / 20 + phases))
        heard = 0.65 * opinions[time - 1] + 0.3 * np.roll(opinions[time - 1], 1)
        opinions[time] = heard + push * (time > 800) + rng.normal(size=12)
    assert not ns.Monitor(opinions[:600]).update(opinions[600:])


def votes_under_divisive_news(seed, dynamics):
    """Twelve people on a ring. From step 800, lasting news pulls odd and even ones apart."""
    rng, votes, news = np.random.default_rng(seed), np.zeros((1400, 12)), 0.0
    for time in range(1, 1400):
        news = 0.9 * news + 0.44 * rng.normal()
        lean = 0.4 * votes[time - 1] + 0.5 * np.roll(votes[time - 1], 1) - 0.45
        lean += 0.3 * news * np.resize([1, -1], 12) * (time > 800)
        votes[time] = rng.random(12) < 0.5 + (
            lean if dynamics == "voter" else np.tanh(2 * lean) / 2
        )
    return votes


@pytest.mark.parametrize("dynamics", ["voter", "logistic"])
def test_nor_does_divisive_news_among_votes(dynamics):
    votes = votes_under_divisive_news(0, dynamics)
    assert not ns.Monitor(votes[:600]).update(votes[600:])


def votes_under_a_season(seed, rewired=False):
    """Eight people on a ring. From step 600 each has a season of 20 steps, at their own phase."""
    rng, votes = np.random.default_rng(seed), np.zeros((1100, 8))
    phases = rng.random(8)
    for time in range(1, 1100):
        reach = 3 if rewired and time > 600 else 1
        chance = 0.05 + 0.4 * votes[time - 1] + 0.5 * np.roll(votes[time - 1], reach)
        chance += 0.45 * np.sin(2 * np.pi * (time / 20 + phases)) * (time > 600)
        votes[time] = rng.random(8) < chance
    return votes


@pytest.mark.parametrize("seed", range(2))
def test_a_season_among_few_voters_raises_no_alarm_and_hides_no_rewiring(seed):
    for rewired_too in (False, True):
        votes = votes_under_a_season(seed, rewired_too)
        assert bool(ns.Monitor(votes[:500]).update(votes[500:])) == rewired_too


def test_ties_that_a_season_would_explain_are_not_listed():
    found = ns.changes(votes_under_a_season(0, rewired=True))
    assert not found.times and not found.checked
    assert "season" in found.notes[0]


def test_a_leaders_miscoded_votes_are_no_change():
    votes = new_leader(0, "voter", moment=998)
    votes[600:, 0] = abs(votes[600:, 0] - (np.random.default_rng(0).random(400) < 0.3))
    assert not ns.Monitor(votes[:500]).update(votes[500:])
    assert not ns.changes(votes).times


def test_a_pickled_monitor_goes_on_where_it_stopped(stream):
    monitor = ns.Monitor(stream[0][:2000])
    assert not monitor.update(stream[0][2000:2450])
    kept = pickle.loads(pickle.dumps(monitor))
    (alarm,), (again,) = (one.update(stream[0][2450:2800]) for one in (monitor, kept))
    assert (again.time, again.evidence) == (alarm.time, alarm.evidence)


def test_memory_does_not_grow():
    values = decoy("nothing", "voter", 203, 12_000, agents=10)
    monitor, sizes = ns.Monitor(), []
    for part in np.split(values, [3000]):
        monitor.update(part)
        sizes.append(len(pickle.dumps(monitor)))
    assert monitor.rows == 12_000
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([0, 1], "2 values a row"),
        ([0.5] * 50, "yes/no"),
        (["a"] * 50, "numbers"),
        ({"nobody": 1}, "nobody"),
    ],
)
def test_a_bad_row_is_refused_and_leaves_no_trace(stream, row, words):
    monitor = ns.Monitor(stream[0][:200])
    with pytest.raises(ns.NetswayError, match=words):
        monitor.update(row)
    assert monitor.rows == 200


def with_a_noisy_hub(values, graph, seed):
    values = values.copy()
    values[1400:, graph.sum(axis=0).argmax()] += np.random.default_rng(seed).normal(0, 0.3, 1001)
    return values


def test_one_persons_noisier_answers_are_no_change():
    values, made = rewired("degroot", 1, [0, 2400], 20)
    values = with_a_noisy_hub(values, made[0], 1)
    assert not ns.changes(values).times
    assert not ns.Monitor().update(values)


@pytest.mark.parametrize("seed", [0, 3])
def test_nor_are_a_leaders_whenever_the_check_falls(seed):
    rng, values = np.random.default_rng(seed), np.zeros((1500, 7))
    for t in range(3, 1500):
        values[t] = 0.5 * values[t - 1] + 0.4 * values[t - 1, 0] + 0.3 * rng.normal(size=7)
        values[t, 0] = 0.9 * values[t - 1, 0] + 0.3 * rng.normal()
    values[900:, 0] += np.random.default_rng(seed + 99).normal(0, 0.8, 600)
    assert not ns.Monitor(values[:400]).update(values[400:])


def test_nor_do_they_hide_a_change_among_the_others():
    values, made = rewired("degroot", 1, [0, 1800, 2400], 30)
    values = with_a_noisy_hub(values, made[0], 1)
    (alarm,) = ns.Monitor().update(values)
    assert alarm.time > 1800


def test_nor_is_a_new_tie_to_a_fickle_source_taken_for_noise():
    values = np.column_stack([decoy("nothing", "degroot", 0, 1500, 10), np.zeros(1500)])
    values[:, 10] = np.random.default_rng(0).normal(size=1500)
    values[1201:, 9] += 0.35 * values[1200:-1, 10]
    (alarm,) = ns.Monitor().update(values)
    for found in (ns.changes(values), alarm):
        assert found.edges[["source", "target"]].values.tolist()[0] == [10, 9]


def test_candidates_whom_a_given_network_lacks_are_named():
    net = ns.Network.from_edges([("a", "b", 0.3)], dynamics="degroot", anchor=0.2, noise=1)
    roster = pd.DataFrame({"source": ["a", "b", "Zed"], "target": ["b", "a", "a"]})
    assert "Zed" in " ".join(ns.Monitor(net, candidates=roster).network.notes)
