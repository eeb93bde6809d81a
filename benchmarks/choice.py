"""Answers that are words: the ties found, false claims, time and memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks.choice_cases import average_precision, naming_game, strangers
from benchmarks.measure import Row, allocated, best_time
from benchmarks.trials import trials
from benchmarks.trust import OUTSIDE_DATA
from benchmarks.trust_cases import f1
from netsway.data.read import read_groups
from netsway.simulation.cases import choice_case, voter_case


def real_games(folder):
    """Return the words and the true ties of each of Jon Atwell's naming games."""
    ties = pd.read_csv(folder / "naming" / "edges.csv")
    games = read_groups(folder / "naming" / "names.csv", "game")
    return [(data, ties[ties["game"] == game]) for game, data in games.items()]


def hashtags(seed, agents, steps, words):
    return ns.simulate(choice_case(agents, seed, noise=0.4, words=words), steps, seed=seed)


def run(seed: int) -> Iterator[Row]:
    games = [naming_game(seed + k) for k in range(18)]
    yield _games("18 simulated naming games", games, None)
    if OUTSIDE_DATA.is_dir():
        yield _games("9 real naming games (Atwell)", real_games(OUTSIDE_DATA), 0.82)
    took = best_time(lambda: ns.infer(games[0][0], undirected=True))
    yield Row("`infer`, a game of 24 people and 25 rounds", f"{took:.2f} s", "0.3 s", took <= 0.3)

    nets = [[case(100, seed + k) for k in range(4)] for case in (choice_case, voter_case)]
    five, two = (
        np.mean([f1(ns.infer(ns.simulate(net, 500, seed=seed)), net) for net in kind])
        for kind in nets
    )
    job = "F1, 100 people, 5 words, 500 steps"
    yield Row(job, f"{five:.3f}", f"{two:.3f}, as with two states", bool(five >= two))

    tied, found = np.sum(trials(partial(_claims, seed), range(80)), axis=0)
    measured = f"some tie in {tied}, influence found in {found}"
    yield Row("80 groups of strangers who follow a fashion", measured, "found in 2", found <= 2)

    fits = (partial(ns.infer, hashtags(seed, 200, 500, words)) for words in (10, 10_000))
    few, many = (allocated(fit) / 1e6 for fit in fits)
    job = "Memory allocated, 200 people, 500 steps, 10,000 words"
    yield Row(job, f"{many:.0f} MB", f"about {few:.0f} MB, as with 10", many < 1.5 * few)


def _games(name, games, target):
    nets = [ns.infer(data, undirected=True) for data, _ in games]
    score = np.mean([average_precision(net, t) for net, (_, t) in zip(nets, games, strict=True)])
    measured = f"{score:.3f}; influence found in {sum(net.finding == 'found' for net in nets)}"
    met = None if target is None else bool(score >= target)
    return Row(f"Average precision, {name}", measured, str(target or ""), met)


def _claims(seed: int, k: int) -> tuple[bool, bool]:
    sizes = [(24, 25, 30), (40, 100, 8), (8, 300, 3), (100, 60, 200)]
    net = ns.infer(strangers(seed + k, *sizes[k % 4]), undirected=k % 8 < 4)
    return len(net.edges()) > 0, net.finding == "found"
