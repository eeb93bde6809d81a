"""Follow hidden votes and hidden news through the answers, never looking ahead.

Each vote keeps one chance, as if votes were independent (Boyen and Koller 1998). The news is
normal, and takes in one answer at a time (assumed-density filtering; Minka 2001). So each answer
gets a true probability, whatever the approximations.
"""

import math

import numpy as np

from netsway.arrays import Matrix, Vector
from netsway.inference.families.votes.bundles import Ballots, FilteredVotes, Transition
from netsway.runtime.jit import kernel, subroutine
from netsway.runtime.memory import require_memory

# Running means of a person's own answers: over the last one, about three, and about twenty.
MEMORIES = (0.0, 0.7, 0.95)

_Triple = tuple[float, float, float]

# Rows of the state, with a column for each agent.
_NEXT, _SUM, _VARIANCE, _CHANCE, _OWN_SLOPE, _SCORE, _ODDS = range(7)
_KEPT, _BY_FLIP, _BY_PACE, _PRECISION, _SHIFT, _LAST, _GAPS = range(7, 14)


def run_filter(ballots: Ballots, rule: Transition) -> FilteredVotes:
    (steps, agents), series = ballots.after.shape, len(rule.persistence)
    shape = 6 + 1 + series + rule.memory.shape[1], agents, steps
    remedy = "Use fewer samples, or fit each group alone."
    require_memory(4 * math.prod(shape), "following these votes step by step", remedy)
    cells = np.zeros(shape, np.float32)
    path, gain, own_gain, carry, weight, residual = cells[:6]
    rest = np.zeros(steps), np.zeros((2, series, steps)), np.zeros(agents)
    by_pace = np.zeros((2, len(rule.pace)))
    out = FilteredVotes(path, gain, own_gain, carry, weight, residual, cells[6:], *rest, by_pace)
    _run(ballots, rule, out)
    return out


@kernel
def _run(ballots: Ballots, rule: Transition, out: FilteredVotes) -> None:
    (steps, agents), series, contact = ballots.after.shape, len(rule.persistence), 0
    state, heard = np.zeros((_GAPS + len(MEMORIES), agents)), np.empty(len(rule.source))
    news, covariance, column = np.zeros(series), np.zeros((series, series)), np.zeros(series)
    for t in range(steps):
        if not ballots.age[t]:
            state[:] = 0
            for i in range(agents):
                state[_NEXT, i] = _given(ballots.usual[i], ballots.before[t, i], rule.flip[i])
        while contact < len(ballots.contact_step) and ballots.contact_step[contact] == t:
            for i in range(agents):
                state[_NEXT, i] += ballots.spend[contact, i] * (ballots.goal - state[_NEXT, i])
            contact += 1
        if rule.memory.shape[1]:
            _remember(ballots, t, state)
        _sum_up(rule, t, ballots.age[t], state, out)
        if series:
            _pass_news(rule.persistence, ballots.age[t], news, covariance)
            _read_news(ballots, rule, t, state, news, covariance, column, out)
        _predict(ballots, rule, t, state, news, covariance, column, out)
        _update(ballots, rule, t, state, heard, out)


@subroutine
def _given(chance: float, answer: int, flip: float) -> float:
    """Return the chance of a yes after this answer, by Bayes' rule."""
    if answer < 0:
        return chance
    if_yes = 1 - flip if answer else flip
    return chance * if_yes / (chance * if_yes + (1 - chance) * (1 - if_yes))


@subroutine
def _link(logistic: bool, mean: float, variance: float) -> tuple[float, float, float]:
    """Return the chance of a yes when the sum is normal, and its two derivatives in the mean."""
    if logistic:  # MacKay 1992.
        scale = 1 / math.sqrt(1 + math.pi / 8 * variance)
        chance = 1 / (1 + math.exp(-scale * mean))
        slope = scale * chance * (1 - chance)
        return chance, slope, scale * slope * (1 - 2 * chance)
    if variance <= 0:
        return mean, 1.0, 0.0
    # A normal sum, clipped to the range of a chance, has nearly this mean: exactly, at 0 and at 1.
    blur = 2 / math.pi * variance + 1e-12
    low, high = math.sqrt(mean * mean + blur), math.sqrt((1 - mean) ** 2 + blur)
    slope = (mean / low + (1 - mean) / high) / 2
    return (1 + low - high) / 2, slope, blur / 2 * (1 / low**3 - 1 / high**3)


