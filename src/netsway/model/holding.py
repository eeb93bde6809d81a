"""Networks in which some agents pass nothing on: to their listeners they are fixed views."""

import dataclasses
import math

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import NetswayError
from netsway.model.core import Net, NetworkCore
from netsway.model.flow import Flow


def as_private_views(net: Net, held: Array, opinions: Vector) -> Net:
    """Fix the `held` agents at `opinions`, and fold the ties from them into listeners' own terms.

    While they keep those opinions, no forecast changes. A nudge to one of them is gone at once.
    """
    if not held.any():
        return net
    return _folded(net, held, [np.where(held, opinions, 0.0)], pinned=True)


def without_spillover(net: Net, state: Vector | None) -> Net:
    """Fold every tie into its listener's own terms, with the sources at `state`, or at rest."""
    net, size = credited(net, 0.0), len(net.agents)
    if state is not None:
        return _folded(net, np.ones(size, bool), [state[:size]], pinned=False)
    start = np.full((1, size), 0.5 if net.binary else np.mean(net.view))
    resting = [_at_rest(one, start) for one in (net, *_topics(net))]
    return _folded(net, np.ones(size, bool), resting, pinned=False)


def credited(net: Net, credit: float) -> Net:
    """Return `net` with this chance that adopters cause its rise, if it has one."""
    if net.rise is None:
        return net
    rise = dataclasses.replace(net.rise, credit=credit)
    parameters = dataclasses.replace(net.parameters, rise=rise)
    return net.unchecked(net.ties_by_delay, parameters, net.findings)


def _at_rest(net: Net, start: Matrix) -> Vector:
    try:
        return Flow(net).forward(start, math.inf)[0]
    except NetswayError as error:
        if error.kind != "too-far":
            raise
        return Flow(net).forward(start, error.facts["reach"])[0]


def _topics(net: Net) -> list[Net]:
    return [] if net.topics is None or net.topic_views is None else list(map(net.topic, net.topics))


def _folded(net: Net, held: Array, opinions: list[Vector], pinned: bool) -> Net:
    """`opinions` has one entry, and may go on with one for each topic."""
    rule, size = net.dynamics, len(net.agents)

    def terms(one: NetworkCore, standing: Vector) -> dict[str, Vector]:
        found = rule.holding(one, held, standing)
        for name, fixed in rule.pinned(one, standing).items() if pinned else ():
            found[name] = np.where(held, fixed, found.get(name, getattr(one, name)))
        return found

    def free(ties: csr_array) -> csr_array:
        ties = ties.copy()
        deaf = np.repeat(np.resize(held, ties.shape[0]), np.diff(ties.indptr))
        ties.data *= ~(held[ties.indices % size] | deaf)
        ties.eliminate_zeros()
        return ties

    views = [
        terms(one, opinions[number % len(opinions)])[rule.topic_term]
        for number, one in enumerate(_topics(net), 1)
    ]
    if (posterior := net.uncertainty) is not None:
        drawn = [terms(draw, opinions[0]) for draw in net.draws(posterior.count)]
        posterior = dataclasses.replace(
            posterior.of_ties(~(held[posterior.source] | held[posterior.listener])),
            samples=free(posterior.samples),
            terms=posterior.terms
            | {name: np.array([one[name] for one in drawn]) for name in drawn[0]},
        )
    return net.replace(
        ties=free(net.ties_by_delay),
        topic_views=np.array(views) if views else None,
        uncertainty=posterior,
        **terms(net, opinions[0]),
    )
