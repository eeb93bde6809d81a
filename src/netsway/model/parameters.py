"""Everything besides the ties that moves opinions, and how opinions show in answers."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.arrays import Array, Matrix, Vector
from netsway.data.names import printable
from netsway.errors import NetswayError
from netsway.model.rise import Rise
from netsway.model.vocabulary import Vocabulary

TERMS = ("anchor", "view", "openness", "loudness", "field", "inertia", "base")
VECTORS = (*TERMS, "noise", "sizes", "shock_persistence")
_LONGEST_LATENCY = 10_000  # Periods. No course is followed for longer.
_SLOWEST = 0.2  # A straight line through the speeds of runs would otherwise fall below 0.
_SIGNED = ("view", "field", "inertia")


@dataclass(frozen=True, eq=False)
class News:
    """Series z ← persistence z + N(0, 1), pushing agent i by `loadings[:, i] @ z` a period."""

    loadings: Matrix
    persistence: Vector

    def checked(self, agents: pd.Index) -> "News":
        persistence = np.atleast_1d(np.asarray(self.persistence, float))
        if persistence.ndim > 1 or not (np.abs(persistence) < 1).all():
            raise NetswayError(
                "News must fade. Give each series a persistence above -1 and below 1."
            )
        return News(_by_series(self.loadings, len(persistence), agents, "loadings"), persistence)


@dataclass(frozen=True, eq=False)
class Answers:
    """An answer is the opinion plus normal `noise`, rounded to the nearest of `levels`, if any.

    For yes or no, `noise` is the chance that the answer is the opposite of the vote. Of
    numbers, the share `careless` is given at random instead, which `given` leaves out.
    """

    noise: Vector
    levels: Vector | None = None
    careless: float = 0.0

    def checked(self, agents: pd.Index) -> "Answers":
        levels = None if self.levels is None else np.unique(np.asarray(self.levels, float))
        if levels is not None and (len(levels) < 2 or not np.isfinite(levels).all()):
            raise NetswayError("levels are the answers on offer. Give two or more finite numbers.")
        if not 0 <= self.careless < 1:
            raise NetswayError(f"careless is {self.careless}. Give a share from 0 to below 1.")
        return Answers(per_agent(self.noise, agents, "answer_noise"), levels, float(self.careless))

    @property
    def exact(self) -> bool:
        return not (self.noise.any() or self.careless) and self.levels is None

    def given(
        self, opinions: Matrix, binary: bool, rng: np.random.Generator, error: float = 0.0
    ) -> Matrix:
        """Draw the answers to these opinions. `error` is more noise of the same kind."""
        if binary:  # Two flips undo each other.
            flipped = rng.random(opinions.shape) < self.noise + error - 2 * self.noise * error
            return np.abs(opinions - flipped)
        return self.rounded(
            opinions + np.hypot(self.noise, error) * rng.standard_normal(opinions.shape)
        )

    def rounded(self, values: Matrix) -> Matrix:
        """Return the nearest level to each value."""
        if self.levels is None:
            return values
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values)]


@dataclass(frozen=True, eq=False)
class Drivers:
    """Recorded series, which move agent i by `effects[:, i] @ (values - centre)` in a step.

    `low` and `high` span 90% of each effect. Forecasts hold the drivers at `centre`.
    """

    names: tuple[str, ...]
    effects: Matrix
    centre: Vector
    low: Matrix | None = None
    high: Matrix | None = None

    def checked(self, agents: pd.Index) -> "Drivers":
        count = len(self.names)
        effects, low, high = (
            _by_series(self.effects if part is None else part, count, agents, "drivers' effects")
            for part in (self.effects, self.low, self.high)
        )
        centre = np.full(count, self.centre, float)
        return Drivers(tuple(self.names), effects, centre, low, high)


@dataclass(frozen=True, eq=False)
class Contagion:
    """An adopter passes it on for `contagious` periods, each `fading` times as strongly as before.

    That begins after a `latency`, in periods, during which they pass nothing on.
    Whole runs are faster or slower by a factor with the mean 1 and the deviation `variation`.
    An adopter whose date is not given is taken to have been one for `usual_age` periods. A run's
    speed rises by `momentum` times the share of adopters beyond `usual_share`. Where speed also
    drifts within a run, with the deviation `drift`, its present value is judged from the steps so
    far, each of which counts `recall` times as much as the next.
    """

    contagious: float = math.inf
    fading: float = 1.0
    variation: float = 0.0
    usual_age: float = 0.0
    momentum: float = 0.0
    usual_share: float = 0.0
    drift: float = 0.0
    recall: float = 1.0
    latency: float = 0.0

    def checked(self) -> "Contagion":
        try:
            periods, fading, *rest, latency = map(float, vars(self).values())
        except (TypeError, ValueError):
            raise NetswayError(
                "contagious, fading and latency are single numbers. Give one each."
            ) from None
        if not (0 <= latency <= _LONGEST_LATENCY and latency.is_integer()):
            raise NetswayError(
                f"latency is {latency:g}. Give a whole number of periods, from 0 to "
                f"{_LONGEST_LATENCY:,}."
            )
        if not (periods >= 1 and (periods == math.inf or periods.is_integer())):
            raise NetswayError(
                f"contagious is {periods:g}. Give a whole number of periods, 1 or more, or leave "
                "it out for an adopter who passes it on for ever."
            )
        if not (0 < fading <= 1 and 0 < rest[-1] <= 1 and min(rest) >= 0 and sum(rest) < math.inf):
            raise NetswayError(
                "Give recall and fading above 0 and at most 1, and finite terms of 0 or more."
            )
        return Contagion(*map(float, vars(self).values()))

    @property
    def ends(self) -> bool:
        """Whether an adopter may never pass it on along a tie."""
        return self.contagious < math.inf or self.fading < 1

    def speed(self, share: Array) -> Array:
        """Return the expected speed of a run in which this share has adopted."""
        return np.maximum(1 + self.momentum * (share - self.usual_share), _SLOWEST)

    def strength(self, age: Vector) -> Vector:
        """Return the factor on an adopter's rates, so many periods after their first."""
        active = age - self.latency
        return self.fading ** np.maximum(active, 0) * ((active >= 0) & (active < self.contagious))

    def passed(self, periods: Vector) -> Vector:
        """Return the sum of `strength` over an adopter's first `periods`."""
        periods = np.clip(periods - self.latency, 0, self.contagious)
        return periods if self.fading == 1 else (1 - self.fading**periods) / (1 - self.fading)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Parameters:
    """The terms of the dynamics, by agent. A negative tie mirrors its source in `middle`.

    `topic_views` [topics, agents] replaces the dynamics' `topic_term` on each topic.
    """

    anchor: Vector
    view: Vector
    openness: Vector
    loudness: Vector
    field: Vector
    inertia: Vector
    base: Vector
    noise: Vector
    sizes: Vector
    shock_persistence: Vector  # Each agent's shocks are AR(1), with `noise` as their new part.
    middle: float = 0.0
    news: News | None = None
    answers: Answers | None = None
    drivers: Drivers | None = None
    vocabulary: Vocabulary | None = None
    contagion: Contagion | None = None
    rise: Rise | None = None
    topics: pd.Index | None = None
    topic_views: Matrix | None = None

    def checked(self, agents: pd.Index) -> "Parameters":
        """Return these with one valid number per agent in every term."""
        if not np.isfinite(self.middle):
            raise NetswayError(f"middle is {self.middle}. Give the middle of the scale.")
        views = self.topic_views
        if views is not None:
            count = 0 if self.topics is None else len(self.topics)
            views = _by_series(views, count, agents, "topic_views")
        return replace(
            self,
            middle=float(self.middle),
            news=self.news and self.news.checked(agents),
            answers=self.answers and self.answers.checked(agents),
            drivers=self.drivers and self.drivers.checked(agents),
            vocabulary=self.vocabulary and self.vocabulary.checked(agents),
            contagion=self.contagion and self.contagion.checked(),
            rise=self.rise and self.rise.checked(),
            topic_views=views,
            **{name: per_agent(getattr(self, name), agents, name) for name in VECTORS},
        )


