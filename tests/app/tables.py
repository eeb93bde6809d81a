"""A small case of each kind of data: its files by slot, and the settings to click."""

import numpy as np
import pandas as pd

import netsway as ns
from netsway.simulation import cases

NAMES = ["Lee, Kim", "=1+1", "Zoë", "a=b", "-x", "O'Neil", "<b>Bo</b>", "李明"]
LEVELS = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]


def simulated(case, steps, **options):
    net = case(len(NAMES), 1).replace(agents=pd.Index(NAMES))
    return ns.simulate(net, steps, seed=0, **options).to_frame()


def numbers():
    table = simulated(cases.linear_case, 150)
    weeks = pd.to_timedelta(7 * table["time"], "D")
    return table.assign(time=pd.Timestamp("2024-01-01") + weeks, opinion=table["opinion"].round(3))


def ordered():
    table = numbers()
    return table.assign(opinion=pd.qcut(table["opinion"], 5, LEVELS))


def yes_or_no():
    table = simulated(lambda size, seed: cases.voter_case(size, seed, 0.1), 200)
    return table.assign(opinion=table["opinion"].map({0: "no", 1: "yes"}))


def words():
    table = simulated(lambda size, seed: cases.choice_case(size, seed, 0.1, 3), 60)
    return table.assign(opinion=table["opinion"].map({"A": "tea", "B": "coffee", "C": "maté"}))


def log():
    table, random = numbers().sample(frac=0.8, random_state=0), np.random.default_rng(0)
    late = pd.to_timedelta(random.integers(0, 7 * 86400, len(table)), "s")
    return table.assign(time=table["time"] + late).sort_values("time")


def adoptions(products=40, periods=6):
    net = ns.Network.from_edges(edges(), dynamics="adoption", scale=0.3, base=0.06)
    table = ns.simulate(net, periods, runs=products, seed=0).to_frame()
    first = table[table["opinion"] == 1].groupby(["run", "agent"], as_index=False)["time"].min()
    return first.rename(columns={"time": "adopted"})


def edges():
    return pd.DataFrame(
        {"source": [NAMES[k // 3] for k in range(7)] + NAMES[3:4], "target": NAMES[1:] + NAMES[:1]}
    )


def friends(size=120):
    """Three nominations each, within classes of 30."""
    place = np.arange(size)[:, None]
    ahead = np.random.default_rng(1).integers(1, 6, (size, 3)).cumsum(axis=1)
    return place // 30 * 30 + (place + ahead) % 30


def survey(size=120, waves=6):
    """An export with a row for each pupil, whose friends pull by 0.4 a wave."""
    random, named = np.random.default_rng(1), friends(size)
    level = random.normal(5, 1, size)
    table, opinion = {"id": np.arange(size) + 101, "class": np.arange(size) // 30}, level.copy()
    for wave in range(1, waves + 1):
        opinion += 0.4 * (opinion[named].mean(axis=1) - opinion) + 0.2 * (level - opinion)
        opinion += random.normal(0, 0.5, size)
        table[f"trust_w{wave}"] = opinion.round(2)
    return pd.DataFrame(table | {f"friend{k + 1}": named[:, k] + 101 for k in range(3)})


def village(size=120):
    """One cascade, in which exposure raises the chance of adopting."""
    random, named, when = np.random.default_rng(2), friends(size), np.full(size, np.nan)
    for month in range(1, 7):
        chance = 0.03 + 0.5 * (when[named] < month).mean(axis=1)
        when[np.isnan(when) & (random.random(size) < chance)] = month
    return pd.DataFrame({"id": np.arange(size) + 101, "adopted": when})


def nominations():
    return survey().filter(regex="^id|friend")


def pupils():
    ids = survey()["id"]
    return pd.DataFrame({"id": ids, "name": "Pupil " + ids.astype(str), "age": ids % 4 + 12})
