"""When the network changed, and which ties."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from netsway.analysis.changes.changed_ties import Changed, best_moment, changed_ties
from netsway.analysis.changes.constants import SURE, SUSPECT
from netsway.analysis.changes.new_leaders import Periods, with_handovers, with_successor
from netsway.analysis.changes.pace import beyond_pace
from netsway.analysis.changes.screen import hint_of_change
from netsway.analysis.changes.seasons import season_differs
from netsway.analysis.changes.tie_evidence import Judge, contrast, suspects
from netsway.analysis.changes.tie_scores import Watch
from netsway.analysis.changes.timeline import FEWEST_STEPS, Timeline
from netsway.analysis.refits import between, first_runs, refitting
from netsway.data.adoptions import as_adoptions, window
from netsway.data.clock import time_text
from netsway.data.observations import Observations
from netsway.data.steps import Steps
from netsway.errors import Message, NetswayError, of_kind
from netsway.inference.infer import fit_network
from netsway.inference.kinds import about_adoption
from netsway.inference.options import FitOptions
from netsway.model.checks import require_network
from netsway.model.network import Network

_FEWEST_TIMES = 12  # However many runs share them, a change needs several on each side.
# The periods compared. Each holds four sums a tie, so past `_MANY_TIES` there are fewer.
_PERIODS, _FEWER_PERIODS, _MANY_TIES = 64, 24, 50_000
_FEWEST_PERIODS = 4  # Two on each side of a change.
_FEWEST_USABLE = 0.25  # Share of personal steps. With fewer, most also lack a source's answer.
_FEW_VOTERS = 20  # So few vote alike, which blunts the screen, and the whole search is quick.
_TOO_SPARSE = "too few steps show a person move, with no campaign and no missing answer"
_SEASON = "a season sets in or ends, which among votes passes for other ties"
_SEASON_STEPS, _SEASON_AGENTS = 1000, 200  # On each side. A season that matters shows in fewer.


@dataclass(frozen=True, eq=False, repr=False)
class Changes:
    """When the ties changed, and how.

    Each of `times` is the sample from which the new ties act. `edges` has a row for each tie that
    changed, and `networks` one network for each period. `present` holds the samples since the last
    change. `checked` is False if the data could not tell; `notes` then say why. If the last network
    was carried over from the one before, `basis` holds the samples to which that was fitted.
    """

    times: list[Any]
    ties: list[Changed]
    present: Observations
    networks: tuple[Network, ...] = ()
    checked: bool = True
    notes: tuple[str, ...] = ()
    basis: Observations | None = None

    @cached_property
    def edges(self) -> pd.DataFrame:
        agents = self.present.agents
        if not self.times:
            return Changed.none().table(self.present.clock.label(0.0), agents)
        tables = [one.table(time, agents) for one, time in zip(self.ties, self.times, strict=True)]
        return pd.concat(tables, ignore_index=True)

    def summary(self) -> list[str]:
        """Return the finding, in a sentence for each change."""
        if not self.times:
            return list(self.notes) or ["No change in the ties was found."]
        sentences = []
        for time in self.times:
            kinds = self.edges["change"][self.edges["time"] == time]
            counts = kinds.replace(["stronger", "weaker"], "changed weight").value_counts()
            parts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
            sentences.append(f"The ties changed at {time_text(time)}: {parts}.")
        return sentences

    def __repr__(self) -> str:
        return "\n".join(self.summary())


def find_changes(data: Observations, network: Network | None, options: FitOptions) -> Changes:
    """Find when the ties changed. `network` is the fit to the whole of `data`, if there is one."""
    if options.method != "bayes":  # Comparing two fits takes their uncertainty.
        network, options = None, replace(options, method="bayes", settings={})
    if network is not None:
        _check_network(network, data)
    if about_adoption(data, options) if network is None else network.dynamics.irreversible:
        data = as_adoptions(data)
        return _changes_in_adoption(data, network or fit_network(data, options), options)
    sample = first_runs(data)
    if reason := _too_little(sample):
        return _unchanged(data, network, reason)
    network = fit_network(sample, options) if network is None else network
    if network.dynamics.worded:
        return _changes_in_words(data.as_choices(), network, options)
    line = Timeline(sample, network.dynamics)
    cuts, overdispersion, reason = _suspects(line, network, options)
    periods = _confirm(line, cuts, overdispersion, options) or Periods([], (network,), [])
    periods = with_handovers(line, periods, options)
    moments, networks, ties, basis = with_successor(line, periods, options)
    if not moments:
        return _unchanged(data, network, reason)
    if network.binary and _season_turns(line, moments):
        return _unchanged(data, network, _SEASON)
    times = _labels(data, line.times[moments])
    present = between(data, line.times[moments[-1]], np.inf)
    return Changes(times, ties, present, networks, basis=basis)


def _suspects(
    line: Timeline, network: Network, options: FitOptions
) -> tuple[list[int], float, str | None]:
    """Return the moments worth a refit, the overdispersion, and why none could show, if so."""
    # A fit may put a change of leader down to news, and leave the screen no tie to look at.
    unscreened = network.news or (network.binary and len(network.agents) <= _FEW_VOTERS)
    if not (hint := hint_of_change(line, network, options.workers)) and not unscreened:
        return [], 1.0, _too_sparse(line, network)
    watch = Watch.of(options.roster(line.data.agents), network)
    if not len(watch.keys):
        return [], 1.0, _too_sparse(line, network)
    bounds = line.periods(_PERIODS if len(watch.keys) < _MANY_TIES else _FEWER_PERIODS)
    sums = line.sums(watch, bounds)
    if sums[:, 1].any(axis=1).sum() < _FEWEST_PERIODS:
        return [], 1.0, _TOO_SPARSE
    judge = Judge(watch)
    overdispersion = judge.overdispersion(sums)
    cuts = bounds[suspects(sums, bounds, judge, overdispersion, SUSPECT)].tolist()
    # Among votes, a fit that straddles a change may blunt those sums, and refits are cheap.
    if not cuts and network.binary and hint.evidence >= SURE:
        cuts = [hint.moment]
    return cuts, overdispersion, None


def _season_turns(line: Timeline, moments: list[int]) -> bool:
    """Whether a season sets in or ends at one of these changes. A fit's seasons last throughout."""
    marks = line.firsts[[0, *moments, -1]]
    for first, at, end in zip(marks, marks[1:], marks[2:], strict=False):
        reach = min(at - first, end - at, _SEASON_STEPS)
        steps = line.batch(slice(at - reach, at + reach), agents=slice(_SEASON_AGENTS))
        if season_differs(*np.split(np.nan_to_num(steps.after - steps.before), 2)):
            return True
    return False


