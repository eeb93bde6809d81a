"""From times of adoption to a network: single ties if there are many runs, else one effect."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr, ndtri

from netsway.arrays import Indices, Vector
from netsway.data.adoptions import as_adoptions
from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.inference.families.adoption import chain, pooled
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.hidden import Groups, with_hidden_groups
from netsway.inference.families.adoption.memories import FOR_EVER, described
from netsway.inference.families.adoption.record import (
    FEWEST_RUNS,
    Record,
    groups_of,
    order_of,
    roster_ties,
)
from netsway.inference.families.adoption.screen import candidates, is_screened
from netsway.inference.families.adoption.ties import PRESENT, RATE
from netsway.inference.families.adoption.trends import EQUAL_SPEEDS, with_trends
from netsway.inference.families.adoption.waits import waits_explain
from netsway.inference.options import FitOptions
from netsway.inference.pooled.design import as_shares
from netsway.inference.search.shortlist import Roster
from netsway.model.dynamics import ADOPTION
from netsway.model.findings import COEFFICIENT_COLUMNS, ModelScores
from netsway.model.network import Network
from netsway.model.parameters import Contagion
from netsway.model.uncertainty import INTERVAL, Uncertainty

MEANING = "each adopter may pass it on to their listeners, and nobody gives it up"
_TO_TELL_APART = 2  # Adoptions a person. One alone cannot say which of their sources it came from.
_SHOWN = 2.33  # A z-score that like tastes alone would pass once in 100 tables.
_NEGLIGIBLE = 0.002  # Ties this unlikely are left out of the mean network.
# A share of the adoptions. Groups whose trends explain less are the trace of a few missed ties.
_TRENDS_MATTER = 0.1


class Order(NamedTuple):
    """A test of order: its z-score, and whether each person's usual wait would give as much."""

    score: float
    by_waits: Callable[[], bool]


_NO_ORDER = Order(0.0, lambda: False)


def fit_adoption(data: Observations, options: FitOptions) -> Network:
    data = as_adoptions(data)
    assert data.events is not None
    idle = {
        name: getattr(options, name) for name in ("rate", "everyone_sees_average", "one_speaker")
    }
    if given := [name for name, value in idle.items() if value]:
        template = "{option} has no meaning under adoption. Leave it out."
        raise NetswayError(template, "bad-option", option=Option(given[0]))
    if not (adoptions := data.events.counted.sum()):
        raise NetswayError(
            "Nobody adopts after the first time, so there is no spread to follow. Give a longer "
            "record, or shorter steps with {option}.",
            "no-steps",
            option=Option("every"),
        )
    roster = options.roster(data.agents)
    few = adoptions < _TO_TELL_APART * len(np.unique(data.events.agent))
    listed = roster.candidates is not None
    testable = len(data.runs) >= FEWEST_RUNS and not (few and listed)
    known = groups_of(data, roster)
    groups = Groups(known, known)
    while True:
        group = groups.best
        order = order_shown(data, roster, groups, options) if testable else _NO_ORDER
        fit = _single if order.score > _SHOWN else _no_single_ties
        net = fit(data, roster, group, options)
        before, groups = groups, groups.finer(with_hidden_groups(data, net, roster))
        if groups.best is before.best and groups.finest is before.finest:
            break
    if fit is _single and order.by_waits():  # Only now, since it is ties that bring out groups.
        net = _no_single_ties(data, roster, group, options)
    notes = [options.dynamics_note(str(ADOPTION), MEANING)]
    if group.max() > known.max() and _share_alone(net, data) > _TRENDS_MATTER:
        template = (
            "People fall into {count} groups that adopt at times of their own, beyond what ties "
            "explain. Each has its own trend, which is not taken for contagion."
        )
        members = [data.agents[group == k].tolist() for k in range(group.max() + 1)]
        notes.append(Message(template, "hidden-groups", count=len(members), members=members))
    if testable and not listed and not net.ties.nnz:
        words = (
            "No ties are kept: those from half the runs do not foretell who is first in the rest, "
            "beyond how late each person usually is."
        )
        notes.append(Message(words, "no-order"))
    elif not (testable or listed):
        template = (
            "So few cascades cannot show whom each person followed. Give a known "
            "network as {candidates}, or name the column of many cascades with {run}."
        )
        named = {name: Option(name) for name in ("candidates", "run")}
        notes.append(Message(template, "few-cascades", **named))
    return with_trends(net, data).replace(notes=(*notes, *net.notes))


def _no_single_ties(
    data: Observations, roster: Roster, group: Indices, options: FitOptions
) -> Network:
    if roster.candidates is not None:
        return _pooled(data, roster, group)
    nobody = Roster(roster.agents, np.zeros(0, np.int64), roster.forbidden, False)
    return _single(data, nobody, group, options)


def _share_alone(net: Network, data: Observations) -> float:
    """Return the share of the adoptions that the baselines explain."""
    rows = RiskSet.of(data)
    return float(net.base @ rows.steps / len(rows.record.adopter))


