"""The network: who listens to whom, and the rule by which their opinions move."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Matrix, Vector
from netsway.data.clock import duration
from netsway.data.names import locate
from netsway.errors import NetswayError
from netsway.model.checks import DYNAMICS, check_dynamics, opinions_by_agent, whole_number
from netsway.model.grouping import Reduction
from netsway.model.uncertainty import TERMS, Uncertainty

__all__ = ["DYNAMICS", "VECTORS", "Network"]

VECTORS = (*TERMS, "noise", "sizes")
_DEFAULT: Any = None  # Becomes one value per agent.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Network:
    """Agents, the ties between them, and their dynamics.

    Under `consensus`, `degroot` and `voter`, agent i's expected opinion changes by

        sum_j ties[i, j] (x_j - x_i)  +  openness_i sum_j loudness_j (x_j - x_i)
                                      +  anchor_i (view_i - x_i).

    Under `logistic` the log-odds of a 1 are 2 (field_i + inertia_i σ_i + sum_j ties[i, j] σ_j),
    where σ = 2x - 1. `ties` is [listener, source]; every exported matrix is [source, target].
    Build one with `infer`, `load`, `from_edges`, `from_networkx` or `from_scipy`.
    """

    agents: pd.Index
    ties: csr_array
    dynamics: str = "consensus"
    period: float = 1.0
    unit: str | None = None
    anchor: Vector = _DEFAULT
    view: Vector = _DEFAULT
    openness: Vector = _DEFAULT
    loudness: Vector = _DEFAULT
    field: Vector = _DEFAULT
    inertia: Vector = _DEFAULT
    noise: Vector = _DEFAULT
    sizes: Vector = _DEFAULT
    topics: pd.Index | None = None
    topic_views: Matrix | None = None
    uncertainty: Uncertainty | None = None
    reduction: Reduction | None = None
    notes: tuple[str, ...] = ()
    verdict: str | None = None
    influence_found: bool | None = None
    response: tuple[float, float, float] | None = None
    partial: bool = False  # Rebuilt from an export, which leaves part of the model out.

    def __post_init__(self) -> None:
        check_dynamics(self.dynamics)
        if not isinstance(self.agents, pd.Index):
            object.__setattr__(self, "agents", pd.Index(self.agents, tupleize_cols=False))
        if not isinstance(self.ties, csr_array) or self.ties.dtype != np.float64:
            object.__setattr__(self, "ties", csr_array(self.ties, dtype=np.float64))
        size = len(self.agents)
        if self.ties.shape != (size, size):
            raise NetswayError(
                f"The ties have shape {self.ties.shape}, but there are {size} agents. "
                "Give one row and one column for each agent."
            )
        for name in VECTORS:
            value = getattr(self, name)
            if value is None:
                value = np.ones(size) if name == "sizes" else np.zeros(size)
            value = np.asarray(value, dtype=np.float64)
            if value.ndim == 0:
                value = np.full(size, value)
            if value.shape != (size,):
                raise NetswayError(
                    f"{name} has shape {value.shape}. Give one number, or one for each of the "
                    f"{size} agents."
                )
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        unsure = self.uncertainty
        ties = self.ties.nnz if unsure is None else int((unsure.probability >= 0.5).sum())
        parts = [self.dynamics, f"{len(self.agents):,} agents", f"{ties:,} ties"]
        parts += ["a crowd"] * bool(self.openness.any())
        parts += ["noise" if self.dynamics == "voter" else "anchors"] * bool(self.anchor.any())
        parts += ["inferred"] * (unsure is not None)
        if self.reduction is not None:
            parts.append(f"reduced from {len(self.reduction.people):,} people")
        return f"Network({', '.join(parts)})"

    def replace(self, **changes: Any) -> Network:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    @property
    def binary(self) -> bool:
        """Whether opinions are yes or no."""
        return self.dynamics in ("voter", "logistic")

    @property
    def self_weight(self) -> Vector:
        """The share of its own opinion that each agent keeps in one step of a step dynamics."""
        return 1 - self.ties.sum(axis=1) - self.openness * (1 - self.loudness) - self.anchor

    @cached_property
    def unresolved(self) -> pd.Index:
        """The agents whose sources the data cannot yet tell apart."""
        if self.uncertainty is None:
            return self.agents[:0]
        return self.agents[self.uncertainty.unresolved(len(self.agents))]

    def edges(self, min_probability: float = 0.5) -> pd.DataFrame:
        """List the ties: `source` influences `target`.

        `low` and `high` span 90% of the weight, given that the tie exists. The crowd and the
        anchors are in `terms`.
        """
        from netsway.model.export import edge_table

        return edge_table(self, min_probability)

    def terms(self) -> pd.DataFrame:
        """List the crowd, anchors, field and inertia that are present, with 90% intervals."""
        from netsway.model.export import term_table

        return term_table(self)

    def draws(self, count: int = 32) -> list[Network]:
        """Return networks drawn from the posterior: the same ones on every call.

        A network that was given, not inferred, is its own only draw, and is repeated.
        """
        count = whole_number(count, "count")
        if self.uncertainty is None:
            return [self] * count
        return [self._draw(*self.uncertainty.draw(index)) for index in range(count)]

    def _draw(self, ties: csr_array, terms: dict[str, Vector]) -> Network:
        net = self.replace(ties=ties, uncertainty=None, **terms)
        if self.dynamics in ("degroot", "voter") and (kept := net.self_weight).min() < 0:
            # A sampled row may overshoot; the nearest valid one keeps no self-weight.
            scale = 1 / np.maximum(1 - kept, 1)
            ties = ties.copy()
            ties.data *= np.repeat(scale, np.diff(ties.indptr))
            return net.replace(ties=ties, anchor=net.anchor * scale, openness=net.openness * scale)
        return net

    def topic(self, label: Any) -> Network:
        """Return the network of one topic: the same ties, with that topic's views."""
        if self.topics is None:
            raise NetswayError(f"This network has no topics, so none is called {label!r}.")
        position = locate(self.topics, [label], "topic")[0]
        if self.topic_views is None:
            return self.replace(topics=None)
        name = "field" if self.dynamics == "logistic" else "view"
        unsure = self.uncertainty
        if unsure is not None:
            terms = {term: draws for term, draws in unsure.terms.items() if term != name}
            unsure = dataclasses.replace(unsure, terms=terms)
        views = {name: self.topic_views[position]}
        return self.replace(topics=None, topic_views=None, uncertainty=unsure, **views)

    def span(self, value: Any, name: str = "horizon") -> float:
        """Return a length of time in the network's unit; step dynamics take whole periods only."""
        time = duration(value, self.unit, name)
        if not time >= 0:
            raise NetswayError(f"{name} is {value}. Give a length of time of 0 or more.")
        if self.dynamics != "consensus" and math.isfinite(time):
            steps = time / self.period
            if not math.isclose(steps, round(steps), rel_tol=1e-9):
                raise NetswayError(
                    f"{name} is {time:g}, but {self.dynamics} dynamics move in whole periods of "
                    f"{self.period:g}. Give a multiple, such as {math.ceil(steps) * self.period:g}."
                )
        return float(time)

    def align(self, opinions: Any, name: str = "opinions") -> Vector:
        """Return opinions in the order of `agents`, with NaN where one is unknown.

        A reduced network also takes its people's opinions, and pools them by group.
        """
        if self.reduction is not None and self.reduction.is_by_person(opinions, self.agents):
            return self.reduction.pool(opinions, name)
        return opinions_by_agent(self.agents, opinions, name)

    def forecast(self, opinions: Any, horizon: Any = None) -> pd.Series:
        """Return the expected opinions `horizon` from now: one period by default, or `inf`.

        An unknown opinion is taken to be the mean of the known ones. With topics, a DataFrame of
        agents by topics gives a DataFrame back.
        """
        from netsway.model.flow import Flow

        if self.topics is not None and isinstance(opinions, pd.DataFrame):
            return pd.DataFrame(
                {key: self.topic(key).forecast(opinions[key], horizon) for key in opinions}
            )
        time = self.period if horizon is None else self.span(horizon)
        later = Flow(self).forward(self.complete(opinions)[None], time)[0]
        return pd.Series(later, index=self.agents, name="opinion")

    def complete(self, opinions: Any, name: str = "opinions") -> Vector:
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

    @staticmethod
    def from_edges(table: Any, **options: Any) -> Network:
        """Build a network from a table or file in which `source` influences `target`.

        Options: `dynamics` ("consensus"); `agents`, for their order and for those without ties;
        `source`, `target` and `weight`, to name the columns; `reverse`; `undirected`;
        `normalize`, to scale each listener's weights to sum to 1 (always done for `voter`);
        `scale`, a factor on every weight after that; `period` and `unit`; and, as one number or
        one per agent, `noise`, `anchor`, `view`, `openness`, `loudness`, `field` and `inertia`.
        """
        from netsway.model.build import from_edges

        return from_edges(table, **options)

    @staticmethod
    def from_networkx(graph: Any, **options: Any) -> Network:
        """Build a network in which an edge u → v means u influences v. Options as `from_edges`."""
        from netsway.model.build import from_networkx

        return from_networkx(graph, **options)

    @staticmethod
    def from_scipy(matrix: Any, **options: Any) -> Network:
        """Build a network from a matrix [source, target]. Options as `from_edges`."""
        from netsway.model.build import from_scipy

        return from_scipy(matrix, **options)

    def to_scipy(self, min_probability: float = 0.5) -> csr_array:
        """Return the weights of `edges` as a matrix [source, target], in the order of `agents`."""
        from netsway.model.export import to_scipy

        return to_scipy(self, min_probability)

    def to_networkx(self, min_probability: float = 0.5) -> Any:
        """Return a DiGraph of all the agents, with their terms, and the ties of `edges`."""
        from netsway.model.export import to_networkx

        return to_networkx(self, min_probability)

    def to_graphml(self, path: str | PathLike[str], min_probability: float = 0.5) -> None:
        """Write the graph of `to_networkx` as GraphML."""
        from netsway.model.export import to_graphml

        to_graphml(self, path, min_probability)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole network to a file that `load` reads. Its usual suffix is `.netsway`."""
        from netsway.model.saved import save

        save(self, path)
