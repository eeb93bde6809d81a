"""Turn a list of ties and a user's options into a network."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array, hstack

from netsway.arrays import Array, Vector
from netsway.data.names import by_agent, listing
from netsway.errors import Message, NetswayError, Option
from netsway.model.checks import check_shares, positive_number
from netsway.model.core import Net
from netsway.model.dynamics import Dynamics, dynamics_named
from netsway.model.parameters import VECTORS, Answers, Contagion, News, per_agent
from netsway.model.structure import checked_ties, row_sums, scaled_rows
from netsway.model.vocabulary import Vocabulary

_UNITS = (None, "day", "month", "quarter", "year")
_LONGEST_DELAY = 100  # Each period of delay adds a copy of everyone's opinion to the state.


class Arcs(NamedTuple):
    """Ties as positions in `agents`. A bare list has no `weights`."""

    agents: pd.Index
    sources: Array
    targets: Array
    weights: Vector | None
    delays: Array | None = None
    exported: bool = False


def assemble(
    kind: type[Net],
    arcs: Arcs,
    /,
    *,
    dynamics: str = "consensus",
    normalize: bool | None = None,
    reverse: bool = False,
    undirected: bool = False,
    scale: float = 1.0,
    period: float = 1.0,
    unit: str | None = None,
    middle: float | None = None,
    answer_noise: object = None,
    levels: ArrayLike | None = None,
    news: object = None,
    persistence: float = 0.0,
    contagious: float | None = None,
    fading: float | None = None,
    latency: float | None = None,
    **given: object,
) -> Net:
    rule, agents = dynamics_named(dynamics), arcs.agents
    if unit not in _UNITS:
        raise NetswayError(f"unit is {unit!r}. Choose one of {listing(_UNITS)}.")
    ties, notes = _matrix(arcs, reverse, undirected)
    words: Any = given.pop("words", None) if rule.worded else None
    terms = _terms(agents, rule, given)
    bare = arcs.weights is None and normalize is None and rule.linear and ties.nnz > 0
    if rule.irreversible and arcs.weights is None and normalize is None and scale == 1:
        normalize = True
        template = (
            "The ties have no weights, so each passes it on with a chance of 1 over its listener's "
            "number of sources. For one chance on all ties, give {option}."
        )
        notes.append(Message(template, "unweighted", option=Option("scale")))
    factor = np.full(len(agents), positive_number(scale, "scale"))
    if normalize or bare or (rule.normalized and not (normalize is False and "anchor" in terms)):
        totals = row_sums(abs(ties))
        factor /= np.where(totals > 0, totals, 1)
    if (own := ties.diagonal()).any():
        ties = csr_array(ties - diags_array(own, shape=ties.shape))
    factor = factor * rule.given_terms(terms, own * factor)
    parts: dict[str, Any] = dict(terms)
    if answer_noise is not None or levels is not None:
        noise = by_agent(agents, 0 if answer_noise is None else answer_noise, "answer_noise", 0.0)
        parts["answers"] = Answers(noise, None if levels is None else np.asarray(levels))
    if words is not None:
        parts["vocabulary"] = Vocabulary.even(words)
    passing = {"contagious": contagious, "fading": fading, "latency": latency}
    if passing := {name: value for name, value in passing.items() if value is not None}:
        if not rule.irreversible:
            raise NetswayError(
                "{option} belongs to adoption. Leave it out, or give {dynamics}.",
                kind="unknown-option",
                option=Option(min(passing)),
                dynamics=Option("dynamics", "adoption"),
            )
        parts["contagion"] = Contagion(**passing)
    if news is not None:
        parts["news"] = News(by_agent(agents, news, "news", 0.0)[None], np.array([persistence]))
    if middle is None and not rule.binary and ties.data.min(initial=0) < 0:
        template = (
            "A negative tie pulls toward its source's opinion mirrored in 0. "
            "If 0 is not the middle of your scale, give {option}."
        )
        notes.append(Message(template, "no-middle", option=Option("middle")))
    # With anchors, nudges fade, and the long run is no longer held by those who named nobody.
    if unweighted := bare and "anchor" not in terms:
        template = (
            "The ties have no weights, so each listener divides one share among its sources, "
            "and rankings and plans look a short time ahead. "
            "For weights of 1 and the long run, give {option}."
        )
        notes.append(Message(template, "unweighted", option=Option("normalize", False)))
    net = kind(
        agents=agents,
        ties=scaled_rows(ties, factor),
        dynamics=rule,
        period=period,
        unit=unit,
        middle=middle or 0.0,
        notes=tuple(notes),
        partial=arcs.exported,
        unweighted=unweighted,
        **parts,
    )
    if rule.shares:
        check_shares(agents, 1 - net.self_weight + own * factor, rule)
    return net


def _matrix(arcs: Arcs, reverse: bool, undirected: bool) -> tuple[csr_array, list[str]]:
    """Return the ties [listener, delay * agents + source], and any note on them."""
    size, count = len(arcs.agents), len(arcs.sources)
    listener, source = (arcs.sources, arcs.targets) if reverse else (arcs.targets, arcs.sources)
    width, weights = size, np.ones(count) if arcs.weights is None else arcs.weights
    if arcs.delays is not None:
        delays = pd.to_numeric(pd.Series(arcs.delays).fillna(0), errors="coerce").to_numpy(float)
        if not (valid := np.isin(delays, np.arange(_LONGEST_DELAY + 1))).all():
            raise NetswayError(
                "The delay of tie number {row} is {value}. Give whole periods, from 0 to {most}.",
                kind="bad-delay",
                row=int(valid.argmin()) + 1,
                value=arcs.delays[valid.argmin()],
                most=_LONGEST_DELAY,
            )
        source, width = source + size * delays, size * (int(delays.max(initial=0)) + 1)
    ends = tuple(np.array([listener, source]).astype(np.int32))
    ties = checked_ties(csr_array((weights, ends), shape=(size, width)), arcs.agents)
    notes: list[str] = []
    if repeats := count - ties.nnz:
        template = "Ties listed more than once were added up ({count:,} repeats)."
        notes.append(Message(template, "repeated-ties", count=repeats))
    if undirected:
        blocks = [ties[:, first : first + size] for first in range(0, width, size)]
        ties = csr_array(hstack([_both_ways(block) for block in blocks], format="csr"))
    ties.eliminate_zeros()
    return ties, notes


def _both_ways(ties: csr_array) -> csr_array:
    """Give each pair the stronger of its two weights; the positive one, if they are as strong."""
    high = ties.maximum(ties.T)
    if ties.data.min(initial=0) >= 0:
        return high
    low = ties.minimum(ties.T)
    return high + (low - high).multiply(low + high < 0)


def _terms(agents: pd.Index, rule: Dynamics, given: dict[str, object]) -> dict[str, Vector]:
    terms = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in rule.terms:
            if name in VECTORS and not by_agent(agents, value, name, default=0.0).any():
                continue
            raise NetswayError(
                "{option} is not an option under {dynamics} dynamics, whose terms are {listed}. "
                "Correct it, or leave it out.",
                kind="unknown-option",
                option=Option(name),
                dynamics=str(rule),
                listed=", ".join(rule.terms),
                choices=list(rule.terms),
            )
        values = by_agent(agents, value, name, default=float(name == "sizes"))
        terms[name] = per_agent(values, agents, name)
    if "openness" in terms:
        loudness = terms.get("loudness", np.ones(len(agents)))
        if not loudness.any():
            raise NetswayError(
                "Everyone's loudness is 0, so the crowd is silent. Raise one of them."
            )
        terms["loudness"] = loudness / loudness.sum()
    return terms