def _changes_in_words(data: Observations, network: Network, options: FitOptions) -> Changes:
    from netsway.analysis.changes.choices import changes_in_words

    if of_kind(network.notes, "meetings"):
        return _unchanged(data, network, "who met whom is given for each time")
    found, networks = changes_in_words(data, network, options)
    if not found:
        return _unchanged(data, network)
    times = _labels(data, [change.time for change in found])
    present = between(data, found[-1].time, np.inf)
    return Changes(times, [one.ties for one in found], present, tuple(networks))


def _changes_in_adoption(data: Observations, network: Network, options: FitOptions) -> Changes:
    from netsway.analysis.changes import contagion

    if reason := contagion.too_little(data, network):
        return _unchanged(data, network, reason)
    if not (found := contagion.changes_in(data, network, options)):
        return _unchanged(data, network)
    times = _labels(data, [change.time for change in found])
    networks = *(change.networks[0] for change in found), found[-1].networks[1]
    present = window(data, found[-1].time, np.inf)
    return Changes(times, [change.ties for change in found], present, networks)


def _labels(data: Observations, times: Iterable[float]) -> list[Any]:
    """Return times as the table writes them, without the last digits' rounding errors."""
    return [data.clock.label(float(f"{time:.15g}")) for time in times]


def _check_network(network: Network, data: Observations) -> None:
    require_network(network, "changes")
    if not network.agents.equals(data.agents) or (
        network.binary and not (data.binary or network.dynamics.worded)
    ):
        raise NetswayError(
            "network does not belong to these data: its agents, their order or its kind of opinion "
            "differ. Give the network that was inferred from them, or leave it out."
        )


