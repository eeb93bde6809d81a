"""Find the yes/no answers that have stood for longer than their owner's past can explain.

A voter honestly keeps one answer for as long as those around them do. So a spell is measured by the
changes that were to be expected in it, given how many of the voter's companions disagreed (time
rescaling; Brown and others, 2002). Such lengths are exponential for a voter who copies, and have
a heavy tail for one whose conviction drifts. A Lomax distribution covers both. All share its shape.
"""

from typing import NamedTuple

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector

_SHORTEST = 20  # Repeats, and a twentieth of the record: a shorter silence is no departure.
_EARLIER = 1000  # Steps before the last spell that show a person's habits. More add little.
_FEWEST_CHANGES = 4  # Someone with fewer has shown no habit of changing.
_COMPANIONS = 5  # At most: those whose disagreement best foretells a person's changes.
_TELLING = 3.0  # The z-score that makes one.
_PEERS = 30  # People who are enough to show the shape of the spells.
_SHAPES = 2.0 ** np.arange(-1, 6)  # From a random walk's returns to all but exponential.
_RATES = np.geomspace(0.03, 100, 24)  # Of changes early in a spell, as multiples of the expected.
_FILLED = 1e-3  # The least likelihood of another person's last spell, which may be filled as well.
_CHANCE = 0.01  # Of marking anybody in an honest table.
_MOST = 0.9  # Of a spell's steps. Its few most hostile ones are easily passed by luck.
_TINY = 0.1  # Expected changes. It keeps a sum over next to no steps from being a divisor.


class _Spells(NamedTuple):
    """One person's spells in expected changes, of their last answer and of the other one."""

    ended: tuple[Vector, Vector]
    last: float

    def likelihoods(self) -> Matrix:
        """Return, by shape, the log likelihood of the ended spells, and the chance of the last."""
        shape, total = _SHAPES[:, None], 0.0
        for lengths in self.ended[::-1]:
            stretched = np.log1p(np.multiply.outer(_RATES / shape, lengths)).sum(axis=2)
            logs = len(lengths) * np.log(_RATES) - (shape + 1) * stretched
            marginal = np.logaddexp.reduce(logs, axis=1)
            total = total + marginal
        survival = np.exp(logs - marginal[:, None]) * (1 + _RATES * self.last / shape) ** -shape
        return np.array([total, survival.sum(axis=1)])


