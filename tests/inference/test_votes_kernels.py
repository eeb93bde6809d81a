"""The compiled kernels for yes/no answers, against plain NumPy."""

from dataclasses import replace
from itertools import product
from types import FunctionType

import numpy as np
import pytest
from numba import njit
from scipy.special import expit

import netsway as ns
from netsway.inference.families.votes import patterns
from netsway.inference.families.votes.bundles import Transition
from netsway.inference.families.votes.filter import run_filter
from netsway.inference.families.votes.hidden import VotePass
from netsway.inference.families.votes.likelihood import VoteLikelihood
from netsway.inference.families.votes.masks import (
    add_where,
    sum_of_levels,
    sum_where,
    write_digit,
    write_where,
)
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.scoring import LONGEST_STEP, Link
from netsway.inference.families.votes.secants import Secants
from netsway.inference.kernels import carry_back
from netsway.inference.models import Model
from netsway.inference.search.features import Term, Terms
from netsway.inference.search.fit import Listeners
from netsway.inference.search.weight_prior import WeightPrior
from netsway.information.counts import pack
from tests import instructions

OWN = {False: Term("anchor", 0.5, own=-1.0), True: Term("inertia", -2.0, own=4.0)}
SOURCES, VARIANTS = np.array([1, 2, 4]), np.array([0, 1, 4])  # Plain, negative, two steps late.


def test_carry_back_sums_what_each_push_leaves_in_later_steps():
    residuals, weight, carry = np.random.default_rng(0).random((3, 1, 6))
    left = [[np.prod(carry[0, s + 1 : t + 1]) * (t >= s) for t in range(6)] for s in range(6)]
    expected = left @ (residuals * weight)[0]
    carry_back(residuals, weight, carry)
    np.testing.assert_allclose(residuals[0], expected)


def rule(agents, steps, **parts):
    """Return a transition with no ties, in which nothing moves but the given parts."""
    zero, none, empty = np.zeros(agents), np.empty((agents, 0)), np.empty(0, np.int64)
    ties = np.zeros(agents + 1, np.int64), empty, empty, np.empty(0)
    outside = np.empty((0, steps), np.float32)
    terms = zero, zero, zero, none, outside, none, none, np.empty(0), zero
    return Transition(*ties, *terms, False, 1e-6)._replace(**parts)


def listener(values):
    one = np.zeros(1, np.int64)
    return Listeners(
        one, np.array([0, 3]), SOURCES, VARIANTS, values[:3], values[None, 3:], one + 1.0
    )


