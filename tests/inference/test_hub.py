import numpy as np
import pytest

import netsway as ns
from benchmarks.changing import led_team
from netsway.inference.families.numbers.hub import mean_pulls
from netsway.inference.families.numbers.panel import NumberPanel


@pytest.mark.parametrize("seed", [501, 505])
def test_news_does_not_stand_in_for_a_leader_whom_everybody_follows(seed):
    net = ns.infer(led_team("news", seed, 0), check=False)
    ties = net.ties.toarray()
    assert net.news
    assert ties[1:, 0].mean() == pytest.approx(0.35, abs=0.06)
    assert ties[:, 1:].sum() < 0.3


def test_the_mean_pulls_match_least_squares():
    panel = NumberPanel.of(ns.Observations(led_team("news", 0, 0, steps=80)))
    before, after = (np.array(end, float) for end in panel.all_ends)
    before, move = (part - part.mean(axis=1, keepdims=True) for part in (before, after - before))
    level, moved = before.mean(axis=0), move.mean(axis=0)
    for own, slope, t in zip(before, *mean_pulls(panel), strict=True):
        inputs = np.column_stack([own[1:], own[:-1], level[1:], moved[:-1]])
        slopes, (misfit,), *_ = np.linalg.lstsq(inputs, moved[1:])
        error = np.sqrt(misfit / len(inputs) * np.linalg.inv(inputs.T @ inputs)[0, 0])
        assert (slope, t) == pytest.approx((slopes[0], slopes[0] / error), abs=1e-3)
