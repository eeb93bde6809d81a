"""The pooled effect: its coverage and power, real studies, and its speed."""

import resource
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import combinations, product
from time import perf_counter

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import trust_data as real
from benchmarks.effect_cases import School, Villages, small_group
from benchmarks.measure import Row, best_time
from benchmarks.trust import OUTSIDE_DATA
from netsway.inference.pooled.effect import estimator_for
from netsway.workflow.effect.study import Study

VARIANTS = {
    "4 waves": {"waves": 4},
    "3 waves": {"waves": 3},
    "2 waves": {"waves": 2},
    "a fresh start": {"settle": 0},
    "a fifth unanswered": {"answered": 0.8},
    "a quarter join late and a quarter drop out": {"churn": 0.25},
    "low answers lead to dropping out": {"sulking": 0.3},
    "friends chosen anew each wave": {"renamed": True},
    "five ordered answers": {"cuts": (-1.5, -0.5, 0.5, 1.5)},
}


def run(seed: int) -> Iterator[Row]:
    seeds = range(1000 * seed, 1000 * seed + 60)
    yield from speed(seed)  # First, so that the peak memory is its own.
    yield from classes(seeds)
    for name in VARIANTS:
        yield from classes(seeds[:20], name)
    yield from small_groups(seeds)
    yield from adoption(seeds[:40])
    if OUTSIDE_DATA.is_dir():
        yield from real_dozens(seed)
        yield from stars()
        yield from real_studies()


def classes(seeds: range, variant: str = "") -> Iterator[Row]:
    for pull in (0, 0.2):
        school, effects = replace(School(pull), **VARIANTS.get(variant, {})), []
        for seed in seeds:
            data, ties, groups = school.survey(seed)
            effects.append(ns.peer_effect(data, ties, groups=groups))
        covered = np.mean([effect.low <= pull <= effect.high for effect in effects])
        found = np.mean([effect.finding == "found" for effect in effects])
        careful, plain = np.mean([(effect.estimate, effect.plain.value) for effect in effects], 0)
        measured = f"{careful:.2f} (plain {plain:.2f}); covered {covered:.0%}; found {found:.0%}"
        target = f"covered 85%; found {'80%' if pull else 'at most 5%'}"
        met = bool(covered >= 0.85 and (found >= 0.8 if pull else found <= 0.05))
        job = f"{len(seeds)} schools, pull {pull}" + f", {variant}" * bool(variant)
        yield Row(job, measured, *(() if variant else (target, met)))


def small_groups(seeds: range) -> Iterator[Row]:
    for pull in (0, 0.15, 0.3):
        found = sum(ns.peer_effect(small_group(pull, seed)).finding == "found" for seed in seeds)
        yield Row(f"Simulated groups of 12, pull {pull}: found", f"{found} of {len(seeds)}")


def adoption(seeds: range) -> Iterator[Row]:
    worlds = {
        "ties": Villages(),
        "no ties, uneven reach": Villages(friends=0, reaches=(0, 0.2, 0.4)),
    }
    for (name, world), truth in product(worlds.items(), (0, 0.15)):
        villages, rows = replace(world, effect=truth), []
        for seed in seeds:
            effect, added = (
                ns.peer_effect(*villages.study(seed), contacted="told"),
                villages.added(seed),
            )
            total = effect.campaign.loc["total"]
            covered = effect.low <= truth <= effect.high, total.low <= added <= total.high
            rows.append(
                (effect.estimate, effect.finding == "found", total.estimate, added, *covered)
            )
        words = "{0:.2f}; covered {4:.0%}; found {1:.0%}. "
        words += "Campaign {2:.3f} (truly {3:.3f}); covered {5:.0%}"
        job = f"{len(seeds)} studies of adoption in 30 villages, {name}, effect {truth}"
        yield Row(job, words.format(*np.mean(rows, axis=0)))


def real_dozens(seed: int, count: int = 200) -> Iterator[Row]:
    """Draw 12 people and two questions from real groups, which have three rounds."""
    rng = np.random.default_rng(seed)
    table = pd.concat(
        pd.read_csv(OUTSIDE_DATA / file).rename(columns={"network": "condition"})
        for file in ("partisan/estimates.csv", "crowds/opinions.csv")
    )
    alone = table["condition"].isin(["Control", "Solo"])
    for label, rows in (("saw nobody", table[alone]), ("saw others", table[~alone])):
        groups, found = [own for _, own in rows.groupby("group", sort=False)], 0
        for k in rng.integers(len(groups), size=count):
            own = groups[k].pivot_table("opinion", "agent", ["run", "time"])
            own = own[rng.choice(own.columns.unique("run"), 2, replace=False)].dropna()
            answers = own.iloc[rng.permutation(len(own))[:12]].to_numpy().T.reshape(2, 3, -1)
            found += ns.peer_effect(ns.Observations(answers)).finding == "found"
        yield Row(f"Dozens from crowds and partisan who {label}: found", f"{found} of {count}")


