"""One walk serves both directions: whom a cascade reaches, and who could have reached an agent.

Each tie gets a random delay, and a time of adoption is a shortest path (Kempe, Kleinberg and
Tardos, 2003; Du and others, 2013). The random numbers are a hash of the walk's key and the tie, so
walks with one key share their luck, whatever their seeds and their limit.
"""

import math
from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Vector
from netsway.model.cascades.tools import mixed, pop, push, uniform
from netsway.runtime.jit import kernel, subroutine
from netsway.runtime.prefetch import prefetch

ENDLESS = 1 << 30  # A limit in periods that stands for none. Times then only give an order.
UNSEEN = ENDLESS + 1
# Weak ties are hit by a Poisson process, which skips most of them (as in SUBSIM: Guo and others,
# 2020). That pays above so many ties, and below so many hits a tie.
_MANY, _WEAK = 6, 0.2
_AHEAD = 4  # A walk waits on memory, so it asks for the ties of an agent this far down its queue.
_CHUNK = 500.0  # exp(-500) is still far above the smallest double.
OWN, ADOPTED, _CONTACT = -1, -2, -3  # An agent's own draws. Those of its ties count up from 0.
_U = np.uint64


class Graph(NamedTuple):
    """Each agent's ties in the walk's direction. A rate is -log(1 - chance)."""

    starts: Array
    other: Array
    rate: Array
    top: Array  # Each agent's largest rate; negated if all are equal, which spares reading them.


class World(NamedTuple):
    """The state that walks start from. An array with no entries stands for zeros."""

    base: Array  # As a rate, with `speed` in it.
    adopted: Array  # The chance of having adopted already.
    age: Array  # The periods since then.
    contagious: float
    fading: float
    latency: float
    speed: float


class Contacts(NamedTuple):
    agent: Indices
    time: Indices
    chance: Vector


class Space(NamedTuple):
    when: Array  # Each agent's time, or UNSEEN.
    order: Array  # The agents reached, earliest first.
    hits: Array  # Room for one agent's ties.
    heap: Array  # Arrivals still to come, as time << 32 | agent.


@subroutine
def passing(contagious: float, fading: float, periods: float) -> float:
    """Return for how many periods at full strength an adopter passes it on, in their first few."""
    periods = min(periods, contagious)
    return periods if fading == 1 else (1 - fading**periods) / (1 - fading)


@subroutine
def _delay(world: World, needed: float, age: float) -> float:
    """Return the periods until an adopter of this age has passed on `needed`: `passing` undone."""
    wait, age = max(world.latency - age, 0.0), max(age - world.latency, 0.0)
    if world.fading != 1:
        left = 1 - needed * (1 - world.fading) / world.fading**age
        if not left > 0:
            return math.inf
        needed = math.log(left) / math.log(world.fading)
    periods = max(np.ceil(needed), 1.0)
    return wait + periods if age + periods <= world.contagious else math.inf


@subroutine
def _alone(world: World, key: np.uint64, agent: int, limit: int) -> int:
    """Return when an agent adopts with nobody's help, or UNSEEN if not within `limit`."""
    if len(world.adopted) and uniform(key, ADOPTED) < world.adopted[agent]:
        return 0
    if not len(world.base) or world.base[agent] == 0:
        return UNSEEN
    if limit >= ENDLESS:
        return 1
    luck = uniform(key, OWN)
    if luck > world.base[agent] * limit:
        return UNSEEN
    time = max(np.ceil(-math.log1p(-luck) / world.base[agent]), 1.0)
    return int(time) if time <= limit else UNSEEN


@subroutine
def takes(contacts: Contacts, number: int, key: np.uint64) -> bool:
    own = mixed(key, contacts.agent[number])
    return uniform(mixed(own, _CONTACT), number) < contacts.chance[number]


