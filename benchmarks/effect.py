"""The pooled effect: its coverage and power, real studies, and its speed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import combinations, product
from time import perf_counter

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import trust_data as real
from benchmarks.effect_cases import School, Villages, small_group
from benchmarks.measure import Row, Table, best_time, headline, peak_memory, time_of
from benchmarks.trials import trials, trials_by_kind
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


def run(seed: int) -> Iterator[Row | Table]:
    seeds = range(1000 * seed, 1000 * seed + 60)
    yield from speed(seed)  # First, so that the peak memory is its own.
    yield headline(schools(seeds))
    yield variants(seeds[:20])
    yield small_groups(seeds)
    yield adoption(seeds[:40])
    if OUTSIDE_DATA.is_dir():
        yield real_dozens(seed)
        yield from stars()
        yield from real_studies()


def _survey(school: School, seed: int) -> dict:
    data, ties, groups = school.survey(seed)
    effect = ns.peer_effect(data, ties, groups=groups)
    covered, found = effect.low <= school.pull <= effect.high, effect.finding == "found"
    return {
        "careful": effect.estimate,
        "plain": effect.plain.value,
        "covered": covered,
        "found": found,
    }


def _surveys(seeds: range, **variant: object) -> list[pd.Series]:
    """Return the mean results without a pull, and with a pull of 0.2."""
    worlds = (replace(School(pull), **variant) for pull in (0, 0.2))
    return [pd.DataFrame(trials(partial(_survey, school), seeds)).mean() for school in worlds]


def _cells(pair: list[pd.Series]) -> list[str]:
    forms = {"careful": ".2f", "plain": ".2f", "covered": ".0%", "found": ".0%"}
    return [", ".join(format(it[name], form) for it in pair) for name, form in forms.items()]


def schools(seeds: range) -> Row:
    none, some = pair = _surveys(seeds)
    measured = "{}; plain regression {}; covered {}; found {}".format(*_cells(pair))
    met = min(none.covered, some.covered) >= 0.85 and none.found <= 0.05 and some.found >= 0.8
    job = f"Peer effect in {len(seeds)} schools, with true pulls of 0 and 0.2"
    return Row(job, measured, "covered 85%; found at most 5%, at least 80%", bool(met))


def variants(seeds: range) -> Table:
    lines = [[name, *_cells(_surveys(seeds, **variant))] for name, variant in VARIANTS.items()]
    header = [f"{len(seeds)} schools: pulls of 0, 0.2", "Estimate", "Plain", "Covered", "Found"]
    return Table("", header, lines)


def _found_in_group(pull: float, seed: int) -> bool:
    return ns.peer_effect(small_group(pull, seed)).finding == "found"


def small_groups(seeds: range) -> Row:
    found = trials_by_kind(_found_in_group, (0, 0.15, 0.3), seeds)
    job = f"{len(seeds)} groups of 12, pulls of {', '.join(map(str, found))}: found"
    return Row(job, ", ".join(str(sum(each)) for each in found.values()))


def _study(villages: Villages, seed: int) -> tuple:
    effect, added = ns.peer_effect(*villages.study(seed), contacted="told"), villages.added(seed)
    total = effect.campaign.loc["total"]
    covered = effect.low <= villages.effect <= effect.high, total.low <= added <= total.high
    return effect.estimate, effect.finding == "found", total.estimate, added, *covered


def adoption(seeds: range) -> Table:
    worlds = {
        "ties": Villages(),
        "no ties, uneven reach": Villages(friends=0, reaches=(0, 0.2, 0.4)),
    }
    forms, lines = ("{0:.2f}", "{4:.0%}", "{1:.0%}", "{2:.3f} ({3:.3f})", "{5:.0%}"), []
    for (name, world), truth in product(worlds.items(), (0, 0.15)):
        means = np.mean(trials(partial(_study, replace(world, effect=truth)), seeds), axis=0)
        lines.append([f"{name}, effect {truth}", *(form.format(*means) for form in forms)])
    title = f"{len(seeds)} studies of adoption in 30 villages"
    return Table("", [title, "Estimate", "Covered", "Found", "Campaign (truly)", "Covered"], lines)


def _found(answers: np.ndarray) -> bool:
    return ns.peer_effect(ns.Observations(answers)).finding == "found"


def real_dozens(seed: int, count: int = 200) -> Row:
    """Draw 12 people and two questions from real groups, which have three rounds."""
    rng = np.random.default_rng(seed)
    table = pd.concat(
        pd.read_csv(OUTSIDE_DATA / file).rename(columns={"network": "condition"})
        for file in ("partisan/estimates.csv", "crowds/opinions.csv")
    )
    alone, counts = table["condition"].isin(["Control", "Solo"]), []
    for label, rows in (("saw nobody", table[alone]), ("saw others", table[~alone])):
        groups = rows.groupby("group", sort=False)
        wide, dozens = (
            [own.pivot_table("opinion", "agent", ["run", "time"]) for _, own in groups],
            [],
        )
        for k in rng.integers(len(wide), size=count):
            own = wide[k][rng.choice(wide[k].columns.unique("run"), 2, replace=False)].dropna()
            dozens.append(own.iloc[rng.permutation(len(own))[:12]].to_numpy().T.reshape(2, 3, -1))
        counts.append(f"{sum(trials(_found, dozens))} of {count} who {label}")
    return Row("Dozens from crowds and partisan: found", "; ".join(counts))


def stars() -> Iterator[Row]:
    """Fewer questions make the hub harder to find than in the whole groups."""
    first = []
    for group in (group for group in real.crowds(OUTSIDE_DATA) if group.hub is not None):
        for runs in combinations(range(len(group.data.runs)), 3):
            first.append(real.hub_is_first(group._replace(data=group.data.select(list(runs)))))
    yield Row("crowds, three questions at a time: hub first", f"{sum(first)} of {len(first)}")


def real_studies() -> Iterator[Row]:
    table = ns.peer_effect(OUTSIDE_DATA / "partisan/estimates.csv", split="condition").table
    gap = table[table["term"].str.startswith("difference")].iloc[0]
    job = "Real partisan groups (Becker, Porter and Centola 2019): pull, Social less Control"
    yield headline(Row(job, _quoted(gap), "above 0", bool(gap.low > 0)))
    for name, file, kind in (
        ("partisan", "estimates", "condition"),
        ("crowds", "opinions", "network"),
    ):
        counts = []
        for label, rows in pd.read_csv(OUTSIDE_DATA / name / f"{file}.csv").groupby(kind):
            found = [ns.peer_effect(own).finding == "found" for _, own in rows.groupby("group")]
            counts.append(f"{label} {sum(found)} of {len(found)}")
        yield Row(f"{name}: found, by group", "; ".join(counts))
    for habit, expected in (("alcohol", 0.14), ("smoking", 0.33)):
        files = (OUTSIDE_DATA / "s50" / name for name in ("answers.csv", "ties.csv"))
        effect = ns.peer_effect(*files, opinion=habit)
        plain = f"plain {effect.plain.value:.2f}±{effect.plain.error:.2f}"
        job, target = (
            f"s50 (West, Sweeting, Michell and Pearson), {habit}",
            f"plain {expected}±0.11",
        )
        yield Row(job, f"{_quoted(effect)}; {plain}", target, plain == target)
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
    seconds, peak = time_of(lambda: ns.peer_effect(data, ties, groups=groups)), peak_memory() / 1e9
    job, met = "100,000 people, 5 waves, 2,000 groups", seconds <= 30 and peak <= 2
    yield Row(job, f"{seconds:.1f} s; {peak:.2f} GB", "30 s; 2 GB", met)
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
