"""Few steps a person: noise is told from forgetting, or the draws say that it cannot be."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import netsway as ns
from benchmarks.town_cases import outcome, town
from netsway.inference.families.numbers.own_series import OwnSeries, Process
from netsway.inference.families.numbers.panel import NumberPanel
from tests.counting import at_least


def panel(people, waves, seed, noise, contacted=0.0):
    """Everybody has an anchor of 0.3. After the second wave, some are pushed toward 4."""
    rng = np.random.default_rng(seed)
    view, spend, answers = rng.normal(size=people), np.zeros((waves, people)), []
    x, spend[1] = view + rng.normal(0, 0.7, people), 0.3 * (rng.random(people) < contacted)
    for u in spend:
        answers.append(x + rng.normal(0, noise, people))
        x = x + u * (4 - x)
        x += 0.3 * (view - x) + rng.normal(0, 0.5, people)
    return ns.Observations(np.array(answers), spend=spend if contacted else None)


def pull_interval(net):
    terms = net.uncertainty.terms
    return np.quantile((terms["anchor"] + terms["openness"]).mean(axis=1), [0.05, 0.95])


@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_twelve_steps_tell_noise_from_an_anchor(noise):
    nets = [ns.infer(panel(80, 12, seed, noise), check=False) for seed in range(6)]
    assert np.mean([net.anchor.mean() for net in nets]) == pytest.approx(0.3, abs=0.07)
    assert sum((net.answers is not None) == bool(noise) for net in nets) >= 5


def test_where_noise_cannot_be_told_the_intervals_still_hold_the_truth():
    nets = [ns.infer(panel(500, 3, seed, 0.5, 0.3), goal=4, check=False) for seed in range(5)]
    assert sum(low < 0.3 < high for low, high in map(pull_interval, nets)) >= 4
    assert sum(net.response[1] < 1 < net.response[2] for net in nets) >= 4


def test_exact_answers_keep_a_narrow_interval():
    low, high = pull_interval(ns.infer(panel(3000, 6, 0, 0.0), check=False))
    assert 0.2 < low < high < 0.35


def test_the_order_of_people_and_the_units_change_no_draw():
    answers = panel(40, 10, 0, 0.5).to_numpy()[0]
    one, other = (ns.infer(table, check=False) for table in (answers, 8 * answers[:, ::-1]))
    drawn = other.uncertainty.terms["anchor"][:, ::-1]
    assert one.uncertainty.terms["anchor"] == pytest.approx(drawn, abs=1e-4)


def test_a_plan_s_interval_holds_its_real_gain_on_twelve_noisy_steps():
    plans = (outcome(town("noisy", seed, 12)) for seed in range(5))
    assert at_least(4, (plan.low < plan.real < plan.high for plan in plans))


@pytest.mark.parametrize("seed", [4, 8, 9])
def test_noisy_strangers_follow_neither_news_nor_a_speaker(seed):
    net = ns.infer(town("strangers+noisy", seed, 8).answers, check=False)
    assert net.news is None
    assert not net.openness.any()


def test_the_filter_on_levels_matches_each_person_s_normal_density():
    rng = np.random.default_rng(0)
    answers, times = rng.normal(size=(2, 4, 30)), np.array([0, 1, 3, 4])
    answers[0, 1, :12] = answers[1, 0, 9:14] = np.nan
    held = NumberPanel.of(ns.Observations(answers, times=np.tile(times, 2), period=1))
    guesses = rng.uniform(0.2, 0.9, (6, 3))
    # Each sample's mean, from a regression on people and samples.
    person, sample = np.nonzero(np.isfinite(held.series))
    design = np.hstack([np.eye(30)[person], np.eye(8)[sample]])
    effects = np.linalg.lstsq(design, held.series[person, sample])[0]
    apart = held.series - effects[30:] - effects[:30].mean()

    def density(kept, shock, answer, level, slope, scatter):
        reach = 1 + (slope - 1) * kept**times
        lags, earlier = np.abs(times - times[:, None]), np.minimum(times, times[:, None])
        own = scatter * kept ** (2 * earlier) + shock * (1 - kept ** (2 * earlier)) / (1 - kept**2)
        covariance = np.kron(np.eye(2), own * kept**lags) + answer * np.eye(8)
        covariance += level * np.tile(np.outer(reach, reach), (2, 2))
        people = [(row[k], covariance[np.ix_(k, k)]) for row in apart for k in [row == row]]
        unit = sum(y @ np.linalg.solve(c, y) for y, c in people) / len(person)
        return sum(multivariate_normal(cov=unit * c).logpdf(y) for y, c in people)

    series = OwnSeries.of(held)
    ours = series.log_likelihood(Process(*guesses)) / series.efficiency
    assert np.diff(ours) == pytest.approx(np.diff([density(*g) for g in guesses.T]), abs=0.05)