@subroutine
def _arrive(
    graph: Graph,
    space: Space,
    agent: int,
    now: int,
    delay: float,
    limit: int,
    count: int,
    size: int,
) -> tuple[int, int]:
    if space.when[agent] == UNSEEN and delay < math.inf:
        if delay == 1 or limit == ENDLESS:  # Nothing can arrive sooner.
            space.when[agent], space.order[count] = now + 1, agent
            count += 1
            prefetch(graph.starts, agent)
            prefetch(graph.top, agent)
        elif now + delay <= limit and size < len(space.heap):
            size = push(space.heap, size, (now + int(delay)) << 32 | agent)
    return count, size


@subroutine
def _walk(
    graph: Graph, world: World, key: np.uint64, limit: int, reverse: bool, space: Space, size: int
) -> tuple[int, bool]:
    """Walk from the arrivals in the heap, and return how many agents were reached.

    In reverse, stop at anyone who would set the cascade off in time by themselves, and say so.
    """
    when, order, struck, heap = space
    window = float(limit) if limit < ENDLESS else math.inf
    # Forward, the luck of a tie must not depend on the limit.
    total = world.speed * passing(world.contagious, world.fading, window if reverse else math.inf)
    most = world.speed * passing(world.contagious, world.fading, window)
    aged, head, count, now = len(world.age) > 0, 0, 0, 0
    while head < count or size:
        now = now if head < count else heap[0] >> 32
        while size and heap[0] >> 32 <= now:
            agent = heap[0] & 0xFFFFFFFF
            size = pop(heap, size)
            if when[agent] == UNSEEN:
                when[agent], order[count] = now, agent
                count += 1
        level, head = head, count
        for place in range(level, head):
            agent = order[place]
            if place + _AHEAD < count:
                soon = graph.starts[order[place + _AHEAD]]
                prefetch(graph.other, soon)
                prefetch(graph.rate, soon)
            own = mixed(key, agent)
            if reverse and _alone(world, own, agent, limit - now * (limit < ENDLESS)) != UNSEEN:
                return count, True
            first, ties = graph.starts[agent], graph.starts[agent + 1] - graph.starts[agent]
            if now == limit or not ties:
                continue
            top, equal = abs(graph.top[agent]), graph.top[agent] < 0
            if ties > _MANY and top * total < _WEAK:
                strokes, draw, due = 0, 0, top * total * ties
                while due > 0:
                    part, luck = min(due, _CHUNK), uniform(own, draw)
                    term, found, draw, due = math.exp(-part), 0, draw + 1, due - part
                    while luck > term > 0:
                        luck, found = luck - term, found + 1
                        term *= part / found
                    strokes += found
                for hit in range(strokes):
                    spot = uniform(own, draw + 2 * hit) * ties
                    tie = first + int(spot)
                    if equal or (spot - int(spot)) * top <= graph.rate[tie]:
                        other = graph.other[tie]
                        age = world.age[other if reverse else agent] if aged else 0.0
                        needed = uniform(own, draw + 2 * hit + 1) * total / world.speed
                        delay = _delay(world, needed, age)
                        count, size = _arrive(graph, space, other, now, delay, limit, count, size)
                continue
            # A chance is below its rate, which rules most ties out with no logarithm and no branch.
            rates, bar, hits = graph.rate[first : first + ties], most * 2.0**32, _U(0)
            if equal:
                for k in range(ties):
                    struck[hits] = k
                    hits += _U(np.int64(mixed(own, k) >> _U(32)) < top * bar)
            else:
                for k in range(ties):
                    struck[hits] = k
                    hits += _U(np.int64(mixed(own, k) >> _U(32)) < rates[_U(k)] * bar)
            for hit in range(np.int64(hits)):
                k = struck[hit]
                luck, other = uniform(own, k), graph.other[first + k]
                rate = (top if equal else rates[k]) * world.speed
                age = world.age[other if reverse else agent] if aged else 0.0
                at_once = age == world.latency and luck < rate - rate * rate / 2
                delay = 1.0 if at_once else _delay(world, -math.log1p(-luck) / rate, age)
                count, size = _arrive(graph, space, other, now, delay, limit, count, size)
        now += 1
    return count, False


