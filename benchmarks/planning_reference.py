"""The slow, obvious twin of the planner: dense matrices, and every plan tried in turn."""

from itertools import product

import numpy as np
from scipy.linalg import expm

from netsway.model.dynamics import dynamics_named
from netsway.model.flow import Flow
from netsway.model.network import Network


def propagator(net, time, anchors=True):
    """Return the matrix that moves (opinions, 1) on by `time`."""
    size = len(net.agents)
    anchor = net.anchor * anchors
    ties = net.ties.toarray() + np.outer(net.openness, net.loudness)
    change = np.zeros((size + 1, size + 1))
    change[:size, :size] = ties - np.diag(ties.sum(axis=1) + anchor)
    change[:size, size] = anchor * net.view
    if np.isinf(time):
        return expm(change * 1e5)
    if net.dynamics.continuous:
        return expm(change * time)
    return np.linalg.matrix_power(np.eye(size + 1) + change, round(time / net.period))


def advance(net, opinions, time, anchors=True):
    """Move expected opinions on: by the search's smooth map, unless the dynamics are linear."""
    if net.dynamics.linear:
        matrix = propagator(net, time, anchors)
        return opinions @ matrix[:-1, :-1].T + matrix[:-1, -1]
    step = Flow(net).step
    for _ in range(3000 if np.isinf(time) else round(time / net.period)):
        before, opinions = opinions, step(opinions)
        if np.array_equal(before, opinions):
            break
    return opinions


def costs(net, opinions, spends, goal, gaps, objective="lasting", horizon=None, weights=None):
    """Return the cost of each of `spends` (plans, campaigns, agents), with a gap after each."""

    def distance(x):
        return np.average(np.abs(x - goal), axis=-1, weights=weights)

    x, summed = np.asarray(opinions, float), 0.0
    for campaign, gap in enumerate(gaps):
        x = spends[:, campaign] * goal + (1 - spends[:, campaign]) * x
        pushed = x
        if objective == "average":
            if net.dynamics.continuous:
                times = (np.arange(100) + 0.5) * gap / 100
            else:
                times = net.period * np.arange(1, round(gap / net.period) + 1)
            summed += gap * np.mean([distance(advance(net, x, time)) for time in times], axis=0)
        x = advance(net, x, gap)
    if objective == "average":
        return summed / sum(gaps)
    if objective == "final":
        return distance(advance(net, pushed, horizon))
    return distance(advance(net, pushed, np.inf, anchors=False))


def every_plan(campaigns, units, levels=(0.0, 1.0)):
    """Return every way to give each unit, in each campaign, one of the shares `levels`."""
    return np.array(list(product(levels, repeat=campaigns * units))).reshape(-1, campaigns, units)


def small_network(size, seed, dynamics="consensus", anchored=False):
    """Return a random network, which often has leaders or several closed groups."""
    rng = np.random.default_rng(seed)
    ties = rng.uniform(0.2, 1, (size, size)) * (rng.random((size, size)) < 2 / size)
    np.fill_diagonal(ties, 0)
    ties *= 0.6 / np.maximum(ties.sum(axis=1, keepdims=True), 1)
    terms = {"field": rng.normal(0, 0.2, size), "inertia": rng.uniform(0, 0.8, size)}
    if dynamics_named(dynamics).linear:
        terms = {"anchor": anchored * rng.uniform(0, 0.3, size), "view": rng.random(size)}
    return Network(agents=range(size), ties=ties, dynamics=dynamics, **terms)


def budget_kinds(seed, dynamics="consensus"):
    """Yield a name, the cost found and the least cost on a grid, for each kind of budget."""
    from netsway import plan

    rng = np.random.default_rng([seed, 1])
    size, cap = 4, 0.4
    opinions, binary = rng.random(size), every_plan(3, size)
    halves = every_plan(2, size, (0, 0.5, 1))
    caps, prices = rng.choice([0, 0.2, 0.5, 0.9], size), rng.choice([1.0, 2.0], size)
    each, total = binary.sum(axis=2), binary.sum(axis=(1, 2))
    four, rest = binary[total <= 4], halves[halves.sum(axis=(1, 2)) <= 2.5]
    whole = binary[each.max(axis=1) <= 1]
    limited = binary[(each.max(axis=1) <= 2) & (binary.sum(axis=1).max(axis=1) <= 2)]
    final, average = {"horizon": 2}, {"objective": "average"}
    kinds = {
        "a plain budget": ({"budget": 1.6}, four),
        "a remainder": ({"budget": 1.0}, rest),
        "a cap of 1": ({"budget": 4, "cap": 1.0, **final}, four),
        "whole contacts": ({"contacts": 1}, whole),
        "a limit per person": ({"contacts": 2, "per_person": 2, **final}, limited),
        "one contact a person": (
            {"contacts": 1, "per_person": 1, **average},
            whole[whole.sum(axis=1).max(axis=1) <= 1],
        ),
        "a limit per campaign": (
            {"budget": 1.6, "per_campaign": [0.4, 0.8, 0.8]},
            binary[(total <= 4) & (each <= [1, 2, 2]).all(axis=1)],
        ),
        "prices and caps": (
            {"budget": 1.5, "cap": caps, "price": prices},
            halves[(halves @ (caps * prices)).sum(axis=1) <= 1.5],
        ),
        "uneven dates": ({"budget": 1.6, "gap": [1, 4]}, four),
        "weights": ({"budget": 1.6, "weights": rng.random(size), **final}, four),
        "the average": ({"budget": 1.6, **average}, four),
        "a goal between, lasting": ({"budget": 1.0, "goal": 0.5}, rest),
        "a goal between, final": ({"budget": 1.0, "goal": 0.5, **final}, rest),
        "a goal between, average": ({"budget": 1.0, "goal": 0.5, **average}, rest),
        "a goal between, whole": ({"contacts": 1, "goal": 0.5, **final}, whole),
    }
    net = small_network(size, seed, dynamics, anchored=seed % 2)
    for name, (options, shares) in kinds.items():
        options = {"goal": 1.0, "cap": cap, "campaigns": shares.shape[1], "gap": 1} | options
        found = plan(net, opinions, **options)
        gaps = np.resize(options["gap"], shares.shape[1])
        gaps[-1] = gaps[-2]
        terms = (
            options["goal"],
            gaps,
            found.objective,
            options.get("horizon"),
            options.get("weights"),
        )
        least = costs(net, opinions, shares * options["cap"], *terms).min()
        achieved = costs(net, opinions, found.spend.to_numpy().T[None], *terms)[0]
        yield name, found, achieved, least
