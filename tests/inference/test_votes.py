"""Yes/no answers that are flipped, missing, late or opposed, and strangers who move alike."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks import vote_cases as cases
from netsway.inference.infer import fit_network
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.simulation.cases import ising_case, voter_case


def fitted(answers, **options):
    return ns.infer(answers, check=False, **options)


def chosen(net):
    return net.models.model[net.models.chosen].item()


@pytest.mark.parametrize(
    ("kind", "model", "least"),
    [
        ("plain", "voter", 0.8),
        ("flipped", "voter, noisy answers", 0.7),
        ("gaps", "voter", 0.8),
        ("sporadic", "voter", 0.6),
        ("delayed", "voter, delayed ties", 0.75),
        ("opposed", "voter, negative ties", 0.8),
        ("news", "voter, news", 0.75),
    ],
)
def test_each_trouble_is_named_and_the_ties_survive_it(kind, model, least):
    town = cases.town(kind, 0, agents=30)
    net = fitted(town.answers)
    edges = net.edges()
    found = set(zip(edges.source, edges.target, strict=True))
    assert chosen(net) == model
    assert 2 * len(found & town.ties) / (len(found) + len(town.ties)) > least
    true = town.weights[:, edges.target, edges.source]
    real = true.any(axis=0)
    assert (np.sign(edges.weight) == np.sign(true.sum(axis=0)))[real].mean() > 0.97
    assert (edges.get("delay", 0) == np.abs(true).argmax(axis=0))[real].mean() > 0.7
    assert net.anchor.mean() == pytest.approx((town.anchor + town.heed).mean(), abs=0.035)
    flip = 0 if net.answers is None else net.answers.noise.mean()
    assert flip == pytest.approx(cases.FLIP * (kind == "flipped"), abs=0.015)


def test_the_loadings_of_the_news_are_kept():
    town = cases.town("news+strangers", 0, 3000, 30)
    table = fitted(town.answers, dynamics="voter").coefficients
    assert np.corrcoef(table.value[table.term == "news 1"], town.heed)[0, 1] > 0.6


def test_a_crowd_is_no_set_of_ties():
    rng, votes = np.random.default_rng(0), [np.arange(60) % 2]
    for _ in range(1000):
        votes.append(1 * (rng.random(60) < 0.65 * votes[-1] + 0.3 * votes[-1].mean() + 0.025))
    net = fitted(np.array(votes))
    assert net.edges().empty
    assert net.openness.mean() == pytest.approx(0.3, abs=0.05)


def test_a_drivers_effect_is_kept():
    rng = np.random.default_rng(0)
    weather, votes = rng.choice([-2.0, 2.0], 1001), [np.zeros(10)]
    for today in weather[:-1]:
        votes.append(1.0 * (rng.random(10) < 0.25 + 0.5 * votes[-1] + 0.05 * today))
    net = fitted(ns.Observations(np.array(votes), drivers=weather[:, None]), dynamics="voter")
    assert net.drivers.effects.mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("kind", cases.NULLS)
def test_strangers_get_no_ties(kind):
    assert fitted(cases.strangers(kind, 0)).edges().empty


def test_repeats_between_turns_are_named_and_real_ties_still_show():
    town, time = cases.town("plain", 0, 3000, 20), np.arange(3000)[:, None]
    polled = (time - (time - np.arange(20)) % 2).clip(0)
    net = fitted(np.take_along_axis(town.answers, polled, axis=0))
    assert [note.facts["steps"] for note in net.notes if note.kind == "rotation"] == [2]
    found = set(zip(net.edges().source, net.edges().target, strict=True))
    assert len(found & town.ties) > 0.75 * max(len(found), len(town.ties))


def rare_events(rate, steps, passed, seed=1):
    """Each of the last 20 people repeats an event of one of the first 20, with chance `passed`."""
    rng = np.random.default_rng(seed)
    votes = rng.random((steps, 40)) < rate
    votes[1:, 20:] |= votes[:-1, :20] & (rng.random((steps - 1, 20)) < passed)
    return votes


@pytest.mark.parametrize(("rate", "steps"), [(0.01, 2000), (0.02, 500)])
def test_a_few_coincidences_of_rare_votes_make_no_tie(rate, steps):
    ties = fitted(rare_events(rate, steps, 1)).edges()
    assert sorted(zip(ties.source, ties.target, strict=True)) == [(k, k + 20) for k in range(20)]


@pytest.mark.parametrize("dynamics", ["voter", "logistic"])
@pytest.mark.parametrize(("rate", "steps", "rare"), [(0.005, 1500, True), (0.03, 200, False)])
def test_ties_among_rare_events_bring_few_false_ones(rate, steps, rare, dynamics):
    net = fitted(rare_events(rate, steps, 0.7) == rare, dynamics=dynamics)
    real = net.edges().eval("target - source == 20")
    assert real.sum() >= 15
    assert real.mean() >= 0.85
    chances = np.abs(net.forecast((np.arange(40) < 20) == rare, 1).to_numpy() - (not rare))
    assert chances[:20].mean() < 0.12
    assert chances[20:].mean() == pytest.approx(0.7, abs=0.25)


def test_rare_events_that_are_passed_on_late_show_their_ties():
    votes = rare_events(0.02, 500, 0.6)
    votes[:, 20:] = np.roll(votes[:, 20:], 2, axis=0)
    real = fitted(votes).edges().eval("target - source == 20 and delay == 2")
    assert real.sum() >= 18
    assert real.mean() >= 0.8


def test_coincidences_of_strangers_events_add_nothing_to_the_evidence_for_ties():
    assert "no ties" in chosen(fitted(rare_events(0.03, 200, 0, 100)))


def test_a_log_of_who_posted_gives_no_ties_and_sane_odds():
    net = fitted(cases.who_posted(0, 300, 1500))
    assert net.edges().empty
    assert net.forecast(np.zeros(300), 1).sum() == pytest.approx(1, abs=0.3)


def test_hidden_votes_do_not_depend_on_the_order_of_columns_or_on_workers():
    answers = pd.DataFrame(cases.town("flipped+gaps+news", 0, 400, 20).answers).add_prefix("p")
    one, other = fitted(answers, workers=1), fitted(answers.iloc[:, ::-1], workers=2)
    tables = (net.edges(0).set_index(["source", "target"]).sort_index() for net in (one, other))
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_weak_news_is_not_taken_for_a_crowd(seed):
    found = ns.infer(cases.town("news", seed, 300).answers, check=False)
    assert not found.openness.any()


def test_the_draws_hold_the_true_anchor_where_faint_ties_hide_in_the_news():
    town = cases.town("flipped+gaps+news", 3, 300)
    net, true = fitted(town.answers, dynamics="voter"), (town.anchor + town.heed).mean()
    anchors = np.array([draw.anchor.mean() for draw in net.draws(64)])
    assert chosen(net) == "voter, noisy answers, news"
    assert np.quantile(anchors, 0.05) < true < np.quantile(anchors, 0.95)
    # What a draw gives to its ties or takes from them, its anchors make up for.
    pulls = np.array([draw.total_pull.mean() for draw in net.draws(64)])
    assert pulls.std() < anchors.std() / 2


def test_the_ties_of_a_short_series_do_not_explain_its_flips_away():
    town, model = cases.town("flipped+gaps+news", 201, 300), Model("voter", noisy=True, news=1)
    net = fit_network(ns.Observations(town.answers), FitOptions(kept=model))
    assert net.answers.noise.mean() == pytest.approx(cases.FLIP, abs=0.035)


def test_weak_ties_that_a_screen_picked_by_luck_do_not_pass_for_news():
    assert fitted(cases.town("strangers+sporadic+news", 305, 300).answers).edges().empty


def test_plain_news_leaves_little_room_for_faint_ties():
    town = cases.town("news", 0, agents=30)
    anchors = [draw.anchor.mean() for draw in fitted(town.answers).draws(64)]
    true = (town.anchor + town.heed).mean()
    assert np.quantile(anchors, [0.05, 0.95]) == pytest.approx([true, true], abs=0.07)


def test_flips_that_are_not_there_do_not_wreck_a_fit():
    models = fitted(cases.town("news", 0, 300).answers, dynamics="logistic").models
    scores = models.set_index("model").score
    assert scores["logistic, noisy answers"] > scores["logistic"] - 100


def test_sure_ties_that_explain_a_slow_consensus_are_not_set_against_news():
    rng = np.random.default_rng([6, 4])
    found = ns.infer(ns.simulate(ising_case(100, rng), 2000, seed=rng), check=False)
    assert not found.models["model"].str.contains("news").any()


def test_many_voters_over_few_steps_give_no_false_sign_of_news():
    for seed in range(8):
        models = fitted(ns.simulate(voter_case(100, seed), 200, seed=seed)).models
        assert not models.model.str.contains("news").any()


def test_anchors_are_not_too_low_on_average():
    errors = []
    for seed in range(16):
        town = cases.town("plain", seed, 300)
        net = fitted(town.answers, dynamics="voter", candidates=sorted(town.ties))
        errors.append(net.anchor.mean() - town.anchor.mean())
    assert np.mean(errors) == pytest.approx(0, abs=0.005)


def test_the_draws_share_the_doubt_about_how_many_ties_there_are():
    towns = [cases.town("plain", seed, 300) for seed in range(4)]
    ratios = []
    for town in towns:
        samples = fitted(town.answers, dynamics="voter").uncertainty.samples
        pulls = samples.sum(axis=1).reshape(-1, len(town.view))
        ratios.append(pulls.sum(axis=1).var() / pulls.var(axis=0).sum())
    assert np.mean(ratios) > 1.4  # Listeners who are drawn apart give 1.


def test_a_short_series_of_voters_with_most_answers_missing_is_fitted_as_voters():
    assert chosen(fitted(cases.town("sporadic", 100, 300).answers)) == "voter"


def test_a_plans_interval_allows_for_present_votes_that_are_not_known():
    answers = cases.town("plain", 0, agents=30).answers
    net, widths = fitted(answers), []
    for unseen in (0, 4):
        answers[len(answers) - unseen :, 1:] = np.nan
        plan = ns.plan(net, ns.Observations(answers), goal=1, cap=0.3, contacts=2, horizon=3)
        widths.append((plan.gain_high - plan.gain_low) / plan.gain)
    assert widths[1] > 2 * widths[0]


def test_a_part_that_stood_in_for_the_wrong_dynamics_is_dropped_with_it():
    answers = ns.simulate(ising_case(100, 2), 200, seed=2).values.astype(float)
    answers[30:, 53] = np.nan
    assert chosen(fitted(answers)) == "logistic"


def test_logistic_answers_with_gaps_are_fitted_as_such():
    rng = np.random.default_rng(0)
    assert (
        fitted(ns.simulate(ising_case(30, rng), 1000, seed=rng, answered=0.6)).dynamics != "voter"
    )