@kernel
def largest_rates(starts: Array, rate: Array) -> Array:
    """Return a graph's `top`."""
    top = np.zeros(len(starts) - 1, np.float32)
    for agent in range(len(top)):
        low, high = np.float32(np.inf), np.float32(0)
        for tie in range(starts[agent], starts[agent + 1]):
            low, high = min(low, rate[tie]), max(high, rate[tie])
        top[agent] = -high if low == high else high
    return top


@kernel
def _space(graph: Graph, arrivals: int) -> Space:
    agents = len(graph.top)
    room = len(graph.other) + agents + arrivals + 1024  # Only the part in use is ever touched.
    order, hits = np.empty(agents, np.int32), np.empty(len(graph.other) + 1, np.int32)
    return Space(np.full(agents, UNSEEN, np.int32), order, hits, np.empty(room, np.int64))


@kernel
def grown(values: Array, needed: int) -> Array:
    larger = np.empty(2 * needed, values.dtype)
    for place in range(len(values)):
        larger[place] = values[place]
    return larger


@kernel
def cascades(
    graph: Graph, world: World, alone: Indices, contacts: Contacts, limit: int, keys: Array
) -> tuple[Indices, Array, Array]:
    """Run a cascade for each key. Return where each one's events start, their agents and times.

    `alone` lists all who have adopted, or may do so by themselves.
    """
    space, starts = _space(graph, len(contacts.agent)), np.zeros(len(keys) + 1, np.int64)
    agents, times = np.empty(1024, np.int32), np.empty(1024, np.int32)
    for run in range(len(keys)):
        size = 0
        for k in range(len(alone)):
            agent = alone[k]
            time = _alone(world, mixed(keys[run], agent), agent, limit)
            if time != UNSEEN:
                size = push(space.heap, size, time << 32 | agent)
        for k in range(len(contacts.agent)):
            agent, time = contacts.agent[k], contacts.time[k]
            if time <= limit and takes(contacts, k, keys[run]):
                size = push(space.heap, size, time << 32 | agent)
        count = _walk(graph, world, keys[run], limit, False, space, size)[0]
        first = starts[run]
        starts[run + 1] = first + count
        if first + count > len(agents):
            agents, times = grown(agents, first + count), grown(times, first + count)
        for place in range(count):
            agent = space.order[place]
            agents[first + place], times[first + place] = agent, space.when[agent]
            space.when[agent] = UNSEEN
    return starts, agents[: starts[-1]], times[: starts[-1]]


@kernel
def reverse_sets(
    graph: Graph, world: World, roots: Indices, limits: Indices, moments: Indices, key: int
) -> tuple[Indices, Array]:
    """Return, for each root, the contacts that would make it adopt within its limit.

    These are the reverse-reachable sets of Borgs and others (2014). A member is campaign * agents
    + agent, with the campaigns at these `moments`. A root who adopts anyway has none.
    """
    space, starts = _space(graph, 1), np.zeros(len(roots) + 1, np.int64)
    members, filled, agents = np.empty(1024 + 8 * len(roots), np.int32), 0, len(graph.top)
    for number in range(len(roots)):
        space.heap[0], limit = roots[number], limits[number]
        count, anyway = _walk(graph, world, mixed(_U(key), number), limit, True, space, np.int64(1))
        if filled + count * len(moments) > len(members):
            members = grown(members, filled + count * len(moments))
        for campaign in range(0 if anyway else len(moments)):
            for place in range(count):
                agent = space.order[place]
                if limit == ENDLESS or moments[campaign] + space.when[agent] <= limit:
                    members[filled] = campaign * agents + agent
                    filled += 1
        for place in range(count):
            space.when[space.order[place]] = UNSEEN
        starts[number + 1] = filled
    return starts, members[:filled]
