"""Wide panels of a few waves: a mixed model, with no influence read into common shocks."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import netsway as ns
from netsway.inference.search.features import Term, Terms
from netsway.inference.search.mixed import Mixed

ANSWERS = {
    "numbers": lambda x: x,
    "ordered": lambda x: np.clip(np.round(3 + x), 1, 5),
    "yes/no": lambda x: 1.0 * (x > 0),
}


def survey(people, waves, seed=0, shock=0.0, lasting=0.0, pull=0.0):
    """People return to their own views, each at their own speed. `pull` is toward person 0."""
    rng = np.random.default_rng(seed)
    view, anchor = rng.normal(size=people), rng.uniform(0.1, 0.5, people)
    x, news, past = view, 0.0, []
    for _ in range(30 + waves):
        news, own = lasting * news + shock * rng.normal(), rng.normal(0, 0.5, people)
        own[0] *= 3
        past.append(x := x + anchor * (view - x) + pull * (x[0] - x) + news + own)
    return np.array(past[30:])


def chosen(net):
    return net.models.model[net.models.chosen].item()


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("waves", [3, 5, 8])
def test_forecasts_match_a_regression_that_has_seen_the_next_wave(kind, waves):
    *seen, following = ANSWERS[kind](survey(2000, waves + 1))
    data, past = ns.Observations(np.array(seen)), np.column_stack([np.ones(2000), *seen])
    error = np.square(ns.infer(data).forecast(data) - following).sum()
    assert error < 1.04 * np.linalg.lstsq(past, following)[1][0]


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize(("shock", "lasting"), [(0.04, 0), (0.3, 0), (0.15, 0.9)])
def test_common_shocks_are_not_taken_for_influence(kind, shock, lasting):
    for seed, waves in enumerate(range(3, 9)):
        net = ns.infer(ANSWERS[kind](survey(500, waves, seed, shock, lasting)))
        assert net.edges().empty
        assert not net.openness.any()


def test_the_size_of_common_shocks_is_measured():
    net = ns.infer(survey(1000, 8, shock=0.3))
    assert "shocks by wave" in chosen(net)
    assert 0.15 < net.news.loadings.mean() < 0.45


def test_a_real_speaker_is_named():
    net = ns.infer(survey(1000, 8, pull=0.3))
    assert "one speaker" in chosen(net)
    assert net.loudness[0] > 0.9
    assert net.openness.mean() == pytest.approx(0.3, abs=0.05)


def test_noisy_answers_do_not_pass_for_a_strong_anchor():
    opinions = survey(3000, 8)
    net = ns.infer(opinions + np.random.default_rng(1).normal(0, 0.5, opinions.shape))
    assert net.anchor.mean() == pytest.approx(0.3, abs=0.08)
    assert net.answers.noise.mean() == pytest.approx(0.5, abs=0.05)


def test_more_people_take_no_more_rounds(monkeypatch):
    solved, rounds = Mixed.solved, []
    monkeypatch.setattr(Mixed, "solved", lambda *given: rounds.append(1) or solved(*given))
    for people in (500, 10_000):
        rounds.clear()
        net = ns.infer(survey(people, 3), check=False)
        assert 0 < len(rounds) <= 4 * len(net.models)


def test_the_closed_forms_match_each_person_s_normal_density():
    rng = np.random.default_rng(0)
    topic, x = np.array([0, 0, 1, 1, 1]), rng.normal(size=(30, 5))
    y = 0.5 * x + rng.normal(size=(30, 2))[:, topic] + rng.normal(size=(30, 5))
    levels = np.eye(2)[topic]
    rows = np.dstack([x, np.tile(levels, (30, 1, 1)), y])
    terms = Terms(tuple(Term(name, spread=1e6) for name in ("own", "level", "level")), (30, 5))
    mean, _, squares, log_determinant = Mixed(np.tril(rows.mT @ rows), terms, np.full(30, 5)).given(
        0.7
    )

    def density(mean):
        errors = y - rows[..., :3] @ mean
        return multivariate_normal(cov=np.eye(5) + 0.7 * levels @ levels.T).logpdf(errors).sum()

    assert -2 * density(mean) == pytest.approx(squares + log_determinant + 150 * np.log(2 * np.pi))
    assert all(density(mean + step) < density(mean) for step in 1e-3 * np.r_[np.eye(3), -np.eye(3)])