def frozen_votes(values: Array, contacts: tuple[Indices, Indices]) -> dict[int, int]:
    """Return, by column, the repeats at the end of one run that no honest spell explains."""
    shortest, bar = max(_SHORTEST, len(values) // _SHORTEST), _CHANCE / values.shape[1]
    still = np.flatnonzero((values[-_SHORTEST - 1 :] == values[-1]).all(axis=0))
    still = still[(values[-shortest - 1 :, still] == values[-1, still]).all(axis=0)]
    if len(values) <= shortest or len(still) in (0, values.shape[1]):
        return {}
    own = values[:, still]
    repeats = (own[::-1] != own[-1]).argmax(axis=0) - 1
    changes = np.count_nonzero(own[1:] == 1 - own[:-1], axis=0)
    # Most are spared a closer look: their spell is no odd one if changes come at a steady rate, or
    # if they come as often as anybody disagrees.
    odd = (repeats > 0) & ((1 - repeats / len(own)) ** changes < bar)
    if odd.any():
        yes, no = ((values == answer).sum(axis=1, keepdims=True) for answer in (1, 0))
        met = np.where(own == 1, no, yes).cumsum(axis=0)
        odd &= (met[-repeats - 1, np.arange(len(still))] / np.maximum(met[-1], 1)) ** changes < bar
    suspects = {}
    for agent, count in zip(still[odd].tolist(), repeats[odd].tolist(), strict=True):
        # A contact is a reason to stay.
        if (contacts[0][contacts[1] == agent] >= len(values) - count - 2).any():
            continue
        if _chance_by_opposition(values, agent, count) >= bar:
            continue
        if spells := _spells(values, agent, count):
            ended = spells.ended[0]  # Exponential spells would make the last one least likely.
            if (1 + spells.last / (ended.sum() + _TINY)) ** -len(ended) < bar:
                suspects[agent] = count, spells.likelihoods()
    if not suspects:
        return {}
    fits = _peers(values) | {agent: fit for agent, (_, fit) in suspects.items()}
    shapes = sum(ended + np.log(last + _FILLED) for ended, last in fits.values())
    found = {}
    for agent, (count, (_, last)) in suspects.items():
        odds = shapes - np.log(last + _FILLED)
        if np.average(last, weights=np.exp(odds - odds.max())) < bar:
            found[agent] = count
    return found


def _chance_by_opposition(values: Array, agent: int, repeats: int) -> float:
    """Return the chance that all changes under a mild opposition came before the last spell.

    Someone with many sources may follow their majority, and so stand for ever once it has formed.
    Only the steps that were no more hostile than most of the spell then show their habits.
    """
    own, answer = values[:, agent], values[-1, agent]
    against = (values[:-1] == 1 - answer).sum(axis=1)
    opposition = against / np.maximum(against + (values[:-1] == answer).sum(axis=1), 1)
    mild = (own[:-1] == answer) & (opposition <= np.quantile(opposition[-repeats:], _MOST))
    earlier = np.count_nonzero(mild[:-repeats] & (own[1:] == own[1:])[:-repeats])
    changes = np.count_nonzero(mild & (own[1:] == 1 - answer))
    return float((earlier / (earlier + np.count_nonzero(mild[-repeats:]))) ** changes)


def _peers(values: Array) -> dict[int, Matrix]:
    """Return the `likelihoods` of people from across the range, whatever the columns' order."""
    order = np.argsort(np.arange(len(values)) @ (values == 1), kind="stable")
    found = {}
    for agent in order[:: -(-len(order) // _PEERS)].tolist():
        repeats = int((values[::-1, agent] != values[-1, agent]).argmax()) - 1
        if repeats >= 0 and (spells := _spells(values, agent, repeats)):
            found[agent] = spells.likelihoods()
    return found


def _spells(values: Array, agent: int, repeats: int) -> _Spells | None:
    """Measure the spells of one person, if they changed often enough before the last one."""
    values = values[-repeats - _EARLIER - 1 :]
    own, split = values[:, agent], len(values) - 1 - repeats
    known = (own[1:] == own[1:]) & (own[:-1] == own[:-1])
    changed = known & (own[1:] != own[:-1])
    if np.count_nonzero(changed) < _FEWEST_CHANGES:
        return None
    hazard = _hazard(values[:-1] == 1 - own[:-1, None], changed[:split], known[:split]) * known
    ends, passed = np.flatnonzero(changed), hazard.cumsum()
    lengths, same = np.diff(passed[ends], prepend=0), own[ends] == own[-1]
    return _Spells((lengths[same], lengths[~same]), float(hazard[split:].sum()))


def _hazard(apart: Array, changed: Array, known: Array) -> Vector:
    """Return each step's chance of a change, as the first steps have it.

    `apart` marks [step, agent] who disagreed. The chance is linear in those of them who are picked
    by forward selection, as it is for a voter.
    """
    earlier, changed = apart[: len(known)][known].astype(np.float32), changed[known]
    rate, share = changed.mean(), earlier.mean(axis=0)
    left, centred = changed - rate, earlier - share
    lengths, basis = len(changed) * share * (1 - share), np.empty((len(left), 0))
    companions: list[int] = []
    for _ in range(_COMPANIONS):
        z = (
            left.astype(np.float32)
            @ centred
            / np.sqrt(np.maximum(lengths * rate * (1 - rate), _TINY))
        )
        if z[best := int(z.argmax())] < _TELLING:
            break
        line = centred[:, best] - basis @ (basis.T @ centred[:, best])
        line /= np.linalg.norm(line)
        left, lengths = (
            left - line * (line @ left),
            lengths - (line.astype(np.float32) @ centred) ** 2,
        )
        basis, companions = np.column_stack([basis, line]), [*companions, best]
    if not companions:
        return np.full(len(apart), rate)
    weights = np.maximum(np.linalg.lstsq(centred[:, companions], changed - rate)[0], 0)
    pressure = apart[:, companions] @ weights
    before = pressure[: len(known)][known]
    calm = min((changed[before == 0].sum() + 0.5) / (np.count_nonzero(before == 0) + 1), rate)
    return calm + (rate - calm) * pressure / before.mean()