@subroutine
def _tempo(rule: Transition, t: int) -> tuple[float, float, float]:
    """Return a factor on this step's sums, and what is then added after a no and after a yes.

    The pace multiplies a voter's chance of a change, and a logistic listener's odds of one.
    """
    pace = rule.pace[t] if len(rule.pace) else 1.0
    return (1.0, math.log(pace), -math.log(pace)) if rule.logistic else (pace, 0.0, 1 - pace)


@subroutine
def _paced(
    logistic: bool, factor: float, added: float, mean: float, variance: float
) -> tuple[float, float, float]:
    """Return `_link` of the sum times `factor`, plus `added`."""
    chance, slope, curvature = _link(logistic, factor * mean + added, factor**2 * variance)
    return chance, factor * slope, factor**2 * curvature


@subroutine
def _after_either(
    logistic: bool, tempo: _Triple, yes: float, total: float, own: float, spread: float
) -> tuple[_Triple, _Triple]:
    """Return `_paced` after a no and after a yes, or zeros for a vote that has no chance."""
    factor, after_no, after_yes = tempo
    if_no = if_yes = (0.0, 0.0, 0.0)
    if yes < 1:
        if_no = _paced(logistic, factor, after_no, total, spread)
    if yes > 0:
        if_yes = _paced(logistic, factor, after_yes, total + own, spread)
    return if_no, if_yes


@subroutine
def _slowed(rule: Transition, t: int) -> float:
    """Return the factor on the least chances and variances, which fall with the pace."""
    return min(rule.pace[t], 1.0) if len(rule.pace) else 1.0


@subroutine
def _remember(ballots: Ballots, t: int, state: Matrix) -> None:
    """Write how far each last answer is from the running means of those before it."""
    for i in range(state.shape[1]):
        if ballots.before[t, i] >= 0:
            answer = 2.0 * ballots.before[t, i] - 1  # 0 stands for no answer yet.
            change, state[_LAST, i] = abs(state[_LAST, i]) * (answer - state[_LAST, i]) / 2, answer
            for k in range(len(MEMORIES)):
                state[_GAPS + k, i] = change + MEMORIES[k] * state[_GAPS + k, i]


@subroutine
def _sum_up(rule: Transition, t: int, age: int, state: Matrix, out: FilteredVotes) -> None:
    """Record the present chances, and write each listener's sum, given a no and without news."""
    agents, first, voice = len(rule.own), 1 + len(rule.persistence), 0.0
    for i in range(agents):
        out.path[i, t] = state[_NEXT, i]
        voice += state[_NEXT, i] / agents
    out.voice[t] = voice
    for i in range(agents):
        total, variance = rule.constant[i] + rule.openness[i] * voice, 0.0
        for e in range(np.uint64(rule.starts[i]), np.uint64(rule.starts[i + 1])):
            j, lag = np.uint64(rule.source[e]), rule.lag[e]
            chance = out.path[j, t - min(lag, age)] if lag else state[_NEXT, j]
            total += rule.slope[e] * chance
            variance += rule.slope[e] ** 2 * chance * (1 - chance)
        for k in range(len(rule.outside)):
            total += rule.effect[i, k] * rule.outside[k, t]
        for k in range(rule.memory.shape[1]):
            out.features[first + k, i, t] = state[_GAPS + k, i]
            total += rule.memory[i, k] * state[_GAPS + k, i]
        state[_SUM, i], state[_VARIANCE, i] = total, variance if rule.logistic else 0.0


@subroutine
def _pass_news(persistence: Vector, age: int, news: Vector, covariance: Matrix) -> None:
    """Let a step pass, or start from the stationary distribution."""
    for k in range(len(news)):
        news[k] *= persistence[k] if age else 0.0
        for other in range(len(news)):
            covariance[k, other] *= persistence[k] * persistence[other] if age else 0.0
        covariance[k, k] += 1.0 if age else 1 / (1 - persistence[k] ** 2)


