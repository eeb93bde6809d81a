"""A network as a value: its ties, its dynamics with their parameters, and the fit's findings."""

import dataclasses
import math
from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, sparray

from netsway.arrays import Array, Vector
from netsway.data.clock import duration
from netsway.data.names import listing, locate, positions
from netsway.errors import NetswayError
from netsway.model.checks import opinions_by_agent, positive_number, require_distinct, whole_number
from netsway.model.dynamics import Dynamics, dynamics_named
from netsway.model.findings import Finding, Findings, ModelScores
from netsway.model.grouping import Reduction
from netsway.model.parameters import NO_PARAMETERS, VECTORS, Contagion, Parameters
from netsway.model.structure import (
    GroupField,
    Structure,
    checked_ties,
    longest_delay,
    scaled_rows,
    with_columns,
)
from netsway.model.uncertainty import Uncertainty

_PARAMETERS = {part.name for part in dataclasses.fields(Parameters)}
_FINDINGS = {part.name for part in dataclasses.fields(Findings)}
_NO_FINDINGS = Findings()


class NetworkCore(Structure):
    """What a `Network` holds. Any field of `parameters` or `findings` may be given by itself."""

    dynamics: Dynamics
    unit: str | None
    findings: Findings

    uncertainty = GroupField[Uncertainty | None]("findings")
    notes = GroupField[tuple[str, ...]]("findings")
    response = GroupField[tuple[float, float, float] | None]("findings")
    free_response = GroupField[tuple[float, ...] | None]("findings")
    contact_size = GroupField[float | None]("findings")
    scale = GroupField[tuple[float, float] | None]("findings")
    coefficients = GroupField[pd.DataFrame | None]("findings")
    left_out = GroupField[Mapping[Hashable, str]]("findings")
    set_aside = GroupField[tuple[float, ...]]("findings")
    reduction = GroupField[Reduction | None]("findings")
    partial = GroupField[bool]("findings")
    unweighted = GroupField[bool]("findings")

    def __init__(
        self,
        *,
        agents: pd.Index | ArrayLike,
        ties: sparray | ArrayLike,
        dynamics: str = "consensus",
        period: float = 1.0,
        unit: str | None = None,
        parameters: Parameters = NO_PARAMETERS,
        findings: Findings = _NO_FINDINGS,
        **parts: Any,
    ) -> None:
        if unknown := parts.keys() - _PARAMETERS - _FINDINGS:
            raise TypeError(f"a network has no part called {min(unknown)!r}")
        rule = dynamics_named(dynamics)
        names = agents if isinstance(agents, pd.Index) else pd.Index(agents, tupleize_cols=False)
        require_distinct(names)
        ties, size = checked_ties(ties, names), len(names)
        terms = {name: parts[name] for name in parts.keys() & _PARAMETERS}
        terms |= {"middle": 0.5} if rule.binary else {}
        contagion = terms.get("contagion", parameters.contagion) or Contagion()
        terms["contagion"] = contagion if rule.irreversible else None
        terms |= {} if rule.irreversible else {"rise": None}
        found = {name: parts[name] for name in parts.keys() & _FINDINGS}
        # A network and its draws share one layout of the state, the shortest that serves all.
        lags = longest_delay(ties, size)
        if (posterior := found.get("uncertainty", findings.uncertainty)) is not None:
            lags = max(lags, longest_delay(posterior.samples, size))
            samples = with_columns(posterior.samples, size * (lags + 1))
            found["uncertainty"] = dataclasses.replace(posterior, samples=samples, lags=lags)
        vars(self).update(
            agents=names,
            ties_by_delay=with_columns(ties, size * (lags + 1)),
            dynamics=rule,
            period=positive_number(period, "period"),
            unit=unit,
            parameters=dataclasses.replace(parameters, **terms).checked(names),
            findings=dataclasses.replace(findings, **found),
        )
        rule.check(self)
        if self.left_out:
            locate(names, list(self.left_out), "left_out")

    def __repr__(self) -> str:
        posterior = self.uncertainty
        ties = self.ties.nnz if posterior is None else int((posterior.probability >= 0.5).sum())
        parts = [self.dynamics, f"{len(self.agents):,} agents", f"{ties:,} ties"]
        parts += ["a crowd"] * bool(self.openness.any())
        parts += ["noise" if self.binary else "anchors"] * bool(self.anchor.any())
        parts += ["news"] * bool(self.news)
        parts += ["inferred"] * (posterior is not None)
        if self.reduction is not None:
            parts.append(f"reduced from {len(self.reduction.people):,} people")
        return f"{type(self).__name__}({', '.join(parts)})"

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some parts changed.

        A part that is given is taken as known, unless `uncertainty` is given too: every draw and
        topic gets a new term, and new ties leave an inferred network no draws and no verdict.
        """
        if changes.keys() <= _FINDINGS - {"uncertainty", "left_out"}:
            findings = dataclasses.replace(self.findings, **changes)
            return self.unchecked(self.ties_by_delay, self.parameters, findings)
        if self.left_out and "agents" in changes and "left_out" not in changes:
            names = list(changes["agents"])  # They are renamed, and keep their places.
            places = locate(self.agents, list(self.left_out), "left_out")
            reasons = zip(places, self.left_out.values(), strict=True)
            changes["left_out"] = {names[place]: reason for place, reason in reasons}
        renamed = "agents" in changes and not changes.keys() & {"coefficients", "findings"}
        if not changes.keys() & {"uncertainty", "findings"}:
            changes = self._overruled_by(changes.keys()) | changes
        if renamed and (fitted := changes.get("coefficients", self.coefficients)) is not None:
            new = dict(zip(self.agents, changes["agents"], strict=False))
            agents = [new.get(agent) for agent in fitted["agent"]]
            changes["coefficients"] = fitted.assign(agent=pd.Series(agents, fitted.index, object))
        kept = ("agents", "dynamics", "period", "unit", "parameters", "findings")
        parts = {name: getattr(self, name) for name in kept} | {"ties": self.ties_by_delay}
        changed = type(self)(**parts | changes)
        if changed.lags < self.lags and not changes.keys() & {"ties", "uncertainty"}:
            # A draw that has no long delay keeps the layout of the others.
            return changed.unchecked(self.ties_by_delay, changed.parameters, changed.findings)
        return changed

    def _overruled_by(self, given: Collection[str]) -> dict[str, Any]:
        """Return what else changes once these parts are no longer estimates."""
        found: dict[str, Any] = {"topic_views": None} if self.dynamics.topic_term in given else {}
        if "ties" in given:
            found["uncertainty"] = found["verdict"] = None
        elif (posterior := self.uncertainty) and not posterior.terms.keys().isdisjoint(given):
            terms = {name: one for name, one in posterior.terms.items() if name not in given}
            found["uncertainty"] = dataclasses.replace(posterior, terms=terms)
        if (fitted := self.coefficients) is not None:
            found["coefficients"] = fitted[~fitted["term"].isin(list(given))]
        return found

    def unchecked(self, ties: csr_array, parameters: Parameters, findings: Findings) -> Self:
        """Return a copy with these parts, which the caller knows to be valid."""
        copy = object.__new__(type(self))
        kept = {name: getattr(self, name) for name in ("agents", "dynamics", "period", "unit")}
        vars(copy).update(kept, ties_by_delay=ties, parameters=parameters, findings=findings)
        return copy

    @property
    def binary(self) -> bool:
        """Whether opinions are yes or no."""
        return self.dynamics.binary

    @property
    def monotone(self) -> bool:
        """Whether raising one opinion never lowers another, here or in any draw."""
        posterior = self.uncertainty
        drawn = posterior is not None and (
            posterior.samples.data.min(initial=0) < 0
            or np.min(posterior.terms.get("inertia", 0)) < 0
        )
        return self.dynamics.monotone and not (self.signed or drawn or self.inertia.min() < 0)

    @property
    def models(self) -> pd.DataFrame | None:
        """The models that were weighed, with their scores."""
        models = self.findings.models
        return models.table if isinstance(models, ModelScores) else models

    @property
    def finding(self) -> Finding | None:
        """Whether influence was "found", is "absent" or is "unclear". None if never checked."""
        return None if (verdict := self.findings.settled) is None else verdict.finding

    @property
    def verdict(self) -> str | None:
        """The finding in words."""
        return None if (verdict := self.findings.settled) is None else verdict.text

    @property
    def influence_found(self) -> bool | None:
        return None if self.finding is None else self.finding == "found"

    @property
    def ruled_out(self) -> float | None:
        """The size of pull above which the data rule influence out."""
        return None if (verdict := self.findings.settled) is None else verdict.ruled_out

    @cached_property
    def reachable(self) -> Array:
        """Mark the agents who are not `left_out`."""
        mask = np.ones(len(self.agents), bool)
        if self.left_out:
            mask[locate(self.agents, list(self.left_out), "left_out")] = False
        return mask

    @property
    def default_horizon(self) -> float | None:
        """A near horizon where the long run means little, as on a bare list. Otherwise None."""
        return self.dynamics.default_horizon(self, self.unweighted)

    @cached_property
    def unresolved(self) -> pd.Index:
        """The agents whose sources the data cannot yet tell apart."""
        if self.uncertainty is None:
            return self.agents[:0]
        return self.agents[self.uncertainty.unresolved(len(self.agents))]

    def draws(self, count: int = 32) -> list[Self]:
        """Return networks drawn from the posterior: the same ones on every call.

        A network that was given, not inferred, is its own only draw, and is repeated.
        """
        count = whole_number(count, "count")
        if (posterior := self.uncertainty) is None:
            return [self] * count
        findings = dataclasses.replace(self.findings, uncertainty=None, verdict=None)
        return [self._draw(*posterior.draw(index), findings) for index in range(count)]

    def _draw(self, ties: csr_array, drawn: dict[str, Vector], findings: Findings) -> Self:
        terms: dict[str, Any] = {
            name: np.asarray(values, float) for name, values in drawn.items() if name in VECTORS
        }
        ties = ties if ties.dtype == np.float64 else ties.astype(np.float64)
        net = self.unchecked(ties, dataclasses.replace(self.parameters, **terms), findings)
        if self.dynamics.shares and (kept := net.self_weight).min() < 0:
            # A sampled row may overshoot; the nearest valid one keeps no self-weight.
            scale = 1 / np.maximum(1 - kept, 1)
            terms = {"anchor": net.anchor * scale, "openness": net.openness * scale}
            parameters = dataclasses.replace(net.parameters, **terms)
            return self.unchecked(scaled_rows(ties, scale), parameters, findings)
        return net

    def topic(self, label: Hashable) -> Self:
        """Return the network of one topic: the same ties, with that topic's views."""
        if self.topics is None:
            raise NetswayError(f"This network has no topics, so none is called {label!r}.")
        if (position := positions(self.topics, [label])[0]) < 0:
            raise NetswayError(
                f"This network has no topic {label!r}. Give one of {listing(self.topics, 12)}."
            )
        if self.topic_views is None:
            return self.replace(topics=None)
        views = {self.dynamics.topic_term: self.topic_views[position]}
        return self.replace(topics=None, **views)

    def span(self, value: object, name: str = "horizon") -> float:
        """Return a length of time in the network's unit; step dynamics take whole periods only."""
        time = duration(value, self.unit, name)
        if not time >= 0:
            raise NetswayError(f"{name} is {value}. Give a length of time of 0 or more.")
        if not self.dynamics.continuous and math.isfinite(time):
            steps = time / self.period
            if not math.isclose(steps, round(steps), rel_tol=1e-9):
                raise NetswayError(
                    "{name} is {value:g}, but {dynamics} dynamics move in whole periods of "
                    "{period:g}. Give a multiple, such as {next:g}.",
                    "bad-value",
                    name=name,
                    value=time,
                    dynamics=str(self.dynamics),
                    period=self.period,
                    next=math.ceil(steps) * self.period,
                )
        return float(time)

    def align(self, opinions: object, name: str = "opinions") -> Vector:
        """Return opinions in the order of `agents`, with NaN where one is unknown.

        A reduced network also takes its people's opinions, and pools them by group.
        """
        if self.reduction is not None and self.reduction.is_by_person(opinions, self.agents):
            people = opinions_by_agent(self.reduction.people, opinions, name)
            return self.reduction.pool(self.without_codes(people), name)
        return self.without_codes(opinions_by_agent(self.agents, opinions, name))

    def without_codes(self, values: Array) -> Array:
        """Return answers with NaN for each value that the fit set aside."""
        return (
            np.where(np.isin(values, self.set_aside), np.nan, values) if self.set_aside else values
        )

    def complete(self, opinions: object, name: str = "opinions") -> Vector:
        """Return `align(opinions)`, with the mean of the known opinions for each unknown one."""
        values = self.align(opinions, name)
        known = ~np.isnan(values)
        if not known.any():
            raise NetswayError(
                f"{name} has no known value. Give the opinion of at least one agent."
            )
        if self.binary and (np.abs(values[known] - 0.5) > 0.5 + 1e-9).any():
            raise NetswayError(
                f"{name} runs from {values[known].min():g} to {values[known].max():g}, but "
                f"{self.dynamics} dynamics are about yes or no. Give 0, 1, or the chance of a 1."
            )
        return np.where(known, values, np.average(values[known], weights=self.sizes[known]))

    def require_whole(self) -> None:
        """Refuse a network that was rebuilt from an exported edge table."""
        if self.partial:
            raise NetswayError(
                "These ties were exported from a network, and an export leaves out the dynamics, "
                "the anchors, the crowd and the uncertainty that a plan rests on. Use the saved "
                "network (a .netsway file, from Network.save). To plan on the bare ties anyway, "
                "keep only the columns source, target and weight."
            )


Net = TypeVar("Net", bound=NetworkCore)
