"""Do plans keep their promise on noisy, coarse, sparse and polarised answers?"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

import netsway as ns
from benchmarks import town_smoothing
from benchmarks.measure import Row, Table, across, allocated, best_time, headline, judged, time_of
from benchmarks.town_cases import KINDS, Outcome, outcome, town
from benchmarks.trials import trials, trials_by_kind
from benchmarks.trust import OUTSIDE_DATA
from benchmarks.trust_data import post_errors
from netsway.simulation.cases import town_case

SHARES = dict(zip(KINDS, (0.93, 0.86, 0.88, 0.75, 0.90, 0.90, 0.90), strict=True))
OTHERS = (
    "noisy+sporadic",
    "Likert+news",
    "sporadic+news",
    "careless",
    "careless+news",
    "lasting",
    "noisy+lasting",
    "delayed+opposed",
    "noisy+delayed+opposed+news",
    "bounded",
)
TOWNS = 24
KEPT = 0.8, 1.25  # The target for the promised gain over the real one.


def run(seed: int) -> Iterator[Row | Table]:
    seeds = np.random.default_rng(seed).integers(2**31, size=TOWNS).tolist()
    yield from _promises(seeds)
    yield from _short_panels(seeds)
    yield _false_speakers(seed)
    yield from town_smoothing.run(seeds[:8])
    yield from _speed(seeds[0])
    if OUTSIDE_DATA.is_dir():
        ours, own = post_errors(OUTSIDE_DATA)
        job = "Posts (Okawa and Iwata 2022): error from time 0.8 on"
        yield Row(job, f"{ours:.3f}", f"under own means' {own:.3f}", bool(ours < own))


def tried(make: Callable, kinds: Sequence[str], seeds: list[int], steps: int) -> pd.DataFrame:
    """Return a line for each kind of town: how plans fare on those that `make` draws."""
    lines = {}
    for kind, outcomes in trials_by_kind(partial(_outcome, make, steps), kinds, seeds).items():
        towns = pd.DataFrame(outcomes)
        shares, promised = towns.real / towns.best, towns.promised.sum()
        lines[kind] = {
            "share": shares.mean(),
            "error": shares.sem(),
            "kept": promised / towns.real.sum(),
            "width": (towns.high - towns.low).sum() / promised,
            "covered": towns.real.between(towns.low, towns.high).mean(),
            "f1": towns.f1.mean(),
            "found": (towns.finding == "found").sum(),
            "towns": len(towns),
        }
    return pd.DataFrame.from_dict(lines, orient="index")


def keeps_promise(kept: float) -> bool:
    return KEPT[0] <= kept <= KEPT[1]


def _outcome(make: Callable, steps: int, kind: str, seed: int) -> Outcome:
    return outcome(make(kind, seed, steps))


def _promises(seeds: list[int]) -> Iterator[Row | Table]:
    single, lines = tried(town, KINDS, seeds, 300), []
    for it in pd.concat([single, tried(town, OTHERS, seeds[:12], 300)]).itertuples():
        checks = it.Index in KINDS and {
            f"share of {SHARES[it.Index]:.2f}": it.share >= SHARES[it.Index],
            "promise": keeps_promise(it.kept),
            "width": it.width < 1,
            "found": it.found == it.towns,
        }
        plans = f"{it.share:.3f}±{it.error:.3f}", f"{it.kept:.2f}", f"{it.width:.2f}"
        fits = f"{it.covered:.0%}", f"{it.f1:.2f}", f"{it.found}/{it.towns}"
        lines.append([it.Index, *plans, *fits, judged(checks or {})])
    header = ["Town", "Share", "Promised over real", "Width", "Covered", "F1", "Found", "Result"]
    shares = ", ".join(f"{share:.2f}" for share in SHARES.values())
    note = (
        f"± is one standard error. The first {len(KINDS)} have targets: shares of {shares}; "
        f"promised over real {KEPT[0]} to {KEPT[1]}; width under 1; influence found in all."
    )
    yield Table("", header, lines, note)
    met = int((single.share >= pd.Series(SHARES)).sum())
    job = "Plans on noisy towns: mean share of the best plan's gain"
    measured = f"{single.share.mean():.2f}; {met} of {len(KINDS)} kinds reach their target"
    yield headline(Row(job, measured, "all", met == len(KINDS)))


def _short_panels(seeds: list[int]) -> Iterator[Row]:
    for steps in (52, 12):
        lines = tried(town, (*KINDS, "strangers"), seeds, steps)
        covered, tied = lines.covered, lines.drop("strangers").sum()
        measured = (
            f"{covered.mean():.0%}; at worst {covered.min():.0%} [{covered.idxmin()}]. "
            f"Influence found in {tied.found:.0f} of {tied.towns:.0f} towns with ties"
        )
        yield Row(f"{steps} steps: covered", measured, "80%", bool(covered.mean() >= 0.8))


def _false_speakers(seed: int) -> Row:
    seeds = np.random.default_rng(seed).integers(2**31, size=200).tolist()
    share = float(np.mean(trials(_names_a_speaker, seeds)))
    return Row("12 steps with news: a false speaker", f"{share:.1%}", "under 5%", share < 0.05)


def _names_a_speaker(seed: int) -> bool:
    models = ns.infer(town("news", seed, 12).answers, check=False).models
    return "one speaker" in models.model[models.chosen].item()


def _speed(seed: int) -> Iterator[Row]:
    times = {kind: best_time(partial(ns.infer, town(kind, seed).answers), 1) for kind in KINDS}
    yield across("`infer`, 60 people, 300 steps", times, "{:.2f} s", "1 s", lambda it: it <= 1)

    def panel(agents: int, steps: int, answered: float = 1.0, **parts: object) -> ns.Observations:
        return ns.simulate(town_case(agents, seed, **parts), steps, seed=seed, answered=answered)

    times = {}
    kinds = {
        "noisy": {"answer_noise": 0.5},
        "delayed": {"delays": 3},
        "news": {"news": True},
        "sporadic": {"answered": 0.35},
    }
    for kind, parts in kinds.items():
        ns.infer(panel(100, 1000, **parts))  # This loads the kernels.
        times[kind] = time_of(partial(ns.infer, panel(1000, 1000, **parts)))
    job = "`infer`, 1,000 people, 1,000 steps"
    yield across(job, times, "{:.1f} s", "20 s", lambda it: it <= 20)
    panels = (panel(300, steps, **kinds["noisy"]) for steps in (300, 3000))
    short, long = (allocated(partial(ns.infer, data, check=False)) / 1e6 for data in panels)
    job = "Memory allocated, 300 noisy people, 300 and 3,000 steps"
    yield Row(job, f"{short:.0f} and {long:.0f} MB", "at most ten times", long <= 10 * short)