@subroutine
def _felt(
    loading: Matrix, i: int, news: Vector, covariance: Matrix, column: Vector
) -> tuple[float, float]:
    """Return the mean and variance of the news' push on a listener, and write its covariances."""
    mean = variance = 0.0
    for k in range(len(news)):
        column[k] = 0
        for other in range(len(news)):
            column[k] += covariance[k, other] * loading[i, other]
        mean, variance = mean + loading[i, k] * news[k], variance + loading[i, k] * column[k]
    return mean, variance


@subroutine
def _read_news(
    ballots: Ballots,
    rule: Transition,
    t: int,
    state: Matrix,
    news: Vector,
    covariance: Matrix,
    column: Vector,
    out: FilteredVotes,
) -> None:
    """Match the news' moments to each answer in turn, and keep what each answer added."""
    tempo, floor = _tempo(rule, t), rule.floor * _slowed(rule, t)
    for i in range(len(rule.own)):
        state[_PRECISION, i] = state[_SHIFT, i] = 0
        if not ballots.counted[t, i]:
            continue
        mean, variance = _felt(rule.loading, i, news, covariance, column)
        total, spread, yes = state[_SUM, i] + mean, state[_VARIANCE, i] + variance, state[_NEXT, i]
        if_no, if_yes = _after_either(rule.logistic, tempo, yes, total, rule.own[i], spread)
        sharp = (1 - 2 * rule.flip[i]) * (2 * ballots.after[t, i] - 1)
        chance = 0.5 + sharp * (if_no[0] + yes * (if_yes[0] - if_no[0]) - 0.5)
        chance = min(max(chance, floor), 1 - floor)
        out.log_likelihood[i] += math.log(chance)
        score = sharp * (if_no[1] + yes * (if_yes[1] - if_no[1])) / chance
        curvature = score**2 - sharp * (if_no[2] + yes * (if_yes[2] - if_no[2])) / chance
        curvature = min(max(curvature, 0.0), 0.8 / (variance + 1e-12))
        state[_PRECISION, i] = curvature / (1 - curvature * variance)
        state[_SHIFT, i] = (score + curvature * mean) / (1 - curvature * variance)
        for k in range(len(news)):
            news[k] += column[k] * score
            for other in range(len(news)):
                covariance[k, other] -= column[k] * column[other] * curvature
    for k in range(len(news)):
        out.news[0, k, t], out.news[1, k, t] = news[k], covariance[k, k]


@subroutine
def _predict(
    ballots: Ballots,
    rule: Transition,
    t: int,
    state: Matrix,
    news: Vector,
    covariance: Matrix,
    column: Vector,
    out: FilteredVotes,
) -> None:
    """Forecast each answer, with the news as all the other answers of this step show it."""
    tempo = _tempo(rule, t)
    floor, least_variance = rule.floor * _slowed(rule, t), rule.least_variance * _slowed(rule, t)
    for i in range(len(rule.own)):
        mean, variance = _felt(rule.loading, i, news, covariance, column)
        rest = max(1 - state[_PRECISION, i] * variance, 1e-6)
        undone = (state[_PRECISION, i] * mean - state[_SHIFT, i]) / rest
        total = state[_SUM, i] + mean + variance * undone
        spread, yes, flip = state[_VARIANCE, i] + variance / rest, state[_NEXT, i], rule.flip[i]
        if_no, if_yes = _after_either(rule.logistic, tempo, yes, total, rule.own[i], spread)
        chance, gain = (
            if_no[0] + yes * (if_yes[0] - if_no[0]),
            if_no[1] + yes * (if_yes[1] - if_no[1]),
        )
        out.gain[i, t], out.own_gain[i, t] = gain, yes * if_yes[1]
        for k in range(len(news)):
            out.features[1 + k, i, t] = gain * (news[k] + column[k] * undone)
        for k in range(1 + len(news), len(out.features)):
            out.features[k, i, t] *= gain

        own_slope = min(max(if_yes[0] - if_no[0], -1.0), 1.0) if 0 < yes < 1 else 0.0
        out.carry[i, t] = own_slope * state[_KEPT, i]
        # The flip blurs this answer, and changed how the last was read. The blur is not carried on.
        blur = (1 - 2 * chance) / (1 - 2 * flip)
        out.features[0, i, t] = blur + own_slope * state[_BY_FLIP, i]
        state[_BY_FLIP, i] = blur
        state[_CHANCE, i], state[_OWN_SLOPE, i], state[_SCORE, i] = chance, own_slope, 0.0
        if ballots.counted[t, i]:
            answer, expected = ballots.after[t, i], flip + (1 - 2 * flip) * chance
            clipped = min(max(expected, floor), 1 - floor)
            root = 1 / math.sqrt(max(clipped * (1 - clipped), least_variance))
            out.weight[i, t], out.residual[i, t] = (1 - 2 * flip) * root, (answer - expected) * root
            state[_SCORE, i] = (1 - 2 * flip) / (clipped if answer else clipped - 1)
            if not len(news):
                out.log_likelihood[i] += math.log(clipped if answer else 1 - clipped)
        if len(rule.pace):
            # The pace is smooth, so what earlier steps carry over counts toward this one.
            slope = gain - 2 * out.own_gain[i, t] if rule.logistic else chance - yes
            state[_BY_PACE, i] = slope + out.carry[i, t] * state[_BY_PACE, i]
            weighted = state[_BY_PACE, i] * out.weight[i, t]
            out.by_pace[0, t] += weighted * out.residual[i, t]
            out.by_pace[1, t] += weighted**2