def _too_little(data: Observations) -> str | None:
    rows = Steps.of(data).rows
    if len(rows) < FEWEST_STEPS:
        return f"that takes {FEWEST_STEPS} steps or more, and the data have {len(rows)}"
    if (times := len(np.unique(data.times[rows]))) < _FEWEST_TIMES:
        return f"that takes runs of {_FEWEST_TIMES} steps or more, and these have {times}"
    return None


def _too_sparse(line: Timeline, network: Network) -> str | None:
    """The screen is silent on data that could show nothing, which is not to say "no change"."""
    if line.data.complete and not len(line.contacted) and network.ties.nnz:
        return None
    some = line.steps.select(slice(None, None, max(len(line.steps) // 200, 1)))
    people = slice(None, None, max(len(line.data.agents) // 50, 1))
    moved = some.usable(people) & (some.after(people) != some.before(people))
    return _TOO_SPARSE if some.usable(people).mean() < _FEWEST_USABLE or not moved.any() else None


def _unchanged(data: Observations, network: Network | None, reason: str | None = None) -> Changes:
    note = Message("Cannot tell whether the ties changed: {reason}.", "unchecked", reason=reason)
    notes = (note,) if reason else ()
    return Changes([], [], data, () if network is None else (network,), not reason, notes)


def _confirm(
    line: Timeline, cuts: list[int], overdispersion: float, options: FitOptions
) -> Periods | None:
    """Infer each period, place the changes exactly, and keep those for which a tie can be named."""

    @cache
    def fit(first: int, end: int) -> Network:
        return fit_network(line.between(first, end), options)

    @cache
    def compare(first: int, moment: int, end: int) -> Changed:
        # Whatever else happened may have distorted the network of the whole series: look again.
        old, new = fit(first, moment), fit(moment, end)
        # Noise fades all ties together. A sharp fit can be scaled down to match that, but one that
        # lost ties in the noise cannot be scaled up. So the period that tells more forecasts both.
        early, late = (net.ties.data @ net.ties.data for net in (old, new))
        sharper_first = (moment - first) * early > (end - moment) * late
        watch = Watch.of(roster, *((old, new) if sharper_first else (new, old)))
        rise, variance = contrast(*line.sums(watch, [first, moment, end]))
        moves = line.move_sums(first, moment), line.move_sums(moment, end)
        rise = beyond_pace(rise, variance, watch, *moves)
        if (
            not len(rise)
            or Judge(watch).evidence(rise, overdispersion * variance) < SURE * overdispersion
        ):
            return Changed.none()
        return changed_ties(line, (first, moment, end), old, new, overdispersion)

    if not cuts:
        return None
    roster, marks = options.roster(line.data.agents), [0, *cuts, len(line.times)]
    # A change may have misled the whole fit about the dynamics, so the longest period picks them.
    options = refitting(options, fit(*max(pairwise(marks), key=lambda ends: ends[1] - ends[0])))
    fits = [fit(*pair) for pair in pairwise(marks)]
    for k in range(1, len(marks) - 1):
        first, end = (marks[k - 1] + marks[k] + 1) // 2, (marks[k] + marks[k + 1]) // 2
        marks[k] = best_moment(line, first, end, fits[k - 1], fits[k])
    while len(marks) > 2:
        ties = [compare(*marks[k : k + 3]) for k in range(len(marks) - 2)]
        named = [len(changed.keys) for changed in ties]
        if all(named):
            return Periods(marks[1:-1], tuple(fit(*pair) for pair in pairwise(marks)), ties)
        del marks[1 + named.index(0)]
    return None
