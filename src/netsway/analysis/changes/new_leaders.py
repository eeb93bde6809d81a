"""Add to the changes that single ties show those that only a leader's followers show together."""

from typing import NamedTuple

import numpy as np

from netsway.analysis.changes.carrying import carried_over
from netsway.analysis.changes.changed_ties import Changed
from netsway.analysis.changes.handover import Handover, handover, may_hide_handover
from netsway.analysis.changes.succession import RECENT, succession
from netsway.analysis.changes.timeline import Timeline
from netsway.analysis.validation import judge
from netsway.data.observations import Observations
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.model.network import Network

_MOSTLY = 2 / 3  # Of the changed ties are the leaders', if the rest is to carry over.
_LITTLE = 1 / 3  # Of the ties' weight. If less is left, the earlier verdict was on other ties.


class Periods(NamedTuple):
    """The moments of change, the network between each two, and the ties that changed at each."""

    moments: list[int]
    networks: tuple[Network, ...]
    ties: list[Changed]
    basis: Observations | None = None  # The last period but one, if its network was carried over.


def with_handovers(line: Timeline, periods: Periods, options: FitOptions) -> Periods:
    """Split each period further wherever the crowd changed its leader, and a tie can be named."""
    marks = [0, *periods.moments, len(line.times)]
    fits, ties, k = list(periods.networks), list(periods.ties), 0
    while k < len(fits):
        first, end = marks[k : k + 2]
        if found := _handover(line, first, end, fits[k]):
            spans = (first, found.moment), (found.moment, end)
            sides = [fit_network(line.between(*span), options) for span in spans]
            if len((changed := found.ties(*sides)).keys):
                marks.insert(k + 1, found.moment)
                ties.insert(k, changed)
                fits[k : k + 1] = sides
                continue
        k += 1
    return Periods(marks[1:-1], tuple(fits), ties)


def _handover(line: Timeline, first: int, end: int, fit: Network) -> Handover | None:
    if not may_hide_handover(fit):
        return None
    # The fit's news may only stand in for the change, so the first look does without it.
    if (found := handover(line, first, end, fit=fit)) or not fit.news:
        return found
    return handover(line, first, end, float(fit.news.persistence.max()), fit)


def with_successor(line: Timeline, periods: Periods, options: FitOptions) -> Periods:
    """Carry the network over a change of leader that is too recent for a fit of its own."""
    moments, networks, ties, _ = periods
    older = int((line.firsts[moments] < len(line.steps) - RECENT).sum())
    first = [0, *moments][older]
    if options.undirected or not (found := succession(line, first, networks[older])):
        return periods
    if older < len(moments):  # It was found already, and the steps since then have been fitted.
        sources = np.concatenate([one.keys for one in ties[older:]]) % len(line.data.agents)
        if np.isin(sources, [found.leader, *found.successors]).mean() < _MOSTLY:
            return periods
        if judge(line.between(moments[-1], len(line.times)), networks[-1], options).influence_found:
            return periods
    earlier = fit_network(basis := line.between(first, found.moment), options)
    later, changed = carried_over(earlier, line, found, options.roster(line.data.agents))
    if not len(changed.keys):
        return periods
    moments, networks = [*moments[:older], found.moment], (*networks[:older], earlier)
    if abs(later.ties).sum() >= _LITTLE * abs(earlier.ties).sum():
        return Periods(moments, (*networks, later), [*ties[:older], changed], basis)
    later = fit_network(line.between(found.moment, len(line.times)), options)
    vanished = Changed(*(column[changed.after == 0] for column in changed))
    return Periods(moments, (*networks, later), [*ties[:older], vanished])
