"""Worlds in which nobody listens to anybody, and towns in which people do."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

import netsway as ns
from benchmarks.trust_cases import NULLS, fading, strangers
from netsway.analysis.validation import Validation, judge
from netsway.arrays import Array, Matrix
from netsway.data.steps import Steps
from netsway.inference.options import FitOptions

Random = np.random.Generator


def _news(rng: Random, steps: int, memory: float = 0.9, series: int = 1) -> Matrix:
    return fading(rng.normal(size=(steps, series)), memory)


def _own(rng: Random, agents: int, steps: int, memory: float = 0.6) -> Matrix:
    return fading(rng.normal(size=(steps, agents)), memory)


def _paced(shocks: Matrix, memory: Array) -> Matrix:
    return np.transpose([fading(*pair) for pair in zip(shocks.T, memory, strict=True)])


def common_trend(rng: Random, agents: int, steps: int) -> Matrix:
    return _own(rng, agents, steps) + np.linspace(0, 12, steps)[:, None]


def common_news(rng: Random, agents: int, steps: int) -> Matrix:
    return _own(rng, agents, steps, 0.3) + _news(rng, steps, 0.95)


def wandering_news(rng: Random, agents: int, steps: int) -> Matrix:
    """Some people read it far more precisely than others."""
    noise = rng.normal(size=(steps, agents)) * rng.lognormal(0, 0.7, agents)
    return noise + _news(rng, steps, 1.0)


def unequal_news(rng: Random, agents: int, steps: int, series: int = 1) -> Matrix:
    """Everybody has a pace of their own, and loadings that may be negative."""
    news = _news(rng, steps, 0.8, series) @ rng.uniform(-0.2, 0.8, (series, agents))
    return _paced(rng.normal(size=(steps, agents)) + news, rng.uniform(0.2, 0.95, agents))


def faint_news(rng: Random, agents: int, steps: int) -> Matrix:
    news = _news(rng, steps, 0.9, 2) @ rng.normal(0, 0.08, (2, agents))
    return fading(rng.normal(size=(steps, agents)) + news, 0.7)


def news_by_group(rng: Random, agents: int, steps: int) -> Matrix:
    news = _news(rng, steps, 0.8, 4)[:, np.arange(agents) % 4]
    return fading(rng.normal(size=(steps, agents)) + 0.3 * news, 0.7)


def noisy_answers(rng: Random, agents: int, steps: int) -> Matrix:
    noise = rng.normal(size=(steps, agents)) * rng.uniform(0.3, 2.5, agents)
    return unequal_news(rng, agents, steps) + noise


def likert_answers(rng: Random, agents: int, steps: int) -> Matrix:
    opinions = unequal_news(rng, agents, steps) / 2 + rng.normal(0, 1, agents)
    return np.clip(np.round(opinions + rng.normal(0, 0.25, opinions.shape)), -2, 2)


def sporadic_answers(rng: Random, agents: int, steps: int) -> Matrix:
    seen = rng.random((steps, agents)) < rng.uniform(0.15, 0.6, agents)
    return np.where(seen, unequal_news(rng, agents, steps), np.nan)


def coming_and_going(rng: Random, agents: int, steps: int) -> Matrix:
    away = np.abs(np.linspace(0, 1, steps)[:, None] - rng.random(agents)) > 0.35
    return np.where(away, np.nan, unequal_news(rng, agents, steps))


def smooth_series(rng: Random, agents: int, steps: int) -> Matrix:
    return fading(fading(_own(rng, agents, steps, 0.9), 0.9), 0.8)


def moving_averages(rng: Random, agents: int, steps: int) -> Matrix:
    totals = common_news(rng, agents, steps + 7).cumsum(axis=0)
    return totals[7:] - totals[:-7]


def growth_curves(rng: Random, agents: int, steps: int, noise: float = 0.01) -> Matrix:
    time = np.linspace(0, 1, steps)[:, None] - rng.uniform(0.2, 0.8, agents)
    curves = 1 / (1 + np.exp(-time * rng.uniform(6, 20, agents)))
    return curves + noise * rng.normal(size=curves.shape)


def settling(rng: Random, agents: int, steps: int) -> Matrix:
    """Without noise, everybody closes in on a view of their own."""
    left = rng.uniform(0.01, 0.3, agents) ** np.linspace(0, 1, steps)[:, None]
    return rng.normal(size=agents) + rng.normal(size=agents) * left


def own_cycles(rng: Random, agents: int, steps: int) -> Matrix:
    turns = np.arange(steps)[:, None] / rng.uniform(10, 60, agents) + rng.random(agents)
    return 2 * np.sin(2 * np.pi * turns) + rng.normal(size=(steps, agents))


def shared_unrest(rng: Random, agents: int, steps: int) -> Matrix:
    return fading(rng.normal(size=(steps, agents)) * np.exp(_news(rng, steps) / 3), 0.7)


def switch_once(rng: Random, agents: int, steps: int) -> Array:
    return np.arange(steps)[:, None] >= rng.integers(1, steps, agents)


def _carried(opinions: Array, polled: Array) -> Matrix:
    latest = np.maximum.accumulate(np.where(polled, np.arange(len(polled))[:, None], -1))
    return np.where(latest < 0, np.nan, np.take_along_axis(opinions, latest, axis=0))


def rotation(rng: Random, agents: int, steps: int, votes: bool = True, fill: bool = True) -> Matrix:
    """People share the news, and are polled in turn."""
    polled = (np.arange(steps)[:, None] + np.arange(agents)) % rng.choice([2, 3, 4, 7]) == 0
    opinions = _news(rng, steps, 0.95) + rng.normal(size=(steps, agents))
    opinions = opinions > 0 if votes else opinions
    return _carried(opinions, polled) if fill else np.where(polled, opinions, np.nan)


def polled_at_random(rng: Random, agents: int, steps: int) -> Matrix:
    polled = rng.random((steps, agents)) < rng.uniform(0.1, 0.7, agents)
    return _carried(common_news(rng, agents, steps) > 0, polled)


def one_post(rng: Random, agents: int, steps: int) -> Array:
    activity = rng.pareto(1.5, agents) + 0.1
    return rng.choice(agents, steps, p=activity / activity.sum())[:, None] == np.arange(agents)


def questions(rng: Random, agents: int, steps: int, rounds: int = 3) -> Array:
    """Runs of a few rounds, each with views and news of its own."""
    runs = max(steps // rounds, 4)
    views = rng.normal(size=(runs, 1, agents)) + rng.normal(size=(runs, 1, 1))
    news = rng.normal(size=(runs, rounds, 1)).cumsum(axis=1) * rng.uniform(0.2, 0.8, agents)
    return views + news + rng.normal(0, 0.5, (runs, rounds, agents))


def learning(rng: Random, agents: int, steps: int) -> Array:
    """Over four rounds of each question, all come nearer its answer at a pace of their own."""
    runs, pace = max(steps // 4, 4), rng.uniform(0.5, 0.95, agents)
    errors = rng.normal(size=(runs, 1, agents)) + rng.normal(size=(runs, 1, 1))
    answers = rng.normal(size=(runs, 1, 1)) + errors * pace ** np.arange(4)[:, None]
    return answers + rng.normal(0, 0.3, answers.shape)


def _plain(kind: str, rng: Random, agents: int, steps: int) -> Array:
    return strangers(kind, rng, agents, steps)


WORLDS: dict[str, Callable[[Random, int, int], Array]] = {
    **{kind: partial(_plain, kind) for kind in NULLS},
    "a common trend": common_trend,
    "common news": common_news,
    "wandering news": wandering_news,
    "news at each one's own pace": unequal_news,
    "two news series": partial(unequal_news, series=2),
    "faint news": faint_news,
    "news by group": news_by_group,
    "news, noisy answers": noisy_answers,
    "news, Likert answers": likert_answers,
    "news, sporadic answers": sporadic_answers,
    "news, coming and going": coming_and_going,
    "smooth series": smooth_series,
    "moving averages of news": moving_averages,
    "growth curves": growth_curves,
    "growth curves, no noise": partial(growth_curves, noise=0),
    "settling, no noise": settling,
    "cycles of one's own": own_cycles,
    "shared unrest": shared_unrest,
    "each switches once": switch_once,
    "votes in rotation, filled forward": rotation,
    "numbers in rotation, filled forward": partial(rotation, votes=False),
    "numbers in rotation": partial(rotation, votes=False, fill=False),
    "votes at random times, filled forward": polled_at_random,
    "one post a step": one_post,
    "questions of three rounds": questions,
    "questions whose answers are learnt": learning,
}


def null_world(kind: str, seed: int, agents: int, steps: int) -> Array:
    return WORLDS[kind](np.random.default_rng(seed), agents, steps).astype(float)


def overfitted(data: ns.Observations) -> ns.Network:
    """Return the boldest of fits: each listener gets the source who seems to lead them most."""
    steps, size = Steps.of(data), len(data.agents)
    moved, before = (
        np.nan_to_num(part - np.nanmean(part))
        for part in (steps.after() - steps.last_known(), steps.last_known())
    )
    before -= before.mean(axis=0)
    match = moved.T @ before / (np.outer(moved.std(axis=0), before.std(axis=0)) * len(steps) + 1e-9)
    np.fill_diagonal(match, 0)
    source = np.abs(match).argmax(axis=1)
    weight = np.clip(match[np.arange(size), source], -0.9, 0.9) + 1e-3
    ties = csr_array((weight, (np.arange(size), source)), (size, size))
    return ns.Network(agents=data.agents, ties=ties, dynamics="degroot")


def bold_verdict(answers: Array, **options: object) -> Validation:
    """Return the verdict on a fit that claims ties whatever the data."""
    data = ns.Observations(answers)
    return judge(data, overfitted(data), FitOptions.of(**options))
