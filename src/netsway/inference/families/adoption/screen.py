"""Among many possible sources, the few for each listener that are worth weighing."""

import math
from typing import Any

import numpy as np

from netsway.arrays import Indices, Vector
from netsway.inference.families.adoption.chain import HazardChain
from netsway.inference.families.adoption.record import Lists, Record
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import VARIANTS, Roster, Shortlist, distinct, mirrored
from netsway.model.parameters import Contagion
from netsway.runtime.jit import kernel
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

_ALL = 150  # Sources a listener. With more, they are screened.
_WIDTH, _RETURNED = 48, 12  # The sources kept, and the best of them, who may listen in return.
_SCORED = 500  # The sources who get a score, of those who came just before the listener.
_BLOCK = 256  # Listeners whom one worker screens at a time.
_HELD = 0.02  # A tie that is this likely stays on the list.
_BACK = 2000  # An adoption credits at most so many earlier ones.
_MEMORY = Contagion(fading=0.8)  # Between the extremes, since the real one is not known yet.


def is_screened(roster: Roster) -> bool:
    return roster.candidates is None and roster.count > _ALL * roster.agents


def candidates(
    record: Record, roster: Roster, options: FitOptions, earlier: HazardChain | None = None
) -> Shortlist:
    """List the ties to weigh. After an `earlier` chain, look for what it leaves unexplained."""
    lists, agents = record.lists, roster.agents
    if is_screened(roster):
        memory, surprise, held = _MEMORY, np.ones(len(record.adopter)), np.zeros(0, np.int64)
        if earlier is not None:
            memory, surprise = earlier.memory, 1 / earlier.chances()
            held = earlier.listed.tie[earlier.probability > _HELD]
        in_time = np.lexsort((lists.step, lists.run))
        starts = lists.run[in_time].searchsorted(np.arange(len(lists.length) + 1))
        ages = np.arange(lists.length.max() - lists.step.min(initial=0) + 1.0)
        shared = lists, in_time, starts, surprise, memory.strength(ages), memory.passed(ages)
        with Pool(shared, options.workers, options.client) as pool:
            best = np.vstack(pool.map(_screen_block, range(0, agents, _BLOCK), "Screening ties"))
        every, first = (part[part >= 0] for part in (best, best[:, :_RETURNED]))
        returned = distinct(held, every if roster.undirected else first)
        keys = distinct(every, held, mirrored(returned, agents))
        keys = keys[roster.allows(keys)]
    else:
        keys = roster.everything()
    size = 200 * len(keys) + 4 * np.diff(lists.starts)[keys % agents].sum()
    require_memory(size, "weighing these ties", "Use fewer runs, or fewer candidates.")
    return Shortlist(keys * VARIANTS, roster)


def _screen_block(shared: tuple[Any, ...], first: int) -> Indices:
    return _best_sources(first, *shared)


@kernel
def _best_sources(
    lowest: int,
    lists: Lists,
    in_time: Indices,
    run_starts: Indices,
    surprise: Vector,
    strength: Vector,
    passed: Vector,
) -> Indices:
    """Return the best ties of a block of listeners from `lowest` on, as keys padded with -1.

    `in_time` sorts the records by run and step. A score is the Poisson deviance of the listener's
    adoptions after the source's, against their rate after the others'. Each counts by its
    `surprise`.
    """
    agents, steps = len(lists.starts) - 1, lists.step[in_time]
    keys, own = np.full((min(_BLOCK, agents - lowest), _WIDTH), -1), lists.length.copy()
    credit, named = np.zeros(agents), np.empty(agents, np.int64)
    for listener in range(lowest, lowest + len(keys)):
        found = 0
        for mine in range(lists.starts[listener], lists.starts[listener + 1]):
            run = lists.run[mine]
            own[run], first = lists.until[mine], run_starts[run]
            end = first + np.searchsorted(steps[first : run_starts[run + 1]], lists.step[mine])
            for place in range(max(first, end - _BACK), end if lists.event[mine] >= 0 else 0):
                source = lists.agent[in_time[place]]
                if credit[source] == 0:
                    named[found], found = source, found + 1
                credit[source] += (
                    surprise[lists.event[mine]] * strength[lists.step[mine] - steps[place] - 1]
                    + 1e-9
                )
        sources = named[:found]
        if found > _SCORED:
            sizes = np.sqrt(lists.starts[sources + 1] - lists.starts[sources])
            sources = sources[np.argsort(-credit[sources] / sizes)[:_SCORED]]
        seen, due = credit[sources], np.full(len(sources), 1e-9)
        for k in range(len(sources)):
            for theirs in range(lists.starts[sources[k]], lists.starts[sources[k] + 1]):
                before = max(-lists.step[theirs], 0)
                watched = max(own[lists.run[theirs]] - lists.step[theirs], before)
                due[k] += passed[watched] - passed[before]
        rate, scores = seen.sum() / (due.sum() + 1e-9), np.empty(len(sources))
        for k in range(len(sources)):
            excess = seen[k] - rate * due[k]
            scores[k] = math.copysign(
                seen[k] * math.log(seen[k] / (rate * due[k])) - excess, -excess
            )
        order = np.argsort(scores)
        for k in range(min(len(sources), _WIDTH)):
            keys[listener - lowest, k] = listener * agents + sources[order[k]]
        for k in range(found):
            credit[named[k]] = 0
        for mine in range(lists.starts[listener], lists.starts[listener + 1]):
            own[lists.run[mine]] = lists.length[lists.run[mine]]
    return keys
