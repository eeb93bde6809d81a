"""Cascades whose rates rise as they go, so that a delay depends on when it begins.

No shortest path gives the times then, so these go step by step. An agent adopts once their rates
add up to an exponential draw, which the key fixes: cascades with one key share their luck.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.model.cascades.tools import mixed, uniform
from netsway.model.cascades.walks import ADOPTED, OWN, Contacts, Graph, World, grown, takes
from netsway.runtime.jit import kernel, subroutine


class Rising(NamedTuple):
    """The draws of a `Rise`, of which each cascade's key picks one."""

    lines: Array
    caused: Array
    usual: Vector  # The usual run's share before each step.
    age: float  # Of the run, before the first.


class Running(NamedTuple):
    """One cascade, by agent. `order` lists the adopters, earliest first, and `when` their times."""

    left: Vector  # What rates have still to add up to. It is infinite for an adopter.
    heard: Vector
    order: Array
    when: Vector


@subroutine
def _line(terms: Vector, share: float, age: float) -> float:
    return terms[0] + terms[1] * share + terms[2] * age


@subroutine
def _adopt(run: Running, count: int, agent: int, time: float) -> int:
    run.left[agent], run.order[count], run.when[count] = math.inf, agent, time
    return count + 1


@subroutine
def _tell(
    graph: Graph, world: World, run: Running, done: int, count: int, since: float, sign: float
) -> int:
    """Add or remove the ties of those who had adopted by `since`. Return how many are done."""
    while done < count and run.when[done] <= since:
        source, age = run.order[done], since - run.when[done]
        strength = sign * world.fading ** (age if sign > 0 else age + world.contagious)
        for tie in range(graph.starts[source], graph.starts[source + 1]):
            run.heard[graph.other[tie]] += strength * graph.rate[tie]
        done += 1
    return done


@subroutine
def _cascade(
    graph: Graph,
    world: World,
    rising: Rising,
    oldest: Indices,
    contacts: Contacts,
    key: np.uint64,
    run: Running,
) -> int:
    size, limit = len(run.left), len(rising.usual)
    draw = np.int64(key % np.uint64(len(rising.lines)))
    left, heard, base, lines = run.left, run.heard, world.base, rising.lines
    count = begun = ended = contact = 0
    for agent in range(size):
        left[agent], heard[agent] = -math.log1p(-uniform(mixed(key, agent), OWN)), 0.0
    for agent in oldest:
        if uniform(mixed(key, agent), ADOPTED) < world.adopted[agent]:
            count = _adopt(run, count, agent, -world.age[agent])
    for step in range(limit + 1):
        while contact < len(contacts.time) and contacts.time[contact] <= step:
            if left[contacts.agent[contact]] < math.inf and takes(contacts, contact, key):
                count = _adopt(run, count, contacts.agent[contact], step)
            contact += 1
        if step == limit or count == size:
            break
        since = step - world.latency
        begun = _tell(graph, world, run, begun, count, since, 1.0)
        ended = _tell(graph, world, run, ended, count, since - world.contagious, -1.0)
        share = count / size if rising.caused[draw] else rising.usual[step]
        on_base = world.speed * _line(lines[draw, 0], share, rising.age + step)
        on_ties = world.speed * _line(lines[draw, 1], share, rising.age + step)
        for agent in range(size):
            left[agent] -= on_base * base[agent] + on_ties * heard[agent]
            heard[agent] *= world.fading
        for agent in range(size):
            if left[agent] < 0:
                count = _adopt(run, count, agent, step + 1)
    return count


@kernel
def rising_cascades(
    graph: Graph, world: World, rising: Rising, oldest: Indices, contacts: Contacts, keys: Array
) -> tuple[Indices, Array, Array]:
    """Return what `cascades` does. The world has all its entries, and no `speed` in its `base`.

    `oldest` lists all who may have adopted, the oldest first. Contacts come in order of time.
    """
    size, starts = len(world.base), np.zeros(len(keys) + 1, np.int64)
    run = Running(np.empty(size), np.empty(size), np.empty(size, np.int32), np.empty(size))
    agents, times = np.empty(1024, np.int32), np.empty(1024, np.int32)
    for number in range(len(keys)):
        count = _cascade(graph, world, rising, oldest, contacts, keys[number], run)
        first = starts[number]
        starts[number + 1] = first + count
        if first + count > len(agents):
            agents, times = grown(agents, first + count), grown(times, first + count)
        for place in range(count):
            agents[first + place], times[first + place] = run.order[place], max(run.when[place], 0)
    return starts, agents[: starts[-1]], times[: starts[-1]]