def hearing(values, logistic, steps):
    """Return the transition in which agent 0 has `values`: three ties, own term, level, flip."""
    sizes, signs, (own, level, flip) = values[:3], np.array([1, -1, 1]), values[3:]
    if logistic:
        slope, own, constant = 4 * sizes * signs, 4 * own, level - 2 * own - 2 * sizes @ signs
    else:
        slope, own, constant = sizes * signs, 1 - sizes.sum() - own, level + own / 2 + sizes[1]
    first, ties = np.eye(5)[0], {"source": SOURCES, "lag": VARIANTS // 2, "slope": slope}
    parts = {"own": own * first, "constant": np.where(first, constant, 0.5), "flip": flip * first}
    return rule(5, steps, starts=np.array([0, *[3] * 5]), logistic=logistic, **ties, **parts)


def assert_gram(likelihood, panel, rows, table):
    gram = table @ table.T
    ours = likelihood.grams(panel, rows).grams.reshape(gram.shape)
    np.testing.assert_allclose(np.tril(ours), np.tril(gram), atol=3e-3 * np.abs(gram).max())


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize("steps", [5, 65, 1700])
@pytest.mark.parametrize("logistic", [False, True])
def test_known_votes_give_a_step_of_reweighted_least_squares(logistic, steps, varying):
    rng = np.random.default_rng(0)
    votes = rng.integers(2, size=(steps, 5))
    panel = BitPanel.of(ns.Observations(votes))
    x, values = votes.T[panel.order].astype(float), np.array([0.1, 0.2, 0.15, 0.1, 0.02])
    values *= 1 + 4 * logistic  # Some votes are then far from expected.
    now, later, level = x[0, :-1], x[0, 1:], 1 + varying * rng.uniform(-1, 1, steps - 1)
    heard = np.array([x[1, :-1], 1 - x[2, :-1], x[4, np.maximum(np.arange(steps - 1) - 2, 0)]])
    if logistic:
        design = np.vstack([4 * heard - 2, 4 * now - 2, level])
        chance = expit(values @ design)
        weight = np.maximum(chance * (1 - chance), np.abs(later - chance) / LONGEST_STEP)
        table = np.vstack([design, values @ design + (later - chance) / weight])
    else:
        design = np.vstack([heard - now, 0.5 - now, level])
        chance = now + values @ design
        table, weight = np.vstack([design, later - now]), 1 / (chance * (1 - chance))
    terms = Terms((OWN[logistic], Term("level", level)), panel.shape)
    ours = VoteLikelihood(Model("", delayed=True), terms, Link(logistic, 1e-4), np.empty(0))
    rows, expected = listener(values), np.log(np.where(later, chance, 1 - chance)).sum()
    gram = np.tril(ours.grams(panel, rows).grams.reshape(6, 6))
    gram, slow = gram + np.tril(gram, -1).T, table * weight @ table.T
    scale = np.sqrt(np.outer(slow.diagonal(), slow.diagonal())) + 1e-9
    assert (np.abs(gram - slow) / scale)[:-1].max() < 0.06  # The weights are rounded.
    if logistic:
        score = gram[:-1, -1] - gram[:-1, :-1] @ values
        np.testing.assert_allclose(score, design @ (later - chance), atol=0.02)
    residuals = ours.residuals(panel, rows).residuals[0]
    np.testing.assert_allclose(residuals, (table[-1] - values @ design) * weight**0.5, atol=1e-3)
    assert ours.log_likelihood(panel, rows) == pytest.approx(expected, rel=1e-3)
    sources = panel.answers(slice(None), steps)
    sources -= sources.mean(axis=1, keepdims=True)
    sources /= np.sqrt(np.vecdot(sources, sources) + 1)[:, None]
    rounded = np.round(1.25 * residuals).clip(-3, 3) / 1.25
    matches = [sources[:, : steps - 1 - delay] @ rounded[delay:] for delay in range(3)]
    np.testing.assert_allclose(ours.match(panel, rows, 3)[:, 0], matches, atol=1e-3)
    if not varying:
        filtered = run_filter(panel.ballots, hearing(np.append(values, 0), logistic, steps - 1))
        assert filtered.log_likelihood[0] == pytest.approx(expected)


@pytest.mark.parametrize("level", [1.0, np.linspace(0, 1, 699)])
def test_a_voters_first_round_is_plain_least_squares(level):
    votes = np.random.default_rng(0).integers(2, size=(700, 5))
    panel = BitPanel.of(ns.Observations(votes))
    x, terms = votes.T[panel.order], Terms((OWN[False], Term("level", level)), panel.shape)
    now, late = x[0, :-1], x[4, np.maximum(np.arange(699) - 2, 0)]
    table = np.vstack([[x[1, :-1], 1 - x[2, :-1], late, 0.5 + 0 * now] - now, level + 0 * now])
    ours = VoteLikelihood(Model("", delayed=True), terms, Link(False), np.empty(0))
    assert_gram(ours, panel, listener(np.zeros(5)), np.vstack([table, x[0, 1:] - now]))


@pytest.mark.parametrize("logistic", [False, True])
def test_a_rare_ties_quadratic_has_the_true_likelihood_ratio_at_its_mode(logistic):
    votes = np.zeros((600, 2))
    votes[10::60, 0] = votes[[11, 71, 300], 1] = 1  # Two of the source's ten events are repeated.
    panel, base, link = (
        BitPanel.of(ns.Observations(votes)),
        0.005,
        Link(logistic, 1e-4, centre=0.01),
    )
    own = Term("inertia", -0.04, own=4.0) if logistic else Term("anchor", 0.01, own=-1.0)
    terms = Terms((own, Term("level", 1.0 + logistic)), panel.shape)
    values = np.array([[0, np.log(base / (1 - base)) / 2] if logistic else [1, base - 0.01]])
    source, agent = np.argsort(panel.order)[:, None]
    rows = Listeners(agent, np.arange(2), source, 0 * source, np.zeros(1), values, np.ones(1))
    prior = WeightPrior(1.0 if logistic else 0.2)
    (slope,), (curvature,), _ = Secants.of(panel, link, terms, rows).quadratics(None, prior)
    mode = slope / curvature
    chance = expit(2 * values[0, 1] + 4 * mode) if logistic else base + mode
    ratio = 2 * np.log(chance / base) + 8 * np.log((1 - chance) / (1 - base))
    assert chance == pytest.approx(0.2, abs=0.02)
    assert slope * mode / 2 == pytest.approx(ratio, abs=0.05)


def voting(votes, link, values, **changes):
    """Return the Gram matrix and the log likelihood of the first agent, who hears the second."""
    panel, one = BitPanel.of(ns.Observations(votes)), np.zeros(1, np.int64)
    panel, (agent, source) = replace(panel, **changes), panel.order.argsort()[:2]
    rows = Listeners(
        one + agent, np.arange(2), one + source, one, values[:1], values[None, 1:], one + 1.0
    )
    terms = Terms((OWN[link.logistic], Term("level", 1.0)), panel.shape)
    ours = VoteLikelihood(Model(""), terms, link, np.empty(0))
    return np.tril(ours.grams(panel, rows).grams.reshape(4, 4)), ours.log_likelihood(panel, rows)


def test_rare_votes_keep_their_weight_beside_a_great_many_certain_ones():
    votes = np.zeros((2001, 2), int)
    votes[:400:10, 1] = votes[1:200:10, 0] = 1  # The source says yes 40 times, and is copied 20.
    # These bounds on a chance are those of a far longer series.
    gram, _ = voting(votes, Link(False, 1e-9, 4e-9), np.array([0.5, 0, 0]))
    assert gram[0, 0] == pytest.approx((40 + 20) / 0.25)  # The two differ in 60 steps.


@pytest.mark.parametrize("vote", [0, 1])
def test_an_impossible_vote_costs_the_floor_whichever_it_is(vote):
    votes = np.full((100, 2), 1 - vote)
    votes[-1, 0] = vote
    _, likelihood = voting(votes, Link(False, 1e-9, 0.01), np.zeros(3))
    assert likelihood == pytest.approx(np.log(1e-9), rel=1e-4)


@pytest.mark.parametrize("link", [Link(False), Link(False, 1e-4), Link(True, 1e-4)])
def test_unusable_steps_count_for_nothing(link):
    votes, values = np.random.default_rng(0).integers(2, size=(1800, 2)), np.array([0.3, 0.2, 0])
    usable = pack(np.arange(1799)[None] >= 1600)  # A whole chunk has none.
    masked, alone = voting(votes, link, values, usable=usable), voting(votes[1600:], link, values)
    np.testing.assert_allclose(masked[0], alone[0], rtol=1e-6, atol=1e-6)
    assert masked[1] == pytest.approx(alone[1], rel=1e-5)


@pytest.mark.compiled_only
def test_the_vector_instructions_match_their_twins():
    rng = np.random.default_rng(0)
    a, b, planes = (rng.integers(2**64, size=size, dtype=np.uint64) for size in (16, 16, 80))
    values, levels = rng.random(1024, np.float32), rng.integers(256, size=1024, dtype=np.uint8)

    def run(values, plane):
        write_where(8, b, np.float32(1), np.float32(3), values)
        add_where(16, a, np.float32(2), values)
        write_digit(16, levels, 5, plane)
        return values, plane, sum_where(16, b, values), sum_of_levels(16, a, b, 5, planes)

    twins = FunctionType(run.__code__, vars(instructions), closure=run.__closure__)
    results = (f(values.copy(), np.zeros(16, np.uint64)) for f in (njit(run), twins))
    for fast, slow in zip(*results, strict=True):
        np.testing.assert_allclose(fast, slow, rtol=1e-6 * (np.asarray(slow).dtype.kind == "f"))


@pytest.mark.parametrize("sources", [0, 1, 4, 7])
def test_patterns_are_counted_over_the_usable_steps(sources, monkeypatch):
    monkeypatch.setattr(patterns, "sum_of_levels", instructions.sum_of_levels)
    rng = np.random.default_rng(sources)
    votes, usable, counts = rng.random((11, 512)) < 0.4, rng.random(512) < 0.8, np.ones(512)
    rows, space = rng.permutation(11)[: sources + 2], np.zeros((48, 8), np.uint64)
    patterns.count_patterns(pack(votes), rows, pack(usable), space, counts)
    numbers = 2 ** np.arange(sources + 2) @ votes[rows]
    np.testing.assert_array_equal(counts, np.bincount(numbers[usable], minlength=512))


def test_the_first_screen_matches_the_changes_of_vote():
    panel = BitPanel.of(ns.Observations(np.random.default_rng(0).integers(2, size=(131, 7))))
    votes = panel.answers(slice(None), 130)
    votes -= votes.mean(axis=1, keepdims=True)
    before, after = panel.all_ends
    changes = (after - before) * np.sqrt(130 / (panel.flips + 1))[:, None]
    slow = changes @ votes.T / np.sqrt(np.vecdot(votes, votes) + 1)
    np.testing.assert_allclose(panel.match_changes(np.arange(7)), slow, atol=1e-4)


@pytest.mark.parametrize("logistic", [False, True])
def test_hidden_votes_regress_on_the_slopes_of_the_forecasts(logistic):
    rng = np.random.default_rng(0)
    panel = BitPanel.of(ns.Observations(rng.integers(2, size=(600, 5))))
    seen = np.full((2, *panel.before.shape), 2**64 - 1, np.uint64)
    seen[1, 0] = rng.integers(2**64, size=seen.shape[2], dtype=np.uint64)
    panel = replace(panel, answered=seen, usable=panel.usable & seen[1])
    values, answers = np.array([0.1, 0.2, 0.15, 0.1, 0.02, 0.1]), panel.ballots.after[:, 0]

    def forecasts(values):
        out = run_filter(panel.ballots, hearing(values, logistic, 599))
        return (answers - out.residual[0] / (out.weight[0] + 1e-30) * (1 - 2 * values[-1])) * (
            answers >= 0
        )

    slopes = np.array([forecasts(values + h) - forecasts(values - h) for h in 1e-3 * np.eye(6)])
    chance = np.where(answers < 0, 0.5, forecasts(values))
    design = np.vstack([slopes / 2e-3, (answers - chance) * (answers >= 0)])
    design /= np.sqrt(chance * (1 - chance))
    design[-1] += values @ design[:-1]
    terms = Terms((OWN[logistic], Term("level", 1.0), Term("noise", hidden=0)), panel.shape)
    hidden = VotePass(hearing(values, logistic, 599))
    ours = VoteLikelihood(Model(""), terms, Link(logistic, 1e-6), np.empty(0), filter=hidden)
    assert_gram(ours, panel, listener(values), design)


@pytest.mark.parametrize("logistic", [False, True])
def test_a_pace_multiplies_the_chances_of_a_change_or_their_odds(logistic):
    rng = np.random.default_rng(0)
    panel = BitPanel.of(ns.Observations(rng.integers(2, size=(41, 5))))
    (before, after), pace = panel.all_ends, rng.uniform(0.2, 1.5, 40)
    steady = rule(5, 40, own=np.full(5, 0.5), constant=np.full(5, 0.2), logistic=logistic)

    def logs(pace):
        change = np.abs((expit if logistic else np.array)(0.2 + 0.5 * before.astype("d")) - before)
        change = pace * change / (1 + logistic * (pace - 1) * change)
        return np.log(np.where(before == after, 1 - change, change))

    out = run_filter(panel.ballots, steady._replace(pace=pace))
    np.testing.assert_allclose(out.log_likelihood, logs(pace).sum(axis=1), rtol=1e-6)
    slopes = (logs(pace * np.exp(1e-5)) - logs(pace * np.exp(-1e-5))).sum(axis=0) / 2e-5
    np.testing.assert_allclose(out.by_pace[0], slopes, atol=1e-4)


def forward_algorithm(answers, chances, flip):
    """Return the exact log likelihood, over all joint states of the hidden votes."""
    states = np.array(list(product([0, 1], repeat=answers.shape[1])))
    ahead = chances(states)[:, None]
    moves, belief, total = np.where(states, ahead, 1 - ahead).prod(axis=2), 1.0, 0.0
    for t, row in enumerate(answers):
        belief = belief * np.where(row == states, 1 - flip, flip)[:, row == row].prod(axis=1)
        total += np.log(belief.sum()) * (t > 0)
        belief = belief / belief.sum() @ moves
    return total


@pytest.mark.parametrize(("pull", "tolerance"), [(0.0, 0.002), (0.3, 0.01)])
def test_the_filter_agrees_with_the_forward_algorithm(pull, tolerance):
    rng, votes = np.random.default_rng(0), [np.zeros(3)]

    def chances(x):  # Everybody hears both of the others, so the panel's order does not matter.
        return 0.05 + (0.9 - pull) * x + pull * (x.sum(axis=-1, keepdims=True) - x) / 2

    for _ in range(500):
        votes.append(1.0 * (rng.random(3) < chances(votes[-1])))
    answers = np.abs(votes - 1.0 * (rng.random((501, 3)) < 0.1))
    answers[1:][rng.random((500, 3)) < 0.3] = np.nan
    source, same = np.array([1, 2, 0, 2, 0, 1]), np.ones(3)
    ties = {"starts": np.arange(4) * 2, "source": source, "lag": 0 * source}
    parts = {"own": (0.9 - pull) * same, "constant": 0.05 * same, "flip": 0.1 * same}
    moving = rule(3, 500, slope=np.full(6, pull / 2), **ties, **parts)
    ours = run_filter(BitPanel.of(ns.Observations(answers)).ballots, moving).log_likelihood.sum()
    assert ours == pytest.approx(forward_algorithm(answers, chances, 0.1), rel=tolerance)


def test_what_is_carried_through_hidden_votes_cannot_grow_without_bound():
    rng, same, source = np.random.default_rng(0), np.ones(8), np.arange(1, 25) % 8
    ties = {"starts": np.arange(9) * 3, "source": source, "lag": 0 * source}
    parts = {"own": 0.7 * same, "constant": 0 * same, "flip": 0.002 * same, "floor": 0.002}
    moving = rule(8, 2000, slope=np.full(24, 0.1), **ties, **parts)
    answers = ns.Observations(rng.random((2001, 8)) < 0.3)
    out = run_filter(BitPanel.of(answers).ballots, moving)
    variances = out.path.astype(float) * (1 - out.path)  # Their ratios telescope over any span.
    assert (out.carry[:, 1:] < 1.05 * variances[:, 1:] / variances[:, :-1]).all()


def test_the_filter_integrates_the_news_out():
    rng, grid = np.random.default_rng(0), np.linspace(-8, 8, 161)
    news = [0.0]
    for _ in range(300):
        news.append(0.7 * news[-1] + rng.normal())
    answers = rng.random((301, 8)) < expit(np.array(news))[:, None]
    moves = np.exp(-((grid - 0.7 * grid[:, None]) ** 2) / 2)
    belief, total = np.exp(-(grid**2) * 0.51 / 2), 0.0
    for row in answers[1:]:
        belief = belief / belief.sum() * expit(grid) ** row.sum() * expit(-grid) ** (~row).sum()
        total, belief = total + np.log(belief.sum()), belief @ moves
    moving = rule(8, 300, logistic=True, loading=np.ones((8, 1)), persistence=np.array([0.7]))
    ours = run_filter(BitPanel.of(ns.Observations(answers)).ballots, moving)
    assert ours.log_likelihood.sum() == pytest.approx(total, rel=0.005)
