"""Yes/no answers in camps that each follow lasting news of their own."""

import numpy as np
import pytest
from scipy.special import expit, ndtr

import netsway as ns
from benchmarks.trust_cases import fading, overlap, pairs
from netsway.inference.families.votes.camps import divisions
from netsway.inference.families.votes.panel import BitPanel


def pushes(camps, rng, steps, agents):
    """Return each person's lean at each step: their own, plus their camp's news."""
    news = fading(rng.normal(size=(steps, camps)), 0.9)
    news = (news / news.std(axis=0))[:, np.arange(agents) % camps]
    return rng.normal(0, 0.3, agents) + rng.uniform(0.6, 1.4, agents) * news


def logit_camps(camps, seed, weight=0.0, steps=300, agents=30):
    """Each person also hears the next one, who is in another camp, with this weight."""
    rng, votes = np.random.default_rng(seed), [np.zeros(agents)]
    for lean in pushes(camps, rng, steps, agents):
        spins = 2.0 * votes[-1] - 1
        votes.append(rng.random(agents) < expit(1.7 * lean + spins + weight * np.roll(spins, -1)))
    return 1.0 * np.array(votes[1:])


def sticky_camps(camps, seed, steps=300, agents=30):
    """People keep their vote three times in five, and else vote anew by a probit."""
    rng, votes = np.random.default_rng(seed), [np.zeros(agents)]
    for lean in pushes(camps, rng, steps, agents):
        anew = rng.random(agents) < ndtr(lean)
        votes.append(np.where(rng.random(agents) < 0.6, votes[-1], anew))
    return 1.0 * np.array(votes[1:])


@pytest.mark.parametrize(("make", "camps"), [(sticky_camps, 3), (logit_camps, 4)])
def test_strangers_in_camps_get_no_ties(make, camps):
    assert ns.infer(make(camps, 1), check=False).edges().empty


def test_real_ties_across_camps_are_found():
    net = ns.infer(logit_camps(2, 0, weight=0.8, agents=20), check=False)
    assert overlap(pairs(net.edges()), {((i + 1) % 20, i) for i in range(20)}) > 0.75


def test_voters_on_strong_news_are_fitted_as_voters():
    net = ns.infer(sticky_camps(1, 0, agents=20), check=False)
    assert net.models.model[net.models.chosen].item() == "voter, no ties, news"


def test_camps_too_weak_to_pay_for_a_loading_on_each_series_get_no_ties():
    net = ns.infer(sticky_camps(4, 1), check=False)
    assert net.models.model[net.models.chosen].item() == "voter, no ties, news, camps"
    camp = next(note for note in net.notes if note.kind == "camps").facts["camps"]
    assert len(set(camp)) == len(set(zip(camp, np.arange(30) % 4, strict=True))) == 4


def test_the_camps_are_those_who_share_news():
    panel = BitPanel.of(ns.Observations(sticky_camps(4, 1)), 0.5)
    camp = list(divisions(panel))[2]
    assert len(set(camp)) == len(set(zip(camp, panel.order % 4, strict=True))) == 4