def stars() -> Iterator[Row]:
    """Fewer questions make the hub harder to find than in the whole groups."""
    first = []
    for group in (group for group in real.crowds(OUTSIDE_DATA) if group.hub is not None):
        for runs in combinations(range(len(group.data.runs)), 3):
            first.append(real.hub_is_first(group._replace(data=group.data.select(list(runs)))))
    yield Row("crowds, three questions at a time: hub first", f"{sum(first)} of {len(first)}")


def real_studies() -> Iterator[Row]:
    job = "partisan (Becker, Porter and Centola 2019): "
    table = ns.peer_effect(OUTSIDE_DATA / "partisan/estimates.csv", split="condition").table
    gap = table[table["term"].str.startswith("difference")].iloc[0]
    yield Row(job + "Social less Control", _quoted(gap), "above 0", bool(gap.low > 0))
    crowds = "crowds (Becker, Brackbill and Centola 2017): "
    for name, file, kind in (
        (job, "partisan/estimates.csv", "condition"),
        (crowds, "crowds/opinions.csv", "network"),
    ):
        for label, rows in pd.read_csv(OUTSIDE_DATA / file).groupby(kind):
            found = [ns.peer_effect(own).finding == "found" for _, own in rows.groupby("group")]
            yield Row(f"{name}found in {label} groups", f"{sum(found)} of {len(found)}")
    for habit, expected in (("alcohol", 0.14), ("smoking", 0.33)):
        files = (OUTSIDE_DATA / "s50" / name for name in ("answers.csv", "ties.csv"))
        effect = ns.peer_effect(*files, opinion=habit)
        plain = f"{effect.plain.value:.2f}, error {effect.plain.error:.2f}"
        job, target = (
            f"s50 (West, Sweeting, Michell and Pearson), {habit}",
            f"{expected}, error 0.11",
        )
        yield Row(f"{job}: plain", plain, target, plain == target)
        yield Row(f"{job}: careful", _quoted(effect))
    share = karnataka(OUTSIDE_DATA)
    job = "karnataka (Banerjee and others 2013): R² of take-up on the leaders' diffusion centrality"
    yield Row(job, f"{share:.2f}", "0.44", round(share, 2) == 0.44)


def karnataka(folder) -> float:
    """Return R² of the regression across villages, with the study's five controls."""
    ties, homes, villages = (
        pd.read_csv(folder / "karnataka" / f"{name}.csv")
        for name in ("ties", "households", "villages")
    )
    centrality = []
    for village, months in zip(villages["village"], villages["months"], strict=True):
        own, ends = homes[homes["village"] == village], ties[ties["village"] == village]
        net = ns.Network.from_edges(
            ends[["source", "target"]], agents=own["agent"], undirected=True
        )
        heard = ns.diffusion_centrality(net, int(np.ceil(months / 4)) + 1)
        centrality.append(heard[own["agent"][own["leader"] == 1]].mean())
    controls = villages[["numHH", "savings", "shgparticipate", "fracGM_survey", "fractionLeaders"]]
    columns = np.column_stack([centrality, controls, np.ones(len(villages))])
    squares = np.linalg.lstsq(columns, villages["mf"])[1][0]
    return float(1 - squares / villages["mf"].var(ddof=0) / len(villages))


def speed(seed: int) -> Iterator[Row]:
    data, ties, groups = School(people=100_000, waves=5).survey(seed)
    start = perf_counter()
    ns.peer_effect(data, ties, groups=groups)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    job = "100,000 people, 5 waves, 2,000 groups"
    yield Row(job, f"{seconds:.1f} s", "30 s", seconds <= 30)
    yield Row(f"{job}: peak memory", f"{peak:.2f} GB", "2 GB", peak <= 2)
    if find_spec("statsmodels"):
        yield _beside_statsmodels(seed)


def _beside_statsmodels(seed: int) -> Row:
    """Its indicators for 100,000 people would take 26 GB, so this is a twentieth of that."""
    from statsmodels.regression.linear_model import OLS

    data, ties, groups = School(people=5000, waves=5).survey(seed)
    design = Study(data, ties, groups).design(pd.DataFrame(index=data.agents))
    before, person = data.values[:-1], np.tile(np.arange(5000), 4)
    gaps = before @ design.parts[0].ties[0].T / 4 - before
    cells = pd.get_dummies(groups.to_numpy()[person] * 4 + np.repeat(np.arange(4), 5000))
    columns = np.column_stack([gaps.ravel(), before.ravel(), cells])
    model = OLS(np.diff(data.values, axis=0).ravel(), columns)
    start = perf_counter()
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": person})
    ratio = (perf_counter() - start) / best_time(lambda: estimator_for(data, 0).plain(design))
    ours = estimator_for(data, 0).plain(design).pulls[0]
    same = np.allclose([ours.value, ours.error], [theirs.params[0], theirs.bse[0]])
    measured = f"{ratio:.0f} times as fast, with {'the same' if same else 'another'} result"
    return Row(
        "Plain regression beside statsmodels, 5,000 people", measured, "5", same and ratio >= 5
    )


def _quoted(row) -> str:
    return f"{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})"
