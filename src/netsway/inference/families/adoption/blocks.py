"""A sweep in blocks of listeners. Given the baselines, listeners are independent."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Indices, Matrix, Vector
from netsway.inference.families.adoption.record import Record
from netsway.inference.families.adoption.ties import SUMS, CandidateTies, TieWeighing, sweep
from netsway.runtime.pool import Pool

_WORK, _MOST = 200_000, 64  # Ties and entries in a block, which take some milliseconds; blocks.


class Block(NamedTuple):
    """Some listeners' ties, numbered from 0, and where they and the adoptions lie in the whole."""

    own: CandidateTies
    ties: slice
    events: slice


def blocks_of(record: Record, ties: CandidateTies) -> list[Block]:
    work = ties.by_listener + ties.starts[ties.by_listener]
    marks = np.linspace(0, work[-1], min(work[-1] // _WORK + 1, _MOST) + 1)[1:-1]
    blocks = []
    for first, end in pairwise(np.unique([0, *work.searchsorted(marks), len(work) - 1])):
        low, high = ties.by_listener[[first, end]]
        events = record.adopter.searchsorted([first, end])
        entries = slice(ties.starts[low], ties.starts[high])
        own = CandidateTies(
            ties.source[low:high],
            ties.by_listener[first : end + 1] - low,
            ties.starts[low : high + 1] - entries.start,
            ties.event[entries] - np.int32(events[0]),
            ties.age[entries],
        )
        blocks.append(Block(own, slice(low, high), slice(*events)))
    return blocks


def sweep_blocks(
    pool: Pool,
    prior: TieWeighing,
    visited: Indices,
    luck: Vector,
    hits: Indices,
    alone: Vector,
    rate: Vector,
    sums: Matrix,
) -> None:
    """Do `sweep` on the blocks that the pool holds. Here `sums` has a row for every tie."""
    jobs, places = [], []
    for number, (_, ties, events) in enumerate(pool.shared):
        turns = slice(*visited.searchsorted([ties.start, ties.stop]))
        own = prior._replace(odds=prior.odds[ties], exposure=prior.exposure[ties])
        places.append(visited[turns])
        chosen = visited[turns] - ties.start
        jobs.append((number, own, chosen, luck[turns], hits[events], alone[events], rate[ties]))
    for place, (drawn, added) in zip(places, pool.map(_sweep_block, jobs), strict=True):
        rate[place] = drawn
        sums[place] += added


def _sweep_block(blocks: list[Block], job: tuple[Any, ...]) -> tuple[Vector, Matrix]:
    number, prior, visited, luck, hits, alone, rate = job
    rate, sums = rate.copy(), np.zeros((len(visited), len(SUMS)))
    sweep(blocks[number].own, prior, visited, luck, hits, alone, rate, sums)
    return rate[visited], sums
