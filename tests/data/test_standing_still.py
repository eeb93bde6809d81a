"""Answers that stand still: filled forward, nearly constant, or honestly slow."""

import numpy as np
import pytest

from benchmarks.standing import VOTES
from netsway import Observations, infer
from netsway.data.screening.constant import nearly_constant_answers
from netsway.data.screening.departures import departed
from netsway.data.screening.filled import without_filled
from netsway.data.screening.table import screened
from tests.data.test_screening import drifting, team


def hidden(rng, memory, steps=150):
    return drifting(rng.normal(0, (1 - memory**2) ** 0.5, (steps, 8)), memory) + rng.normal(size=8)


def sticky(rng, rates):
    opinions = (50 + 10 * hidden(rng, 0.9)).round()
    touched = np.where(rng.random(opinions.shape) < rates, np.arange(150)[:, None], 0)
    return np.take_along_axis(opinions, np.maximum.accumulate(touched), axis=0)


def consensus(rng):
    """Two leaders who never move, and followers who close in on them without noise."""
    rates, start = np.r_[0, 0, rng.uniform(0.02, 0.9, 6)], rng.uniform(0, 10, 8)
    ends = start[np.arange(8) % 2]
    return ends + (start - ends) * (1 - rates) ** np.arange(150)[:, None]


HONEST = {
    "sticky sliders": lambda rng: sticky(rng, 0.1),
    "unevenly sticky": lambda rng: sticky(rng, rng.uniform(0.03, 1, 8)),
    "likert": lambda rng: (3 + hidden(rng, 0.8)).round().clip(1, 5),
    "slow likert": lambda rng: (4 + hidden(rng, 0.98)).round().clip(1, 7),
    "calm likert": lambda rng: (3 + hidden(rng, 0.95) / 2).round().clip(1, 5),
    "rising": lambda rng: (hidden(rng, 0.8) + np.linspace(3, 7, 150)[:, None]).round().clip(1, 5),
    "yes or no": lambda rng: (hidden(rng, 0.95) > 0).astype(float),
    "consensus": consensus,
    "rounded consensus": lambda rng: consensus(rng).round(2),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_pauses_are_left_alone(kind):
    panels = [Observations(HONEST[kind](np.random.default_rng(seed))) for seed in range(100)]
    assert sum(without_filled(data) is not data for data in panels) <= 1
    if "consensus" not in kind:  # There the fit shows that the opinions are noiseless.
        assert sum(len(nearly_constant_answers(data)) > 0 for data in panels) <= 5


@pytest.mark.parametrize("last", [10, 50, 80])
def test_a_filled_answer_is_a_departure(last):
    answers = team()
    answers[last:, 2] = 4.05
    data = screened(Observations(answers))
    assert departed(data).to_dict() == {2: last}
    assert np.isnan(data.values).sum() == 99 - last and screened(data) is data


@pytest.mark.parametrize("kind", VOTES)
def test_honest_spells_of_one_vote_are_left_alone(kind):
    panels = [Observations(VOTES[kind](seed, 15, 300)) for seed in range(12)]
    assert sum(without_filled(data) is not data for data in panels) == 0


def test_hubs_who_stand_with_a_majority_that_formed_early_are_left_alone():
    panels = [Observations(VOTES["logistic"](seed, 400, 300)) for seed in range(3)]
    assert all(without_filled(data) is data for data in panels)


def filled_votes(kind="noisy voters", seed=0):
    votes = VOTES[kind](seed, 20, 400)
    votes[200:, 3] = votes[200, 3]
    return votes


@pytest.mark.parametrize("kind", ["voters", "zealots", "slow voters", "logistic"])
def test_a_filled_vote_is_a_departure(kind):
    left = [departed(screened(Observations(filled_votes(kind, seed)))) for seed in range(12)]
    assert sum(list(one.index) == [3] for one in left) >= 9


def test_a_filled_vote_is_found_among_gaps_in_any_order_and_type():
    votes = filled_votes()
    assert list(departed(screened(Observations(votes[:, ::-1] == 1))).index) == [16]
    votes[:200][np.random.default_rng(0).random((200, 20)) < 0.1] = np.nan
    assert list(infer(votes).left_out) == [3]


def test_a_voter_who_was_won_over_by_a_contact_has_not_left():
    spend = np.zeros((400, 20))
    spend[199:, 3] = 1
    assert without_filled(Observations(filled_votes(), spend=spend)).complete


def test_a_leader_who_moved_only_when_contacted_has_not_left():
    answers, spend = team(), np.zeros((100, 8))
    answers[:, 0], spend[:10, 0] = 4.5 - 0.8 ** np.arange(100).clip(max=10), 0.2
    assert without_filled(Observations(answers, spend=spend)).complete
    assert not without_filled(Observations(answers)).complete


@pytest.mark.parametrize("strays", [[0], [40], [-1], [3, 50, 51, 70]])
def test_a_few_other_answers_do_not_hide_a_constant_one(strays):
    answers = team()
    answers[:, 1] = 10
    answers[strays, 1] = 9
    assert nearly_constant_answers(Observations(answers)).to_dict() == {1: 10}
