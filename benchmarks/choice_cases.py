"""Worlds of words that the model did not generate, and how a fit is scored on them."""

import networkx as nx
import numpy as np
import pandas as pd

import netsway as ns


def naming_game(seed, agents=24, rounds=25, graph=None):
    """Return the words and the meetings of a game in which pairs of neighbours try to agree.

    Players remember the names that they have heard and said, and forget the rest on a success.
    They differ in how readily they copy, invent and stay silent.
    """
    rng = np.random.default_rng(seed)
    if graph is None:
        graph = [
            nx.watts_strogatz_graph(agents, 4, 0, seed),
            nx.watts_strogatz_graph(agents, 4, 0.2, seed),
            nx.random_regular_graph(4, agents, seed),
        ][seed % 3]
    pairs, names = np.array(graph.edges), 1 / np.arange(10, 410)
    inventing, fading = rng.beta(1.5, 12, agents), rng.uniform(0.5, 0.95, agents)
    open_to, memory = rng.lognormal(-0.3, 0.7, agents), np.zeros((agents, len(names)))
    words, met = np.empty((rounds, agents), object), []
    for time in range(rounds):
        liking = memory**1.5 + 1e-12 * names
        liking[rng.random(agents) < inventing] = names
        said = (liking.cumsum(1) < rng.random((agents, 1)) * liking.sum(1, keepdims=True)).sum(1)
        silent, busy = rng.random(agents) < 0.04, set()
        words[time] = np.where(silent, None, [f"name{word}" for word in said])
        memory *= fading[:, None]
        memory[np.arange(agents), said] += 0.6
        for one, other in rng.permutation(pairs):
            if busy.isdisjoint((one, other)):
                busy |= {one, other}
                met.append((time, one, other))
                for i, j in ((one, other), (other, one)):
                    memory[i] *= 0.2 if said[i] == said[j] else 1
                    memory[i, said[j]] += open_to[i] * (not silent[j])
    return ns.Observations(words), pd.DataFrame(met, columns=["time", "source", "target"])


def strangers(seed, agents=40, steps=100, words=8, fashion=1.0):
    """Return the words of people who see nobody, with tastes and paces, as a fashion drifts."""
    rng = np.random.default_rng(seed)
    tastes, pace = rng.normal(0, 1, (agents, words)), rng.uniform(0.1, 0.9, agents)
    following, trend = fashion * rng.uniform(0.5, 2.5, (agents, 1)), rng.normal(size=words)
    said, kept = np.empty((steps, agents), int), rng.uniform(0.5, 0.98)
    for time in range(steps):
        trend = kept * trend + np.sqrt(1 - kept**2) * rng.normal(size=words)
        drawn = (tastes + following * trend + rng.gumbel(size=tastes.shape)).argmax(axis=1)
        said[time] = np.where((rng.random(agents) < pace) | (time == 0), drawn, said[time - 1])
    return ns.Observations(np.char.add("tag", said.astype(str)))


def average_precision(net, ties):
    """Score the ranking of all pairs by probability, against a table of the true ones."""
    listed = net.edges(0).set_index(["source", "target"])["probability"]
    pairs = pd.MultiIndex.from_product([net.agents] * 2)
    pairs = pairs[pairs.codes[0] != pairs.codes[1]]
    ends = [*zip(ties["source"], ties["target"], strict=True)]
    true = pd.Series(pairs.isin([*ends, *(end[::-1] for end in ends)]))
    # Pairs of one probability count together.
    levels = true.groupby(-listed.reindex(pairs, fill_value=0).to_numpy()).agg(["sum", "size"])
    return float(levels["sum"] @ (levels["sum"].cumsum() / levels["size"].cumsum()) / true.sum())
