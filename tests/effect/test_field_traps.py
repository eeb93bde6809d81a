"""What field studies do that a pooled fit could mistake for influence, or for its absence."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.effect_cases import School
from benchmarks.trust_cases import survey


def study(pull, waves, people=1500, first_noise=0.4, pick=None, at=(2,)):
    """Return answers, ties in classes of 30, and the mean shift from pushes of 1 `at` waves."""
    rng, ids = np.random.default_rng(0), np.arange(people)
    friends = (
        ids[:, None] // 30 * 30 + (ids[:, None] + rng.integers(1, 9, (people, 3)).cumsum(1)) % 30
    )
    level = rng.normal(size=people)
    opinion, shift, rows, shifts = level + 0.8 * rng.normal(size=people), np.zeros(people), [], []
    for wave in range(waves):
        answer = opinion + rng.normal(0, 0.4 if wave else first_noise, people)
        earlier = rows[-1]["opinion"].to_numpy() if rows else None
        push = 1.0 * pick(earlier, answer, level) if pick and wave in at else 0.0
        row = {"id": ids, "class": ids // 30, "wave": wave, "opinion": answer}
        rows.append(pd.DataFrame(row | ({"spend": 0.2 * push} if pick else {})))
        shifts.append(shift.mean())
        opinion, shift = (
            x + pull * (x[friends].mean(axis=1) - x) + 0.2 * (rest - x)
            for x, rest in ((opinion + push, level), (shift + push, 0))
        )
        opinion += rng.normal(0, 0.5, people)
    ties = pd.DataFrame({"source": friends.ravel(), "target": ids.repeat(3)})
    return pd.concat(rows), ties, np.mean(shifts[3:] or 0)


def kinds(effect):
    return {getattr(note, "kind", "") for note in effect.notes}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("no_placebo")
def test_a_strong_pull_is_not_taken_for_noise(seed):
    data, ties, classes = School(0.6, people=600, waves=6, noise=0.4).survey(seed)
    effect = ns.peer_effect(data, ties, groups=classes)
    assert 0 < effect.low < 0.6 < effect.high


@pytest.mark.parametrize("seed", [850626026, 802278692])
def test_noise_around_fixed_views_says_nothing_of_a_pull(seed):
    answers, roster = survey(seed)  # Here the priors alone would put the interval above 0.
    effect, net = ns.peer_effect(answers, roster), ns.infer(answers, candidates=roster)
    assert (effect.finding, effect.high, net.finding) == ("unclear", 1, "unclear")
    assert "no-carry-over" in kinds(effect)
    assert net.edges().empty


@pytest.mark.usefixtures("no_placebo")
def test_choosing_friends_anew_is_no_pull():
    data, ties, classes = School(0, people=500, waves=6, renamed=True).survey(1043)
    effect = ns.peer_effect(data, ties, groups=classes)
    assert (
        effect.low < 0 < 0.2 < effect.estimate
    )  # Luck, which its own error would take for a pull.


@pytest.mark.parametrize(
    "pick",
    [
        lambda earlier, latest, level: latest < -1,
        lambda earlier, latest, level: earlier < -1,
        lambda earlier, latest, level: level < -0.8,
    ],
    ids=["latest answer", "earlier answer", "level"],
)
@pytest.mark.usefixtures("no_placebo")
def test_a_campaign_among_the_lowest_gets_no_credit_for_their_drifting_back(pick):
    answers, ties, shift = study(0.2, 6, people=4500, pick=pick)
    total = ns.peer_effect(answers, ties).campaign.loc["total"]
    assert total.low < shift < total.high < 1.5 * shift


@pytest.mark.parametrize(
    ("at", "pick"),
    [
        ([0], lambda earlier, latest, level: latest < -1),
        ([1], lambda earlier, latest, level: earlier + latest < -2),
        ([1, 2, 3], lambda earlier, latest, level: latest < -1),
    ],
    ids=["the only answer", "the mean answer", "anew"],
)
@pytest.mark.usefixtures("no_placebo")
def test_nor_does_one_that_is_aimed_early_or_again(at, pick):
    answers, ties, _ = study(0.2, 5, people=3000, pick=pick, at=at)
    effect = ns.peer_effect(answers, ties)
    assert effect.fits["careful"].terms["contact"].value == pytest.approx(1, abs=0.12)
    assert kinds(effect) & {"aimed-campaign", "unclear-aim"} == {"aimed-campaign"}


@pytest.mark.usefixtures("no_placebo")
def test_contacts_picked_by_a_trait_just_before_the_last_wave_get_an_interval_that_allows_for_it():
    answers, ties, shift = study(0.2, 4, pick=lambda earlier, latest, level: level < -0.8)
    effect = ns.peer_effect(answers, ties)
    contact, total = effect.fits["careful"].terms["contact"], effect.campaign.loc["total"]
    assert contact.low < 1 < contact.high
    assert total.low < shift < total.high
    assert "unclear-aim" in kinds(effect)


def test_a_campaign_in_whole_classes_is_not_judged():
    answers, ties, _ = study(0.2, 5, people=300, pick=lambda *_: np.arange(300) < 150)
    effect = ns.peer_effect(answers, ties)
    assert effect.campaign.empty
    assert "unjudged-campaign" in kinds(effect)


def test_two_waves_tell_a_pull_from_a_noisy_first_wave():
    assert ns.peer_effect(*study(0, 2, first_noise=1.2)[:2]).finding == "unclear"
    assert ns.peer_effect(*study(0.25, 2)[:2]).finding == "found"


def test_a_column_that_changes_is_noted_over_time_and_refused_over_runs():
    answers, ties, _ = study(0.2, 2, people=90)
    ageing = answers.assign(age=answers["id"] % 3 + answers["wave"])
    assert "changing-column" in kinds(ns.peer_effect(ageing, ties, covariates="age"))
    crossed = pd.concat(answers.assign(run=k, arm=(answers["id"] + k) % 2) for k in (0, 1))
    with pytest.raises(ns.NetswayError, match="from run to run"):
        ns.peer_effect(crossed, ties, split="arm")


def test_people_who_are_regrouped_in_each_run_hear_that_runs_group():
    answers = study(0.2, 3, people=90)[0]
    again = answers.assign(run=1, id=np.random.default_rng(0).permutation(90)[answers["id"]])
    once = ns.peer_effect(answers).plain.value
    assert ns.peer_effect(pd.concat([answers.assign(run=0), again])).plain.value == pytest.approx(
        once
    )


def test_a_split_names_the_condition_that_has_no_ties():
    answers, ties, _ = study(0.2, 2, people=90)
    with pytest.raises(ns.NetswayError, match="arm=alone"):
        ns.peer_effect(
            answers.assign(arm=np.where(answers["id"] < 30, "alone", "tied")),
            ties[ties["target"] >= 30],
            split="arm",
        )


def test_a_plan_for_a_place_with_no_opinions_starts_from_the_studys_mean():
    answers, ties, _ = study(0.3, 6, people=600)
    net = ns.peer_effect(answers, ties).network(ties[ties["target"] < 30])
    asked = {"goal": 5, "cap": 0.2, "contacts": 3, "horizon": 2}
    known = ns.plan(net, np.full(30, answers["opinion"].mean()), **asked)
    assert ns.plan(net, **asked).gain == pytest.approx(known.gain)
