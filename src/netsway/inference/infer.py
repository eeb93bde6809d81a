"""`infer`: from opinions over time to a network, with its uncertainty."""

import inspect
import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from netsway.data.names import listing
from netsway.data.observations import Observations, as_observations
from netsway.errors import NetswayError
from netsway.inference.contacts import contact_response
from netsway.inference.families.bit_panel import BitPanel
from netsway.inference.families.panel import Panel
from netsway.inference.options import FitOptions
from netsway.inference.posterior import to_network
from netsway.inference.search.fit import Fit
from netsway.inference.search.rounds import Rounds
from netsway.inference.search.shortlist import Roster
from netsway.inference.select_binary import BinarySelection
from netsway.inference.select_continuous import ContinuousSelection
from netsway.model.dynamics import DYNAMICS
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

METHODS = ("bayes", "glo", "mutual-information")
MOST_PAIRS = 10**10  # Screening costs one product for each pair of agents and step.

_MEANINGS = {
    "consensus": "opinions drift toward their sources' in continuous time",
    "degroot": "each step mixes a person's opinion with their sources'",
    "voter": "each step, a person copies one of their sources, or keeps their vote",
    "logistic": "the odds of a yes grow with the sources who say yes",
}


def infer(
    data: Any,
    *,
    period: Any = None,
    dynamics: str = "auto",
    method: str = "bayes",
    rate: float | None = None,
    candidates: Any = None,
    forbidden: Any = None,
    undirected: bool = False,
    everyone_sees_average: bool = False,
    one_speaker: bool = False,
    goal: Any = None,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    **options: Any,
) -> Network:
    """Learn who listens to whom. The result's `notes` say what was chosen.

    `rate` is the sum of each non-leader's weights, when known. `candidates` and `forbidden` are
    source/target tables; with `undirected`, every tie is returned. `everyone_sees_average` adds the
    crowd term, and `one_speaker` says that a short panel follows one of its members.
    `goal` is what past campaigns pushed toward; without it, that is estimated.
    `options` go to the methods "glo" and "mutual-information". The answer depends on `seed`, but
    not on the order of the columns, the units, `workers` or the Dask `client`.
    """
    data = as_observations(data, period)
    _check(data, dynamics, method, seed)
    voting = dynamics in ("voter", "logistic") or (dynamics == "auto" and data.binary)
    _check_numbers("voter" if voting and dynamics == "auto" else dynamics, rate, goal)
    if method != "bayes":
        given = {"dynamics": dynamics, "rate": rate, "goal": goal, "seed": seed, "workers": workers}
        given |= {"candidates": candidates, "forbidden": forbidden, "undirected": undirected}
        given |= {"everyone_sees_average": everyone_sees_average, "one_speaker": one_speaker}
        return _by_paper(data, method, given, options)
    if options:
        raise NetswayError(f"infer has no option {listing(options)}. Check its spelling.")
    roster = Roster.of(data.agents, candidates, forbidden, undirected)
    _check_size(data, roster)
    panel: Any = BitPanel.of(data) if voting else Panel.of(data)
    _check_steps(panel, dynamics)
    total = rate and rate * (1 if voting or dynamics == "degroot" else data.period)
    target = (goal - panel.centre) / panel.scale if isinstance(goal, Real) and not voting else None
    roster = roster.reordered(panel.order)
    with Pool(panel, workers, client) as pool:
        rounds = Rounds.sized(pool, roster, int(seed))
        selection = (BinarySelection if voting else ContinuousSelection)(
            rounds, roster, dynamics, total, target, everyone_sees_average, one_speaker
        )
        fit = selection.fit()
    notes = [_choice(fit, dynamics), *selection.notes, *_caveats(data, panel, roster)]
    net = to_network(fit, panel, data, notes)
    if np.ptp(net.loudness) > 0:
        name, chance = listing(data.agents[[net.loudness.argmax()]]), net.loudness.max()
        note = (
            f"The group follows one speaker, most likely {name} ({chance:.0%}): see the crowd term."
        )
        net = net.replace(notes=(*net.notes, note))
    if not len(data.campaigns):
        return net
    return net.replace(response=contact_response(net, data, fit.rule, goal))


def _choice(fit: Fit, asked: str) -> str:
    name = fit.rule.dynamics
    return f"{'Picked' if asked == 'auto' else 'Fitted'} {name} dynamics: {_MEANINGS[name]}."


