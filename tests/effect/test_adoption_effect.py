"""The peer effect on adoption: without ties, and for a past campaign."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.effect_cases import School, Villages


def kinds(effect):
    return [getattr(note, "kind", "") for note in effect.notes]


@pytest.mark.parametrize("effect", [0, 0.15])
def test_a_campaigns_total_is_what_the_same_villages_lack_without_it(effect):
    world = Villages(effect)
    campaign = ns.peer_effect(*world.study(0), contacted="told").campaign
    assert campaign.low["total"] < world.added(0) < campaign.high["total"]
    assert campaign.high["total"] < 1.5 * campaign.low["total"]
    assert (campaign.low["spill-over"] > 0) == bool(effect)
    assert campaign.estimate.iloc[:2].sum() == pytest.approx(campaign.estimate["total"])


def test_a_spend_column_in_a_panel_marks_the_same_campaign():
    people, ties = Villages().study(1)
    times = np.arange(10)[:, None]
    adopted = 1.0 * (people["adopted"].to_numpy() <= times)
    panel = ns.Observations(adopted, spend=0.3 * (people["told"].to_numpy() == times + 1))
    marked = ns.peer_effect(panel, ties, groups=people["village"]).campaign
    told = ns.peer_effect(people, ties, contacted="told").campaign
    assert marked.estimate.to_numpy() == pytest.approx(told.estimate.to_numpy(), abs=0.005)


def test_those_who_were_seeded_at_the_start_count_as_the_campaigns():
    people, ties = Villages(take=0).study(2)
    seeds = people["told"].notna()
    people = people.assign(
        adopted=people["adopted"].mask(seeds, 0), told=np.where(seeds, "yes", "no")
    )
    effect = ns.peer_effect(people, ties, contacted="told")
    assert effect.table.set_index("term").estimate["contact"] == pytest.approx(1, abs=0.03)
    assert 0.05 < effect.campaign.estimate["direct"] < seeds.mean()


@pytest.mark.parametrize("effect", [0, 0.15])
def test_without_ties_a_campaign_of_uneven_reach_shows_the_effect(effect):
    people, _ = Villages(effect, 60, friends=0, reaches=(0, 0.2, 0.4)).study(0)
    found = ns.peer_effect(people, contacted="told")
    assert found.low < effect < found.high < found.low + 0.15
    assert (found.finding == "found") == bool(effect)


@pytest.mark.parametrize("columns", [["agent", "adopted"], ["agent", "adopted", "village"]])
@pytest.mark.parametrize("effect", [0, 0.15])
def test_without_ties_or_a_campaign_the_data_cannot_answer(effect, columns):
    found = ns.peer_effect(Villages(effect, friends=0, take=0).study(0)[0][columns])
    assert found.finding == "unclear"
    assert found.low <= effect < found.high
    assert "unidentified" in kinds(found)


def test_a_campaign_that_reached_whole_villages_is_not_told_from_their_shocks():
    effect = ns.peer_effect(*Villages(reaches=(0, 1)).study(0), contacted="told")
    assert effect.campaign.empty
    assert "unjudged-campaign" in kinds(effect)


def test_groups_that_nobody_named_are_no_contagion():
    rng = np.random.default_rng(0)
    half = np.arange(30) // 15
    times = rng.integers(0, 8, (80, 2))[:, half] + rng.geometric(0.35, (80, 30))
    table = pd.DataFrame(times).rename_axis(index="run", columns="agent").stack()
    source, target = np.nonzero(rng.random((30, 30)) < np.where(half[:, None] == half, 0.3, 0.02))
    ties = pd.DataFrame({"source": source, "target": target})
    assert ns.peer_effect(table.reset_index(name="adopted"), ties).finding != "found"


def test_bad_contacts_are_refused():
    people, ties = Villages(count=2).study(0)
    with pytest.raises(ns.NetswayError) as error:
        ns.peer_effect(people.assign(told=["soon", "late"] * 60), ties, contacted="told")
    assert error.value.kind == "bad-contacts"
    with pytest.raises(ns.NetswayError) as error:
        ns.peer_effect(School(people=50).survey(0)[0], contacted=[1] * 50)
    assert error.value.kind == "idle-option"
