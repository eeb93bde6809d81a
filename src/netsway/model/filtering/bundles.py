"""What the filter takes, holds and returns."""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.model.filtering.news import NewsState


class Readings(NamedTuple):
    """Answers, scaled so that their spread is about 1. Step t leads from sample t to t + 1."""

    values: Array  # float32 [agent, sample], with NaN where there is none.
    durations: Vector  # In periods; 0 where one run ends and the next begins.
    levels: Vector  # The possible answers in order, or none if any number can be given.
    pace: Vector = np.empty(0)  # A factor on each step's expected change, or none.
    volatility: Vector = np.empty(0)  # A factor on the variance of each step's shocks, or none.
    place: Indices = np.empty(0, np.int64)  # Steps since a run began, through pauses. For `drift`.


class Noise(NamedTuple):
    """Variances by agent, and the causes that are not recorded."""

    shock: Vector  # Over one period.
    answer: Vector
    start: Matrix  # Rows: the mean and the variance of an opinion when a run begins.
    loading: Matrix  # [agent, series of news]
    persistence: Vector
    memory: Matrix  # [agent, MEMORIES or none]: the push of an opinion less its running means.
    # [agent, any]: the series whose pushes on the agent are recorded. -1 records 0.
    recorded: Indices
    drift: Vector = np.empty(0)  # The share of a surprise that moves a person's view, or none.
    fades: bool = False  # Whether that move fades by the same share, as an AR(1) shock does.
    careless: float = 0.0  # The chance that an answer is given at random.
    jumps: float = 0.0  # The share of such an answer's squared surprise that stays in doubt.


class Smoothness(NamedTuple):
    """For opinions that move with no shocks. Paths are moved to meet the next answer, and the
    residual is what that path leaves of the change: an equation error, of variance `Noise.shock`.
    """

    smooth: bool = False
    noisy: bool = False  # That error comes from the answers, so successive ones are correlated.


class Filtered(NamedTuple):
    """Arrays are float32 [agent, step], with one spare step for the last sample.

    A push p(t) moves the standardised forecast of the next answer by weight(t) a(t), where
    a(t) = p(t) + carry(t) a(t - 1).
    """

    path: Array  # The mean opinion during the step; in the last place, the present opinion.
    earlier: Array  # [delay - 1, agent, step]: the path so many periods before, if it is asked for.
    surprise: Array  # The next answer less its forecast, or 0 where it does not count.
    residual: Array  # The same, given the others' answers too, over its standard deviation.
    weight: Array
    carry: Array
    features: Array  # [noise in answers, recorded news, memories, drift; agent; step]: pushes.
    voice: Vector  # The crowd's opinion during each step.
    news: Array  # [mean or variance, series, step], given the answers at the step's end.
    totals: Matrix  # Rows by agent: OFFSET, INFORMATION, INFORMED_SQUARES, CARELESS.
    joint: Vector  # By step: the joint log likelihood, less the sum of the conditional ones.
    variance: Vector  # Of each present opinion.
    recent: Matrix  # [delay - 1, agent]: the opinions before the present ones.
    pushed: Vector  # The push that `Noise.drift` gives each agent in the coming step, or none.
    uptake: Array  # The share of a(t) by which `Noise.drift` then pushes less, or no rows.


# The log likelihood is OFFSET - Σ residual² / 2. An ordered answer has less INFORMATION than 1,
# and so has one that may be among the CARELESS.
OFFSET, INFORMATION, INFORMED_SQUARES, CARELESS = range(4)


class Lasting(NamedTuple):
    """The errors of each person's lasting shock."""

    variance: Vector
    covariance: Vector  # With the opinion's error.
    added: Vector  # To the opinion's variance over the step, beyond what passing shocks would.
    unchecked: Vector  # The sum of a fading unit push over the periods since the last answer.


class FilterState(NamedTuple):
    work: Matrix  # See `cross_step`: the first row holds the opinions.
    variance: Vector
    seen: Array  # Whether the agent has answered in this run. A first answer does not count.
    kept: Vector  # The share of an opinion that outlasts this step...
    reach: Vector  # ...and how far a unit push moves it.
    left: Vector  # The effect of the last step's unit push, after its answer.
    correction: Vector  # The last surprise, over its variance.
    surprise: Vector
    precision: Vector  # Of the surprise, given the news; 0 where there is no answer.
    information: Vector
    gaps: Matrix  # [agent, memory]: the opinion less its running mean.
    surprised: Vector  # The sum of the run's surprises so far, as a push; or the lasting shock.
    lasting: Lasting
    news: NewsState
