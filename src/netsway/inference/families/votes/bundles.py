"""What the filter of votes takes and gives."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector


class Ballots(NamedTuple):
    """The answers as [step, agent]: 1, 0, or -1 where there is none."""

    before: Array
    after: Array
    counted: Array
    age: Indices  # At 0, nothing earlier is known.
    usual: Vector  # Each agent's chance of a yes before they first answer.
    contact_step: Indices  # In rising order.
    spend: Matrix
    goal: float


class Transition(NamedTuple):
    """The sum that gives a vote's next chance: as it is, or as log-odds if `logistic`."""

    starts: Indices
    source: Indices
    lag: Indices
    slope: Vector  # On each source's vote.
    own: Vector
    openness: Vector
    constant: Vector
    effect: Matrix  # [agent, series]
    outside: Array  # [series, step]
    memory: Matrix  # [agent, running mean]
    loading: Matrix  # [agent, series of news]
    persistence: Vector
    flip: Vector  # The chance that an answer is the opposite of the vote.
    logistic: bool
    floor: float  # The least chance of either answer.
    least_variance: float = 0.0
    pace: Vector = np.empty(0)  # A factor on each step's chances of a change, or none.


class FilteredVotes(NamedTuple):
    """All that a Gauss-Newton step needs, as float32 [agent, step]."""

    path: Array  # The chance of a yes at the start of the step.
    gain: Array  # The slope of the next chance in the sum,
    own_gain: Array  # and the part of that slope that a present yes gives.
    carry: Array  # The share of the last step's error that no answer has corrected.
    weight: Array  # The root of an answer's information about the chance; 0 if it does not count.
    residual: Array
    features: Array  # The chance's slopes in the flip, each loading and each memory: [term, ...].
    voice: Vector  # The mean of `path`.
    news: Array  # [mean or variance, series, step]
    log_likelihood: Vector  # Of each agent's answers.
    by_pace: Matrix  # [score or information, step], in the log of a pace that is given.
