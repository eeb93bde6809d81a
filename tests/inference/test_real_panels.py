"""Other people's experiments. benchmarks/trust.py credits them."""

import pandas as pd
import pytest

import netsway as ns
from benchmarks import trust_data
from benchmarks.trust_cases import pairs

pytestmark = pytest.mark.usefixtures("each_fit_once")


@pytest.fixture(scope="module")
def crowds(outside_data):
    return trust_data.crowds(outside_data)


def test_short_panels_forecast_better_than_no_change(crowds):
    networked = [group for group in crowds if len(group.ties)]
    alone = trust_data.error_against_no_change(networked, told=False)
    assert trust_data.error_against_no_change(networked, told=True) < alone <= 0.77


def test_the_hub_of_a_star_comes_first_and_its_influence_is_never_denied(crowds):
    stars = [group for group in crowds if group.hub is not None]
    assert sum(map(trust_data.hub_is_first, stars)) >= 5
    assert "absent" not in [ns.validate(group.data).finding for group in stars]


def test_people_who_saw_nobody_show_no_influence(crowds):
    solo = [group.data for group in crowds if group.ties.empty]
    assert sum(len(ns.infer(data).edges()) for data in solo) <= 2
    assert [ns.validate(data).influence_found for data in solo] == [False] * 4


@pytest.mark.parametrize("condition", ["independent", "lr"])
def test_triads_show_real_ties_only(outside_data, condition):
    data, real = trust_data.triads(outside_data, condition)
    assert {("C", "A")} <= pairs(ns.infer(data).edges()) <= real


def test_brain_regions_are_ranked_well_by_a_rough_model(outside_data):
    assert trust_data.fmri_precision(outside_data) >= 0.9


@pytest.mark.parametrize("read", [trust_data.senate, trust_data.polls])
def test_votes_and_polls_get_no_bold_claim(outside_data, read):
    assert not ns.validate(read(outside_data)).influence_found


def test_real_data_with_no_known_change_raise_nothing(outside_data):
    brains = ns.read(outside_data / "fmri" / "sim2_timeseries.csv", run="subject", time="t")
    polls = pd.read_csv(outside_data / "polls" / "averages.csv", parse_dates=["date"])
    polls = polls[polls["candidate"] == "Donald Trump"]
    polls = polls.pivot_table("pct_trend_adjusted", "date", "state")
    for data in (brains, trust_data.senate(outside_data), polls):
        assert ns.changes(data).times == []