_0 = np.zeros(())  # `checked` repeats it for each agent.
NO_PARAMETERS = Parameters(
    anchor=_0,
    view=_0,
    openness=_0,
    loudness=_0,
    field=_0,
    inertia=_0,
    base=_0,
    noise=_0,
    sizes=np.ones(()),
    shock_persistence=_0,
)


def per_agent(value: ArrayLike | None, agents: pd.Index, name: str) -> Vector:
    """Return a term with one number per agent, each within the range that the term allows."""
    values = np.asarray(float(name == "sizes") if value is None else value, dtype=np.float64)
    if values.ndim == 0:
        values = np.full(len(agents), values)
    if values.shape != (len(agents),):
        raise NetswayError(
            f"{name} has shape {values.shape}. Give one number, or one for each of the "
            f"{len(agents)} agents."
        )
    valid, rule = np.isfinite(values), ""
    if name == "sizes":
        valid, rule = valid & (values > 0), " above 0"
    elif name == "shock_persistence":
        valid, rule = np.abs(values) < 1, " above -1 and below 1"
    elif name not in _SIGNED:
        valid, rule = valid & (values >= 0), ", 0 or more"
    if not valid.all():
        raise NetswayError(
            "{term} is {value:g} for {who}. Give a finite number{rule}.",
            kind="bad-term",
            term=name,
            value=values[valid.argmin()],
            who=printable(agents[valid.argmin()]),
            rule=rule,
            agents=agents[~valid].tolist(),
        )
    return values


def _by_series(value: ArrayLike, count: int, agents: pd.Index, name: str) -> Matrix:
    values = np.atleast_2d(np.asarray(value, float))
    if values.shape != (count, len(agents)) or not np.isfinite(values).all():
        raise NetswayError(
            f"{name} have shape {values.shape}. Give finite numbers in {count} rows, "
            f"with a column for each of the {len(agents)} agents."
        )
    return values
