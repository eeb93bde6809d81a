"""Other people's data sets, read from the folder that holds them. The tests use these too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks.trust_cases import pairs
from netsway.analysis.influence import influence_table


class Group(NamedTuple):
    data: ns.Observations
    ties: pd.DataFrame  # Empty where nobody saw anybody.
    hub: object  # None unless the group is a star.


def crowds(folder):
    opinions, ties, hubs = (
        pd.read_csv(folder / "crowds" / f"{name}.csv") for name in ("opinions", "edges", "hubs")
    )
    groups = []
    for group, rows in opinions.groupby("group"):
        data = ns.read(rows[["run", "time", "agent", "opinion"]], run="run")
        own = ties[ties.group == group][["source", "target"]]
        own = own[own.isin(list(data.agents)).all(axis=1)]
        groups.append(Group(data, own, hubs.set_index("group").agent.get(group)))
    return groups


def error_against_no_change(groups, told):
    """Leave out each question in turn, and pool the errors. `told` gives the ties as candidates."""
    ours = still = 0.0
    for data, ties, _ in groups:
        for left_out, rounds in enumerate(data.to_numpy()):
            rest = data.select(runs=np.arange(len(data.runs)) != left_out)
            net = ns.infer(rest, candidates=ties if told else None)
            change = np.diff(rounds, axis=0)
            forecasts = np.array([net.forecast(before, 1) for before in rounds[:-1]])
            ours += np.square(forecasts - rounds[1:])[np.isfinite(change)].sum()
            still += np.nansum(np.square(change))
    return np.sqrt(ours / still)


def hub_is_first(group):
    """Score the ranking whatever the verdict, which has a row of its own."""
    return influence_table(ns.infer(group.data), horizon=2).influence.idxmax() == group.hub


def triads(folder, condition):
    """Return the judgments of one condition, and its true ties."""
    path, ties = folder / "triads/judgments.csv", pd.read_csv(folder / "triads/edges.csv")
    data = ns.read(path, run="group", opinion="judgment", where={"condition": condition})
    return data, pairs(ties[ties.condition == condition])


def fmri_precision(folder):
    """Return the average precision of ties ranked by probability times weight, on 10 regions."""
    data = ns.read(folder / "fmri/sim2_timeseries.csv", run="subject", time="t")
    real, ties = pairs(pd.read_csv(folder / "fmri/sim2_edges.csv")), ns.infer(data).edges(0)
    ties = ties.iloc[np.argsort(-ties.probability * ties.weight)]
    ranks = 1 + np.flatnonzero([tie in real for tie in zip(ties.source, ties.target, strict=True)])
    return (np.arange(1, len(ranks) + 1) / ranks).sum() / len(real)


def senate(folder):
    columns = {"agent": "icpsr", "time": "rollnumber", "opinion": "cast_code"}
    votes = {1: 1, 6: 0, 7: np.nan, 9: np.nan}
    return ns.read(folder / "senate/S116_votes.csv", values=votes, **columns)


def polls(folder):
    where = {"candidate": "Donald Trump", "cycle": 2020}
    path = folder / "polls/averages.csv"
    return ns.read(path, agent="state", opinion="pct_trend_adjusted", where=where)


def post_errors(folder):
    """Return the RMS errors on the posts from time 0.8 on: of forecasts, and of own means."""
    posts = pd.read_csv(folder / "posts/posts.csv")
    early, late = posts[posts.time < 0.8], posts[posts.time >= 0.8]
    net = ns.infer(data := ns.read(early))
    guesses = net.forecast(data, 5 * net.period), early.groupby("agent").opinion.mean()
    errors = [
        late.agent.map(guess).fillna(early.opinion.mean()) - late.opinion for guess in guesses
    ]
    return np.sqrt(np.square(errors).mean(axis=1))