@subroutine
def _message(push: float, chance: float) -> float:
    """Return the factor on the odds of a vote that moves an answer's likelihood by `push`."""
    return max(1 + push * (1 - chance), 0.02) / max(1 - push * chance, 0.02)


@subroutine
def _moved(chance: float, times: float, over: float) -> float:
    """Return the rise in a chance when its odds are multiplied by `times` / `over`."""
    return chance * times / (over + chance * (times - over)) - chance


@subroutine
def _update(
    ballots: Ballots, rule: Transition, t: int, state: Matrix, heard: Vector, out: FilteredVotes
) -> None:
    """Read the answers. Each also shows how its sources had voted, and so how they vote next.

    Without that, a listener's answers would foretell their source's, as if the tie were returned.
    """
    agents, floor = len(rule.own), rule.floor * _slowed(rule, t)
    for i in range(agents):
        state[_ODDS, i] = 1
    for i in range(agents):
        push = state[_SCORE, i] * out.gain[i, t]
        for e in range(np.uint64(rule.starts[i]), np.uint64(rule.starts[i + 1])):
            j, factor = np.uint64(rule.source[e]), 1.0
            if push and not rule.lag[e] and 0 < state[_NEXT, j] < 1:
                factor = _message(push * rule.slope[e], state[_NEXT, j])
                state[_ODDS, j] = min(max(state[_ODDS, j] * factor, 1e-12), 1e12)
            heard[e] = factor
    for i in range(agents):  # `_SUM` is free now, and takes the odds with the agent's own answer.
        push = state[_SCORE, i] * state[_OWN_SLOPE, i]
        state[_SUM, i] = state[_ODDS, i] * _message(push, state[_NEXT, i])
    for i in range(agents):
        answer, flip = ballots.after[t, i], rule.flip[i]
        if answer >= 0 and not flip:
            state[_CHANCE, i], state[_KEPT, i], state[_BY_FLIP, i] = answer, 0.0, 0.0
            continue
        own, sources = _moved(state[_NEXT, i], state[_ODDS, i], 1.0), 0.0
        for e in range(np.uint64(rule.starts[i]), np.uint64(rule.starts[i + 1])):
            if not rule.lag[e]:
                j = np.uint64(rule.source[e])
                sources += rule.slope[e] * _moved(state[_NEXT, j], state[_SUM, j], heard[e])

        chance = state[_CHANCE, i] + state[_OWN_SLOPE, i] * own + out.gain[i, t] * sources
        chance = min(max(chance, floor), 1 - floor)
        later = state[_CHANCE, i] = _given(chance, answer, flip)
        # A vote's covariance with the last is at most its variance. Else errors grow for ever.
        shared = abs(state[_OWN_SLOPE, i]) * state[_NEXT, i] * (1 - state[_NEXT, i])
        kept = state[_KEPT, i] = later * (1 - later) / max(chance * (1 - chance), shared)
        by_flip = (1 - 2 * answer) * later * (1 - later) / (flip * (1 - flip)) if answer >= 0 else 0
        state[_BY_FLIP, i] = by_flip - kept * state[_BY_FLIP, i]
    for i in range(agents):
        state[_NEXT, i] = state[_CHANCE, i]
