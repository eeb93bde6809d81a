"""The kernels of the regression on numbers, against plain NumPy and against differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import netsway as ns
from netsway.inference.constants import HUBER
from netsway.inference.families.numbers.error_shape import ErrorShape
from netsway.inference.families.numbers.family import NumberFamily
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.volatility import Volatility
from netsway.inference.kernels import add_gram, quick_exp
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.fit import Listeners
from netsway.inference.search.rounds import Rounds
from netsway.inference.search.screening import Named, best_matches
from netsway.inference.search.shortlist import VARIANTS, Roster
from netsway.runtime.pool import Pool

TIES = [
    (1, 0, 1, 0.2),
    (2, 2, 1, 0.1),
    (3, 1, -1, 0.15),
]  # Listener 0's: source, delay, sign, size.


def test_quick_exp_is_close_and_never_overflows():
    x = np.linspace(-60, 60, 241)
    np.testing.assert_allclose([quick_exp(value) for value in x], np.exp(x), rtol=2e-5)
    assert quick_exp(1e9) == quick_exp(60.0)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_add_gram_adds_the_lower_triangle(kind):
    design = np.random.default_rng(0).normal(size=(12, 80)).astype(kind)
    for rows in range(1, 12):
        gram, used = np.ones((rows, rows)), design[:rows, :64]
        add_gram(design, rows, 64, gram)
        np.testing.assert_allclose(np.tril(gram), np.tril(1 + used @ used.T), atol=1e-4)


def started(runs, model):
    """Return a panel, and a fit in which listener 0 has `TIES`."""
    data = ns.Observations(runs)
    panel, roster = NumberPanel.of(data), Roster.of(data.agents, None, None, False)
    family = NumberFamily(
        data, FitOptions(), roster, Rounds.sized(panel, Pool(panel, 1), roster, 0)
    )
    fit = family._start(replace(model, delayed=True))
    keys = np.array([source * VARIANTS + 2 * delay + (sign < 0) for source, delay, sign, _ in TIES])
    fit = replace(fit.listing(keys), coefficient=np.array([tie[3] for tie in TIES]))
    return panel, fit.likelihood.follow(panel, fit)


def gram_of(panel, fit):
    grams = fit.likelihood.grams(panel, fit.rows(np.array([0]))).grams
    lower = np.tril(grams.reshape(round(len(grams) ** 0.5), -1))
    return lower + np.tril(lower, -1).T


@pytest.mark.parametrize("volatile", [False, True])
@pytest.mark.parametrize("steps", [70, 600])
def test_exact_answers_give_a_plain_regression_that_never_spans_two_runs(steps, volatile):
    rng = np.random.default_rng(0)
    panel, fit = started([rng.normal(size=(steps, 4)), rng.normal(size=(9, 4))], Model("degroot"))
    rows, factors = [], rng.uniform(0.2, 5, panel.shape[1]) ** volatile
    if volatile:
        model, series = replace(fit.likelihood.model, volatile=True), Volatility(factors, 0.0)
        errors = ErrorShape(volatility=series)
        fit = fit.replace(likelihood=replace(fit.likelihood, model=model, errors=errors))
    for run in np.split(panel.series.astype(float), [steps], axis=1):
        for t in range(run.shape[1] - 1):
            heard = [sign * run[source, max(t - delay, 0)] for source, delay, sign, _ in TIES]
            rows.append([*(heard - run[0, t]), -run[0, t], 1, run[0, t + 1] - run[0, t]])
    variances = fit.noise[0] * factors[panel.inside]
    design = np.array(rows) / np.sqrt(variances)[:, None]
    np.testing.assert_allclose(gram_of(panel, fit), design.T @ design, rtol=1e-5, atol=1e-3)
    measures = fit.likelihood.grams(panel, fit.rows(np.array([0]))).measures[:, 0]
    assert measures == pytest.approx([len(rows), -np.log(variances).sum() / 2], rel=1e-5)


@pytest.mark.parametrize("lengths", [(20, 9), (300,)])
def test_the_shared_products_give_what_a_pass_over_the_steps_does(lengths):
    rng = np.random.default_rng(0)
    runs = [rng.normal(size=(length, 4)) + np.arange(4) for length in lengths]
    panel, fit = started(runs, Model("degroot"))
    fit = fit.listing(np.array([1 * VARIANTS, 2 * VARIANTS + 1, 3 * VARIANTS, 8 * VARIANTS]))
    fit = replace(fit, coefficient=rng.random(4), terms=rng.normal(size=fit.terms.shape))
    quick, rows = replace(fit.likelihood, model=Model("degroot")), fit.rows(np.arange(4))
    slow = replace(quick, model=Model("degroot", delayed=True))
    assert quick._by_products(panel) and not slow._by_products(panel)
    ours, passed = quick.grams(panel, rows), slow.grams(panel, rows)
    filled = ours.grams != 0  # The pass also writes some cells above the diagonal.
    sides = np.diff(rows.starts) + fit.terms.shape[1] + 1
    assert filled.sum() == sides @ (sides + 1) / 2
    np.testing.assert_allclose(ours.grams[filled], passed.grams[filled], rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(ours.measures, passed.measures)
    left = slow.residuals(panel, rows).residuals[:, panel.inside]
    left -= left.mean(axis=1, keepdims=True)
    matches = left @ panel.series[:, :-1][:, panel.inside].T / np.linalg.norm(left, axis=1)[:, None]
    expected = matches / np.sqrt(panel.variances)
    np.testing.assert_allclose(quick.match(panel, rows, 1)[0], expected, atol=1e-3)


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("noisy", [False, True])
def test_through_gaps_and_noise_the_regressors_are_the_forecasts_derivatives(noisy, drift):
    rng, model = np.random.default_rng(1), Model("degroot", noisy=noisy, drift=drift)
    answers = rng.normal(size=(560, 4))
    panel, fit = started(np.where(rng.random(answers.shape) < 0.5, np.nan, answers), model)
    present = fit.likelihood.filter
    here, slopes = present.over(panel), []
    for change in np.eye(len(TIES))[:-1] - np.eye(len(TIES))[-1]:  # These keep the filter's gains.
        weight = present.motion.weight + 0.01 * change * [tie[2] for tie in TIES]
        there = replace(present, motion=present.motion._replace(weight=weight)).over(panel)
        slopes.append(100 * (here.residual[0] - there.residual[0]).astype(float))
    changes = np.eye(len(TIES))[:-1] - np.eye(len(TIES))[-1]
    found = changes @ gram_of(panel, fit)[: len(TIES), : len(TIES)] @ changes.T
    np.testing.assert_allclose(found, np.inner(slopes, slopes), rtol=2e-3)


@pytest.mark.parametrize("clip", [np.inf, HUBER])
def test_the_audience_gives_a_listeners_derivatives_in_the_noise_of_each_source(clip):
    answers = np.random.default_rng(1).normal(size=(2000, 4)).cumsum(axis=0) % 5
    panel, fit = started(answers, Model("degroot", noisy=True, heavy_tails=clip == HUBER))
    terms = np.array([[0.05, 0, 0.3]] + 3 * [[0.5, 0, 0.3]])  # All four leak alike.

    def following(source, step):
        moved = terms + step * np.outer(np.arange(4) == source, [0, 0, 1])
        sure = replace(fit, terms=moved, weight=fit.coefficient, noise=np.ones(4))
        return fit.likelihood.follow(panel, sure).likelihood

    here = following(0, 0)
    before, (audience,) = here.filter.over(panel).residual[0].astype(float), here.quadratics
    for source, *_ in TIES:
        slopes = 1000 * (following(source, 1e-3).filter.over(panel).residual[0] - before)
        expected = -slopes @ before.clip(-clip, clip)
        assert audience.slope[source] == pytest.approx(expected, rel=0.03, abs=0.1)
        assert audience.curvature[source] == pytest.approx(slopes @ slopes, rel=0.03)


@pytest.mark.parametrize(("term", "noise", "lasting"), [(3, 0, 0.5), (3, 0.3, 0.4), (2, 0.3, 0)])
def test_restricted_slopes_are_those_of_the_cost_of_a_doubtful_tie_and_a_level(
    term, noise, lasting
):
    shock = (1 - noise) * (1 - 0.5**2 * noise) / (1 + 0.5 * lasting * noise)
    # Everybody's answers are those of the filter itself, driven by its surprises.
    poles = np.convolve([1, -0.5], [1, -lasting])
    zeros = np.polyadd(np.convolve([1, -0.5 * noise], [1, -lasting]), [lasting * shock, 0])
    answers = lfilter(zeros, poles, np.random.default_rng(1).normal(size=(20_000, 4)), axis=0)
    panel, fit = started(answers, Model("degroot", noisy=True, lasting=True))
    doubt, terms = np.array([1e-3, 0, 0]), np.tile([0.5, 0, noise, lasting], (4, 1))
    fit = fit.replace(coefficient=0 * doubt, probability=np.ones(3), variance=doubt)
    fit = fit.replace(noise=np.full(4, panel.scale**-2))

    def following(step):
        moved = terms + step * np.outer(np.arange(4) == 0, np.arange(4) == term)
        return fit.likelihood.follow(panel, fit.replace(terms=moved))

    def cost(step):
        gram, source = gram_of(panel, following(step)), np.array([1, 0, 0, -1, 0, 0, 0, 0])
        return (doubt[0] * source @ gram @ source + np.log(gram[4, 4])) / 2

    (found,) = (one for one in following(0).likelihood.quadratics[1:] if one.term == term)
    assert found.slope[0] == pytest.approx((cost(-0.01) - cost(0.01)) / 0.02, rel=0.08)


@pytest.mark.parametrize("share", [0.002, 0.05])
def test_the_restricted_slope_of_a_drift_is_that_of_the_cost_of_a_level(share):
    panel, fit = started(
        np.random.default_rng(1).normal(size=(200, 4)), Model("degroot", drift=True)
    )

    def following(drift):
        return fit.likelihood.follow(panel, fit.replace(terms=np.tile([0.5, 0, drift], (4, 1))))

    less, more = (np.log(gram_of(panel, following(share + by))[4, 4]) / 2 for by in (-1e-3, 1e-3))
    (found,) = following(share).likelihood.quadratics
    assert found.slope[0] == pytest.approx((less - more) / 2e-3, rel=0.05)


@pytest.mark.parametrize("missing", [0, 0.4])
def test_the_screen_finds_the_source_and_its_delay(missing):
    rng = np.random.default_rng(2)
    answers = rng.normal(size=(400, 6))
    answers[3:, 0] += answers[:-3, 5]
    panel, fit = started(
        np.where(rng.random(answers.shape) < missing, np.nan, answers), Model("degroot")
    )
    fit = fit.listing(np.empty(0, np.int64))
    fit = fit.likelihood.follow(panel, replace(fit, terms=fit.terms * 0 + [1, 0]))
    listener, source = np.argsort(panel.order)[[0, 5]]
    matches = fit.likelihood.match(panel, fit.rows(np.array([listener])), 4)[:, 0]
    assert np.unravel_index(matches.argmax(), matches.shape) == (2, source)
    assert np.sort(np.abs(matches), axis=None)[-2] < 4


@pytest.mark.parametrize("only", [False, True])
def test_the_screen_keeps_the_best_matches_that_are_allowed_and_new(only):
    rng, variants = np.random.default_rng(3), np.array([0, 1, 2])
    matches, odds = rng.normal(size=(2, 1, 30)), rng.normal(size=(3, 30))
    named, one = np.arange(0, 30, 3) + 4 * 30 + 2, np.ones(1)
    rows = Listeners(np.array([4]), np.arange(2), np.array([5]), np.array([1]), one, one[None], one)
    roster, keys = Named(named, np.array([0, 10]), only), np.full((1, 12), -1)
    matches[0, 0, 4:6] = 9, -9  # The listener, and a candidate that is listed.
    matches, odds, scratch = (np.float32(part) for part in (matches, odds, np.empty(42)))
    best_matches(
        matches, rows, variants, odds, -100 * one, roster, scratch[:30], scratch[30:], keys
    )
    signed = np.array([matches[0, 0], -matches[0, 0], matches[1, 0]])
    scores = signed.clip(0) ** 2 / (2 * np.mean(matches[0] ** 2)) + odds
    scores[:, np.isin(np.arange(30), named % 30) != only] = scores[:, 4] = scores[1, 5] = -np.inf
    variant, source = np.unravel_index(np.argsort(-scores, axis=None)[:12], scores.shape)
    assert sorted(keys[0]) == sorted((4 * 30 + source) * VARIANTS + variant)