def order_shown(data: Observations, roster: Roster, groups: Groups, options: FitOptions) -> Order:
    """Test whether ties from half the runs foretell who comes first in the rest.

    People of like tastes adopt the same things, which a fit would take for ties. So only those who
    adopt in the end are compared, within their group and step, net of how early each usually is.
    Where groups are hidden, the ties must also pass among everyone within the finest of them.
    To ask both at once would leave nobody to compare in small cascades.
    """
    taught, held_out = (data.select(runs=slice(first, None, 2)) for first in (0, 1))
    if taught.events is None or not taught.events.counted.any():
        return _NO_ORDER
    known = groups_of(data, roster)
    tests = [(known, RiskSet.of(held_out, known, adopters_only=True))]
    if groups.finest.max() > known.max():
        tests.append((groups.best, RiskSet.of(held_out, groups.finest)))
    nets = [_single(taught, roster, group, options, brief=True) for group, _ in tests]

    def by_waits() -> bool:
        return any(
            waits_explain(held_out, group, as_shares(net.ties), net.contagion or Contagion())
            for net, (group, _) in zip(nets, tests, strict=True)
        )

    return Order(min(map(_foretold, nets, (rows for _, rows in tests))), by_waits)


def _foretold(net: Network, rows: RiskSet) -> float:
    """Return the z-score of exposure, under the fitted memory or one that never fades.

    Fading misjudges people who take a while to follow. The choice costs Bonferroni's correction.
    """
    shares, fitted = as_shares(net.ties), net.contagion or Contagion()
    memories = FOR_EVER, Contagion(fitted.contagious, fitted.fading, latency=fitted.latency)
    fits = [rows.regress([rows.exposure(shares, memory)]) for memory in memories]
    best = max(fit.coefficients[0] / (fit.errors[0] + 1e-300) for fit in fits)
    return float(-ndtri(min(len(fits) * ndtr(-best), 0.5)))


def _pooled(data: Observations, roster: Roster, group: Indices) -> Network:
    shares, rows = as_shares(roster_ties(roster)), RiskSet.of(data, group)
    draws = pooled.shaped_draws(
        rows, shares, lambda shape: rows.exposure(shape.ties(shares), shape.memory)
    )
    plain = Network(agents=data.agents, ties=shares, period=data.period, unit=data.clock.unit)
    low, high = np.quantile(effects := draws.rises(shares), INTERVAL)
    note = Message(
        "The data cannot tell single ties apart, so the listed ones share one effect: the "
        "chance of adopting in a step is {effect:.2g} higher ({low:.2g} to {high:.2g}) once all "
        "of one's sources have, if there is contagion at all.",
        "pooled-effect",
        effect=effects.mean(),
        low=low,
        high=high,
    )
    term = [(None, "peer effect", effects.mean(), low, high)]
    return pooled.pooled_network(plain, draws, group).replace(
        notes=(note,),
        coefficients=pd.DataFrame(term, columns=COEFFICIENT_COLUMNS),
        models=ModelScores.best_of(
            {_name(draws.memory, "one effect"): draws.evidence, f"{ADOPTION}, no ties": 0.0}
        ),
    )


def _single(
    data: Observations, roster: Roster, group: Indices, options: FitOptions, brief: bool = False
) -> Network:
    order = order_of(data)
    roster, size = roster.reordered(order), len(order)
    record = Record.of(data, order, group[order])
    listed, rng = candidates(record, roster, options), np.random.default_rng(options.seed)
    if is_screened(roster) and not brief:
        list((trial := chain.HazardChain(record, listed, rng)).run(options, chain.BRIEF[0], 0))
        listed = candidates(record, roster, options, trial)
    sampler, place = chain.HazardChain(record, listed, rng), np.argsort(order)
    listener, source = order[listed.listener], order[listed.source]

    def matrix(weights: Vector, kept: Indices) -> csr_array:
        return csr_array((weights, (listener[kept], source[kept])), (size, size))

    draws, bases, speeds, variations = [], [], [], []
    for _ in sampler.run(
        options, *(chain.BRIEF if brief else chain.FULL if len(listed) else chain.NO_TIES)
    ):
        speed, alone = sampler.typical()
        present = np.flatnonzero(sampler.rate)
        draws.append(matrix(-np.expm1(-speed * sampler.rate[present]), present))
        bases.append(-np.expm1(-alone[place]))
        speeds.append(speed)
        variations.append(sampler.variation)
    rate, log, square = sampler.sums.T[RATE:] / (sampler.sums[:, PRESENT] + 1e-300)
    deviation = np.sqrt(np.maximum(square - log**2, 0) + sampler.spacing**2 / 12)
    limits = np.exp(log + ndtri(INTERVAL)[:, None] * deviation)
    weight, low, high = -np.expm1(-np.mean(speeds) * np.vstack([rate, limits]))
    kept, variation = np.flatnonzero(sampler.probability > _NEGLIGIBLE), float(np.mean(variations))
    memory = sampler.memory if sampler.probability.max(initial=0) > 0.5 else FOR_EVER
    variation *= variation > EQUAL_SPEEDS
    contagion = replace(
        memory, variation=variation, usual_age=sampler.usual_age * (memory is sampler.memory)
    )
    uncertainty = Uncertainty(
        listener=listener,
        source=source,
        probability=np.minimum(sampler.probability, 1),
        weight=weight,
        low=np.minimum(low, weight),
        high=np.maximum(high, weight),
        samples=csr_array(vstack(draws)),
        terms={"base": np.array(bases)},
    )
    return Network(
        agents=data.agents,
        ties=matrix((sampler.probability * weight)[kept], kept),
        dynamics=ADOPTION,
        period=data.period,
        unit=data.clock.unit,
        base=np.mean(bases, axis=0),
        contagion=contagion,
        uncertainty=uncertainty,
        models=ModelScores.best_of(
            dict(zip(map(_name, sampler.memories), sampler.scores, strict=True))
        ),
    )


def _name(memory: Contagion, *kind: str) -> str:
    return ", ".join([str(ADOPTION), *kind, *described(memory)])
