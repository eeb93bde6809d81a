"""From a user's ties, groups and covariates to the design of a study."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from operator import mul

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Vector
from netsway.data.cells.dates import are_times, parse_times
from netsway.data.names import listing, name_key, positions
from netsway.data.observations import Observations
from netsway.data.pivot.times import wave_ranks
from netsway.errors import Message, NetswayError, Option, of_kind
from netsway.inference.pooled.design import Design, Part, pieces
from netsway.inference.pooled.effect import estimator_for
from netsway.workflow.columns import column_of, names_within, time_column
from netsway.workflow.effect.people import as_numbers

_MOST_PARTS = 8


class Study:
    """The ties among those who were surveyed, and their groups. `notes` say what was assumed."""

    def __init__(
        self,
        data: Observations,
        ties: pd.DataFrame | None,
        groups: pd.Series | None,
        order: Sequence[Hashable] = (),
    ) -> None:
        self._data, self.agents, self.notes = data, data.agents, list[Message]()
        self._times, self.ties = np.zeros(1), None
        self._answered: Array = np.ones(len(self.agents), bool)
        if not data.complete and data.events is None:
            self._answered = ~np.isnan(data.values).min(axis=0)
        if ties is not None:
            self.ties = self._among_surveyed(ties, groups)
            self._times, self._wave = self._waves(self.ties, data, list(order))
        self._group = self._groups(groups)

    def design(self, covariates: pd.DataFrame) -> Design:
        numbers, names, notes = as_numbers(covariates)
        self.notes += notes
        whole = self._part("all", np.ones(len(self.agents), bool))
        sizes = np.bincount(self._group)
        if whole.ties and all(self._is_complete(ties, sizes) for ties in whole.ties):
            template = "Everyone is tied to their whole group, so each hears the group's mean."
            self.notes.append(Message(template, "complete"))
            self.ties, whole = None, replace(whole, ties=())
        return Design(self.agents, self._group, numbers, names, (whole,), self._times)

    def with_own_trends(self, design: Design, seed: int) -> Design:
        """Split groups that were only guessed, where the answers show finer ones."""
        group = estimator_for(self._data, seed).finer_groups(design)
        if group.max() > design.group.max():
            template = (
                "The answers show {count:,} groups with trends of their own, which were allowed "
                "for. {option} gives others."
            )
            self.notes = [note for note in self.notes if note.kind not in ("groups", "one-group")]
            self.notes.append(
                Message(template, "groups", count=int(group.max()) + 1, option=Option("groups"))
            )
        return replace(design, group=group)

    def by_people(self, design: Design, column: pd.Series) -> Design:
        """Give each kind of listener an effect, and a trend, of its own."""
        kinds = _kinds(column)
        parts = tuple(self._part(kind, (kinds == kind).to_numpy()) for kind in kinds.cat.categories)
        if (unknown := kinds.isna().to_numpy()).any():
            parts += (self._part("unknown", unknown),)
        if untied := [p.label for p in parts if p.ties and not any(t.nnz for t in p.ties)]:
            raise NetswayError(
                "Nobody with {listed} has a source, so they have no effect to compare. Leave them "
                "out with {where}, or give no {ties}, so that everyone hears their group.",
                "bad-split",
                listed=listing(untied),
                where=Option("where"),
                ties=Option("ties"),
            )
        marks = np.array([part.listeners - part.listeners.mean() for part in parts[1:]]).T
        return replace(
            design,
            parts=parts,
            covariates=np.hstack([design.covariates, marks]),
            covariate_names=(*design.covariate_names, *(f"is {part.label}" for part in parts[1:])),
        )

    def by_ties(self, design: Design, column: pd.Series) -> Design:
        """Give each kind of tie an effect of its own. A tie of several kinds is shared by them."""
        kinds, (whole,) = _kinds(column), design.parts
        chosen = {kind: (kinds == kind).to_numpy() for kind in kinds.cat.categories}
        if kinds.isna().any():
            chosen["unknown"] = kinds.isna().to_numpy()
        parts = [self._part(kind, whole.listeners, own) for kind, own in chosen.items()]
        waves = zip(whole.ties, *(part.ties for part in parts), strict=True)
        once = [ties * sum(each[1:], each[0]).power(-1) for ties, *each in waves]
        shared = (replace(part, ties=tuple(map(mul, part.ties, once))) for part in parts)
        return replace(design, parts=tuple(shared))

    def _part(self, label: Hashable, listeners: Indices, chosen: Indices | bool = True) -> Part:
        if self.ties is None:
            return Part(label, listeners)
        source, target = (self.ties[end].to_numpy() for end in ("source", "target"))
        weighted = "weight" in self.ties
        weight = self.ties["weight"].to_numpy(float) if weighted else np.ones(len(source))
        kept, matrices = listeners[target] & chosen & (weight > 0), []
        for wave in range(len(self._times)):
            own = kept & (self._wave == wave)
            ties = csr_array((weight[own], (target[own], source[own])), (len(listeners),) * 2)
            matrices.append(ties if weighted else ties.sign())  # Naming twice counts once.
        return Part(label, listeners, tuple(matrices))

    def _is_complete(self, ties: csr_array, sizes: Indices) -> bool:
        if ties.nnz != sizes @ (sizes - 1) or np.ptp(ties.data):
            return False
        return bool(np.equal(*self._group[np.array(ties.nonzero())]).all())

    def _among_surveyed(self, ties: pd.DataFrame, groups: pd.Series | None) -> pd.DataFrame:
        ends = [ties["source"], ties["target"]]
        source, target = (positions(self.agents, end) for end in ends)
        within = None if groups is None else column_of(ties, [groups.name])
        if (source < 0).all() and within is not None:
            ends = [names_within(within, end) for end in ends]
            source, target = (positions(self.agents, end) for end in ends)
        source, target = (np.where(self._answered[end], end, -1) for end in (source, target))
        known = (source >= 0) & (target >= 0)
        if not (known & (source != target)).any():
            raise NetswayError(
                "No tie joins two people who answered. The ties name {named}, and the answers "
                "{agents}. Use the same ids in both.",
                "unknown-agents",
                named=listing(ends[0].unique(), 3),
                agents=listing(self.agents, 3),
            )
        if "weight" in ties and not ties["weight"].between(0, np.inf, "left").all():
            raise NetswayError(
                "Some ties have a negative or infinite weight. Keep one kind of tie, or give "
                "dislike a positive weight and name its column with {option}.",
                "bad-ties",
                option=Option("split"),
            )
        if not known.all():
            absent = pd.concat([ends[0][source < 0], ends[1][target < 0]]).unique()
            template = (
                "Left out {count:,} of {total:,} ties, which name people who were never surveyed: "
                "{listed}."
            )
            facts = {"count": int((~known).sum()), "total": len(known), "agents": list(absent)}
            self.notes.append(Message(template, "unsurveyed", listed=listing(absent), **facts))
        return ties.assign(source=source, target=target)[known & (source != target)]

    def _waves(
        self, ties: pd.DataFrame, data: Observations, order: list[object]
    ) -> tuple[Vector, Indices]:
        """Return the times at which ties were named, and each tie's place among them."""
        column = time_column(ties)
        if column is None or column.nunique() < 2:
            return np.zeros(1), np.zeros(len(ties), np.int64)
        codes, labels = pd.factorize(column)
        waves = np.unique(data.times)
        if labels.dtype.kind in "iufM" or are_times(labels):
            named = data.clock.times(parse_times(labels))
        else:  # Words, such as pre and post, stand where they did among the answers.
            notes = of_kind(data.notes, "wave-order")
            order = order or next((note.facts["waves"] for note in notes), [])
            named = wave_ranks(labels, order).to_numpy(float) if order else waves[:0]
        nearest = waves[np.abs(named[:, None] - waves).argmin(axis=1)]
        near = np.abs(named - nearest) < data.period / 2
        if (codes < 0).any() or not near.any():
            raise NetswayError(
                "The ties' column {column} holds {listed}, but the waves are {waves}. Give each "
                "tie one of those, or remove the column.",
                "unknown-wave",
                column=column.name,
                listed=listing(column.unique()),
                waves=listing(data.clock.labels(waves)),
            )
        template = "The ties of each {column} ({listed}) hold until the next were named."
        self.notes.append(
            Message(template, "tie-waves", column=column.name, listed=listing(labels))
        )
        times, place = np.unique(np.where(near, nearest, named), return_inverse=True)
        return times, place[codes]

    def _groups(self, groups: pd.Series | None) -> Indices:
        if groups is not None:
            if (lacking := self.agents[groups.isna()]).size:
                template = "Those with no group are taken as one: {listed}."
                self.notes.append(Message(template, "no-group", listed=listing(lacking)))
            return pd.factorize(groups, use_na_sentinel=False)[0]
        size = len(self.agents)
        if self.ties is not None:
            ends = (self.ties["source"], self.ties["target"])
            piece = pieces(csr_array((np.ones(len(self.ties)), ends), (size, size)))
            if piece.any():
                template = (
                    "The ties fall into {count:,} separate networks, which are taken as the "
                    "groups. {option} gives others."
                )
                count = int(piece.max()) + 1
                self.notes.append(Message(template, "groups", count=count, option=Option("groups")))
                return piece
        template = (
            "Everyone is taken as one group. If there are classes or villages, give {option}, or "
            "their own shocks will pass for influence."
        )
        self.notes.append(Message(template, "one-group", option=Option("groups")))
        return np.zeros(size, np.int64)


def _kinds(column: pd.Series) -> pd.Series:
    """Return categories named like `sex=girl`. Numbers with many values are cut at the median."""
    name = "" if column.name in (None, 0) else str(column.name)
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_PARTS:
        middle = min(column.median(), column[column < column.max()].max())
        labels = [f"{name}<={middle:g}", f"{name}>{middle:g}"]
        return pd.cut(column, [-np.inf, middle, np.inf], labels=labels)
    kinds = column.astype("category").cat.remove_unused_categories()
    if not 2 <= (count := len(kinds.cat.categories)) <= _MOST_PARTS:
        raise NetswayError(
            "{option} needs 2 to {most} kinds to compare, and has {count:,}. Pick another column.",
            "bad-split",
            option=Option("split"),
            most=_MOST_PARTS,
            count=count,
        )
    return kinds.cat.rename_categories(
        lambda kind: f"{name}={name_key(kind)}" if name else name_key(kind)
    )
