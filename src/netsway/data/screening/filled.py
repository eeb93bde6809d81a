"""Find the answers that were filled forward after someone left."""

import numpy as np
from scipy.special import betaln

from netsway.arrays import Array, Indices, Matrix
from netsway.data.names import listing
from netsway.data.observations import Observations
from netsway.data.screening.frozen_votes import frozen_votes
from netsway.data.screening.missing_codes import CHANCE
from netsway.errors import Message

_SHORTEST = 10  # Repeats. Fewer hardly bend a fit, and looking at no more keeps most tables cheap.
_LONGER = 3  # Times the longest pause. At twice, slow opinions on a coarse scale would qualify.
_LIVELY = 0.5  # Steps that have shrunk below this share of their old size are settling.
_PEERS = 200  # People who are enough to show how long the others pause.


def without_filled(data: Observations) -> Observations:
    """Blank the repeats of a last answer in those who used to move, while the others move on."""
    if data.words is not None or data.bits is not None:
        return data
    frozen = _frozen_votes if data.binary else _frozen
    rows: list[Indices] = []
    agents: list[int] = []
    for topic in np.unique(data.run_topic):
        run = np.flatnonzero(data.run_topic == topic)[-1]
        first, end = data.starts[run : run + 2]
        own = (data.campaigns.row >= first) & (data.campaigns.row < end)
        campaign, contacted = np.nonzero(data.campaigns.spend[own])
        contacts = data.campaigns.row[own][campaign] - first, contacted
        for agent, repeats in frozen(data.values[first:end], contacts).items():
            rows.append(np.arange(end - repeats, end))
            agents += [agent] * repeats
    if not agents:
        return data
    names = data.agents[np.unique(agents)]
    note = Message(
        "Stopped changing while the others moved on, as if filled forward: {names}. The repeats "
        "of their last answer are taken as missing.",
        "filled-forward",
        names=listing(names, 10),
        agents=names.tolist(),
    )
    return data.without(np.concatenate(rows), np.array(agents)).replace(notes=(*data.notes, note))


def _frozen(values: Matrix, contacts: tuple[Indices, Indices]) -> dict[int, int]:
    """Return, by column, the repeats at the end of one run that no pause explains."""
    still = (values[-_SHORTEST - 1 :] == values[-1]).all(axis=0)
    if len(values) <= _SHORTEST or still.all() or not still.any():
        return {}
    # Opinions that pass the end of the scale stay there honestly.
    inside = (values[-1] > np.nanmin(values)) & (values[-1] < np.nanmax(values))
    peers = np.flatnonzero(~still)
    peers = peers[np.argsort(values[-1, peers], kind="stable")][:: -(-len(peers) // _PEERS)]
    sizes = _step_sizes(values[:, peers])
    usual = np.quantile([_longest_pause(column) for column in sizes.T], 0.9)
    found = {}
    for agent in np.flatnonzero(still & inside):
        steps = _step_sizes(values[:, agent])
        repeats = int((steps[::-1] != 0).argmax())
        if repeats <= _LONGER * max(usual, _longest_pause(steps[: len(steps) - repeats])):
            continue
        # A leader who moved only when contacted has not stopped doing anything.
        steps[contacts[0][(contacts[1] == agent) & (contacts[0] < len(steps) - repeats)]] = np.nan
        moves, pauses = int((steps > 0).sum()), int((steps == 0).sum())
        # The chance of so many repeats, at the unknown rate at which they moved before.
        chance = betaln(moves + 1, pauses + 1) - betaln(moves + 1, pauses - repeats + 1)
        if chance < np.log(CHANCE / values.shape[1]) and _move_on(sizes, repeats):
            found[int(agent)] = repeats
    return found


def _frozen_votes(values: Array, contacts: tuple[Indices, Indices]) -> dict[int, int]:
    """The same for yes/no answers, which stand for long without being filled."""
    if not (found := frozen_votes(values, contacts)):
        return {}
    sizes = _step_sizes(np.delete(values, list(found), axis=1))
    return {agent: repeats for agent, repeats in found.items() if _move_on(sizes, repeats)}


def _step_sizes(values: Array) -> Array:
    return np.abs(np.diff(values.astype(np.promote_types(values.dtype, np.float32)), axis=0))


def _move_on(sizes: Matrix, repeats: int) -> bool:
    """Whether the others' steps are as lively in the later half of the repeats as before them."""
    parts = sizes[:-repeats], sizes[-repeats // 2 :]
    before, after = (np.nansum(part) / max((part == part).sum(), 1) for part in parts)
    return bool(after > _LIVELY * before)


def _longest_pause(steps: Array) -> int:
    """Return the most steps from one change of answer to the next, or to an end of the record."""
    return int(np.diff(np.flatnonzero(np.r_[True, steps[steps == steps] > 0, True])).max())
