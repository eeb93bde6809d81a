"""Regressors that every listener has, beside their ties: the anchor, the crowd, news, drivers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.runtime.jit import kernel


class Term(NamedTuple):
    """The regressor shared(t) + now·x(t) + later·x(t+1), in a listener's own opinion x.

    Each factor is one number, or one for each listener. The coefficient starts from a normal prior
    with this `mean` and `spread`, which is then learnt unless it is `fixed`. A term that
    `remembers` is x(t) less its own running mean, and `shared` says how fast that mean forgets.
    """

    name: str
    shared: Array | float = 0.0
    now: Vector | float = 0.0
    later: Vector | float = 0.0
    remembers: bool = False
    mean: float = 0.0
    spread: float = 0.5
    fixed: bool = False
    loudness: Any = None  # For the crowd: each speaker's share of `shared`.


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms as the arrays that the kernels take."""

    parts: tuple[Term, ...]
    shared: Array  # [term, step]
    own: Matrix  # [listener, term, now or later or remembers]

    @classmethod
    def of(cls, parts: tuple[Term, ...], agents: int, steps: int) -> "Terms":
        shared, own = np.empty((len(parts), steps), np.float32), np.empty((agents, len(parts), 3))
        for k, term in enumerate(parts):
            shared[k] = term.shared
            own[:, k, 0], own[:, k, 1], own[:, k, 2] = term.now, term.later, term.remembers
        return cls(parts, shared, own)

    @cached_property
    def fixed(self) -> Array:
        return np.array([term.fixed for term in self.parts], bool)

    def named(self, name: str) -> list[int]:
        return [k for k, term in enumerate(self.parts) if term.name == name]


def outside_terms(topic: Array, drivers: Matrix, level: float, spread: float) -> list[Term]:
    """Return a level for each topic, and the standardised drivers. Both have a row per step."""
    terms = [Term("level", level * (topic == k), spread=spread) for k in range(topic.max() + 1)]
    for driver in drivers.T:
        known = driver[np.isfinite(driver)]
        if len(known) and known.std() > 0:
            terms.append(Term("driver", np.nan_to_num((driver - known.mean()) / known.std())))
    return terms


def memory_terms(age: Indices) -> list[Term]:
    """Return a person's own past at three time scales. `age` counts the steps since a run began."""
    longest = 1 - 1 / np.maximum(age, 1)
    return [
        Term("memory", np.where(age > 0, np.minimum(decay, longest), -1), remembers=True)
        for decay in (0.0, 0.7, 0.95)
    ]


@kernel
def remember(opinions: Array, decay: Array, state: Vector, count: int, out: Array) -> None:
    """Write each opinion less the running mean before it. `state` carries on from the last call."""
    last, gap = state[0], state[1]
    for t in range(count):
        gap = opinions[t] - last + decay[t] * gap if decay[t] >= 0 else 0.0
        out[t], last = gap, opinions[t]
    state[0], state[1] = last, gap
