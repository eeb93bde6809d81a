"""Mark on a fitted network the people who are neither ranked nor contacted."""

import numpy as np
import pandas as pd

from netsway.arrays import Array
from netsway.data.names import listing
from netsway.data.observations import Observations
from netsway.data.screening.constant import (
    all_move_often,
    constant_answers,
    nearly_constant_answers,
)
from netsway.data.steps import Steps
from netsway.errors import Message
from netsway.model.holding import as_private_views
from netsway.model.network import Network

# Someone is marked as constant if a person who does move would stay put that long less often.
_CHANCE = 0.05
# The share of a step's variance below which opinions count as noiseless. Where they move by noise
# alone, no model leaves less than half.
_NOISELESS = 0.25
_CELLS = 100_000  # Enough steps to measure how, and how often, people move.


def without_constant(network: Network, data: Observations) -> Network:
    """Return `network`, which was fitted to `data`, with private views for those who never move."""
    if network.dynamics.irreversible:  # Those who never adopted are the very ones to contact.
        return network
    if all_move_often(data):
        return network
    nearly = nearly_constant_answers(data)
    answers = _constant(network, data, nearly)
    if not len(answers):
        return network
    template = "always answers {answer:g}" if data.words is None else "always answers {answer}"
    reasons = {
        agent: Message(("nearly " if agent in nearly else "") + template, "constant", answer=answer)
        for agent, answer in zip(
            answers.index, data.labelled(answers.to_numpy()).tolist(), strict=True
        )
    }
    note = Message(
        "{how} the same answer, so neither ranked nor contacted: {names}. A pull toward such a "
        "person cannot be told from a pull toward a private view.",
        "constant",
        how="Always, or nearly always," if answers.index.isin(nearly.index).any() else "Always",
        names=listing(answers.index, 10),
        agents=answers.index.tolist(),
    )
    by_agent = answers.reindex(data.agents).to_numpy()
    if data.words is None:  # A view is of one word, so for words a plan folds them in.
        network = as_private_views(network, np.isfinite(by_agent), np.nan_to_num(by_agent))
    return network.replace(left_out={**network.left_out, **reasons}, notes=(*network.notes, note))


def _constant(network: Network, data: Observations, nearly: pd.Series) -> pd.Series:
    """Return the one answer of each agent who never moves, unless the data show that they lead."""
    answers = constant_answers(data)
    if len(nearly):
        answers = answers.reindex(data.agents).fillna(nearly).dropna()
    still = data.agents.isin(answers.index)
    if still.all() or not still.any():
        return answers.iloc[:0]
    if data.bits is not None:  # The first runs show how people move, and need little unpacking.
        runs = min(len(data.runs), 64)
        data = Observations.from_bits(data.bits[:, :, :1], steps=len(data.bits), runs=runs)
    steps = Steps.of(data)
    some = steps.select(slice(None, None, -(-len(steps) * len(still) // _CELLS)))
    moving = np.flatnonzero(~still)
    changes = (some.after(moving) - some.before(moving))[some.usable(moving)]
    if not len(changes):
        return answers.iloc[:0]
    seen = np.isfinite(data.values[:, still]).sum(axis=0) - 1
    surprising = np.mean(changes == 0) ** seen < _CHANCE
    settled = answers.index.isin(nearly.index)
    return answers[
        surprising & ~_leading_or_settled(network, still, settled, float(np.mean(changes**2)))
    ]


def _leading_or_settled(network: Network, still: Array, settled: Array, variance: float) -> Array:
    """Mark the `still` agents of a noiseless table who lead, or who moved and then `settled`."""
    noise = network.noise**2 * (network.period if network.dynamics.continuous else 1)
    if network.answers is not None:
        noise = noise + 2 * network.answers.noise**2
    if network.binary or noise[~still].mean() > _NOISELESS * variance:
        return np.zeros(still.sum(), bool)
    heard = network.agents[still].isin(network.edges()["source"])
    return heard | settled | (not network.anchor[~still].any())
