import numpy as np
import pytest

import netsway as ns
from benchmarks.changing import DYNAMICS, graphs, network
from netsway.analysis.changes.stretches import shared_news
from netsway.analysis.changes.tie_evidence import contrast, estimate
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import Timeline
from netsway.inference.search.shortlist import Roster


def watched(net):
    return Watch.of(Roster.of(net.agents, None, None, False), net)


def test_sums_match_weighted_least_squares():
    net = network(graphs(6, 0, 0, np.random.default_rng(0))[0], "voter")
    data, watch = ns.simulate(net, 201, seed=0), watched(net)
    steps = Timeline(data, net.dynamics).batch(slice(None))
    sums = watch.sums(steps, np.array([0, 200]), np.array([0, 70, 200]))
    chance = np.array([net.forecast(row) for row in steps.before])
    weight = (np.clip(chance, 0.05, 0.95) * (1 - np.clip(chance, 0.05, 0.95))) ** -0.5
    for tie, (i, j) in enumerate(zip(watch.listener, watch.source, strict=True)):
        free = np.column_stack([np.ones(200), chance[:, i]]) * weight[:, [i]]
        both = [steps.after[:, i] - chance[:, i], steps.before[:, j] - steps.before[:, i]]
        both = np.transpose(both) * weight[:, [i]]
        miss, pull = (both - free @ np.linalg.lstsq(free, both, rcond=None)[0]).T
        noise = max(miss @ miss / 198, 1)
        information = pull[70:] @ pull[70:] / noise
        spread = ((pull * miss)[70:] ** 2).sum() / noise**2 * 200 / 198
        slow = pull[70:] @ miss[70:] / noise, information, (spread + 2 * information) / 3, 0
        assert sums[1, :, tie] == pytest.approx(slow, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("dynamics", DYNAMICS)
def test_scores_estimate_a_missing_weight_and_are_calibrated(dynamics):
    net = network(graphs(12, 0, 0, np.random.default_rng(1))[0], dynamics)
    line = Timeline(ns.simulate(net, 20_001, seed=1), net.dynamics)
    sums = line.sums(watched(net), line.bounds(20))
    rise, variance = contrast(sums[::2], sums[1::2])
    assert 0.5 < np.mean(rise**2 / variance) < 1.2

    ties = net.ties.copy()
    ties.data[-1] *= 0.5
    watch = watched(net.replace(ties=ties))
    excess, _ = estimate(line.sums(watch, [0, 20_000], rescaled=False)[0])
    tie = watch.keys.searchsorted(11 * 12 + ties.indices[-1])
    assert excess[tie] == pytest.approx(ties.data[-1], rel=0.4)


@pytest.mark.parametrize(("inflation", "widened"), [(1, 1), (1.5, 1.5), (4, 2)])
def test_serially_correlated_scores_take_their_scale_from_all_the_pairs(inflation, widened):
    sums = np.zeros((2, 4, 20_000))
    sums[:, 0] = np.random.default_rng(0).normal(0, np.sqrt(2 * 100 * inflation), (2, 20_000))
    sums[:, 1], sums[:, 2] = 100, 100 * inflation
    assert contrast(*sums)[1] == pytest.approx(widened * 2 * inflation / 100, rel=0.05)


def test_voters_who_err_at_the_same_times_share_no_news():
    rng, cuts = np.random.default_rng(0), np.array([0, 128])
    split = np.arange(128)[:, None] < 32  # Then they agree, and nobody is surprised.
    stretches = rng.choice([-0.5, 0.5], (40, 3, 128, 12)) * split
    assert sum(bool(shared_news(*stretch, cuts, binary=True)) for stretch in stretches) <= 6