def _caveats(data: Observations, panel: Any, roster: Roster) -> list[str]:
    """Say what the fit could not use, and whom it could not judge."""
    notes, names = [], data.agents[panel.order]
    steps = int(data.starts[-1]) - len(data.runs)
    if skipped := getattr(panel, "skipped", 0):
        notes.append(f"{skipped:,} of {steps:,} steps are not one period long, and were left out.")
    if typos := getattr(panel, "typos", 0):
        notes.append(f"Lone values far outside the range of the rest, taken as missing: {typos:,}.")
    if not data.complete:
        notes.append(
            f"{1 - panel.known.mean() / (steps - skipped):.0%} of personal steps lack an answer at "
            "one end. They do not count for that person; as a source, their opinion was filled in."
        )
    groups = {
        "Never seen twice in a row, so their sources are unknown": panel.known == 0,
        "Never changed their opinion": (panel.known > 0)
        & (panel.variances < 1e-12)
        & ~panel.moving,
        "Leaders only because they have no candidates": roster.shares[1] * roster.count == 0,
    }
    for words, marked in groups.items():
        if marked.any():
            notes.append(f"{words}: {listing(names[marked][np.argsort(panel.order[marked])], 10)}.")
    return notes


def _by_paper(data: Observations, method: str, given: dict[str, Any], options: Any) -> Network:
    """Run a paper's method. It takes only some of the keywords, and options of its own."""
    from netsway.inference.papers.glo import fit_glo
    from netsway.inference.threshold import fit_threshold

    fit: Any = fit_glo if method == "glo" else fit_threshold
    takes = inspect.signature(fit).parameters
    harmless = ["seed", "workers", "goal", *["undirected"] * (method != "glo")]
    harmless += ["dynamics"] * (given["dynamics"] in ("auto", "consensus"))
    given = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if unknown := [name for name in given | options if name not in [*takes, *harmless]]:
        raise NetswayError(
            f"The method {method!r} does not take {listing(unknown)}. Leave that out, or use the "
            "default method."
        )
    return fit(data, **{name: value for name, value in (given | options).items() if name in takes})


def _check(data: Observations, dynamics: str, method: str, seed: Any) -> None:
    for name, value, known in (
        ("dynamics", dynamics, ("auto", *DYNAMICS)),
        ("method", method, METHODS),
    ):
        if value not in known:
            raise NetswayError(f"Unknown {name} {value!r}. Choose one of {', '.join(known)}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise NetswayError(f"seed is {seed!r}. Give a whole number, 0 or more.")
    if len(data.agents) < 2:
        raise NetswayError(
            "There is only one agent, so no tie can be learnt. Give the opinions of two or more, "
            "with time down the rows and agents across."
        )
    if data.starts[-1] == len(data.runs):
        raise NetswayError(
            "There is only one time point, so nobody is seen to change. Give at least two."
        )
    if dynamics in ("voter", "logistic") and not data.binary:
        raise NetswayError(
            f"{dynamics} dynamics need opinions of 0 and 1. Map the answers with --values, or "
            "leave dynamics out."
        )


def _check_numbers(dynamics: str, rate: Any, goal: Any) -> None:
    # A goal for each topic or group is no single target, so the campaigns' own is estimated.
    if isinstance(goal, str) or (isinstance(goal, Real) and not math.isfinite(goal)):
        raise NetswayError(f"goal is {goal!r}. Give the opinion that campaigns pushed toward.")
    if rate is None:
        return
    if not isinstance(rate, Real) or not 0 < rate < math.inf:  # type: ignore[operator]
        raise NetswayError(f"rate is {rate!r}. Give a positive number, or leave it out.")
    if dynamics == "logistic" or (rate > 1 and dynamics in ("degroot", "voter")):  # type: ignore[operator]
        raise NetswayError(
            f"A rate of {rate} does not suit {dynamics} dynamics: it is a share of one step, at "
            "most 1, under degroot and voter, and has no meaning under logistic. Leave it out."
        )


def _check_size(data: Observations, roster: Roster) -> None:
    agents, samples = len(data.agents), int(data.starts[-1])
    if roster.candidates is None and roster.count > MOST_PAIRS:
        raise NetswayError(
            f"{agents:,} agents make {roster.count:.1e} possible ties; the limit is "
            f"{MOST_PAIRS:.0e}. List the plausible ones with --candidates, or fit groups with --by."
        )
    cell = 0.5 if data.binary and data.complete else 4 if data.complete else 16
    require_memory(
        agents * (cell * samples + 10_000),
        f"inference for {agents:,} agents over {samples:,} samples",
        "Use fewer samples, or fit each group alone with --by.",
    )


def _check_steps(panel: Any, dynamics: str) -> None:
    if not panel.known.any():
        raise NetswayError(
            "Nobody has an opinion at two times in a row, so no change can be followed. Round the "
            "times to shared waves, such as whole days or weeks."
        )
    if dynamics == "degroot" and (panel.durations % 1 != 0).any():
        raise NetswayError(
            "degroot dynamics move in whole periods, but these times are uneven. Use "
            "--dynamics consensus, or number the rounds."
        )


def fit_network(data: Observations, options: FitOptions) -> Network:
    """Fit one network to the whole of `data`."""
    given = {name: value for name, value in vars(options).items() if name != "settings"}
    return infer(data, **given, **options.settings)
