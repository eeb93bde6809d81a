"""Opinions by sample and agent. `Observations` adds the ways to make one, and to export it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.data.assemble import check_period
from netsway.data.bits import BitPairs, blocks, ensemble_pairs, is_binary, sample_pairs, unpack
from netsway.data.campaigns import Campaigns, place_campaigns
from netsway.data.clock import Clock, usual_step
from netsway.data.events import Events
from netsway.data.raw import Labels
from netsway.data.screening.suspects import suspects_by_topic
from netsway.errors import Message, NetswayError, Option
from netsway.runtime.memory import require_memory

# A fit and then the search for change need the same bits. Copies and pickles must not take them.
_packed: "WeakKeyDictionary[OpinionTable, BitPairs]" = WeakKeyDictionary()


class Smoother(Protocol):
    """A running mean that can be undone."""

    @property
    def note(self) -> Message:
        """What was found, and done about it."""

    @property
    def reach(self) -> int:
        """How many earlier samples it takes to undo the next ones well."""

    def undo(self, means: Array) -> Matrix:
        """Return the answers [sample, agent] behind the means of one run."""


class OpinionTable:
    """Checked opinions of agents over time, in one or more runs. It cannot be changed."""

    agents: pd.Index
    runs: pd.Index
    starts: Indices  # Run r fills the rows from starts[r] to starts[r + 1].
    period: float
    clock: Clock = Clock()
    complete: bool = True  # No opinion is missing.
    step_chosen: bool = False  # The user gave the step, so a fit keeps to it.
    smoother: Smoother | None = None  # What made running means of these answers, and was undone.
    driver_names: tuple[str, ...] = ()
    topics: pd.Index | None = None
    words: pd.Index | None = None  # The choices, if the answers are positions among them.
    notes: tuple[str, ...] = ()
    bits: Words | None = None
    events: Events | None = None  # Adoptions are kept as these, and `values` made when asked for.
    groups: Indices | None = None  # Each adopter's group, from 0, if groups have their own trends.

    @classmethod
    def from_parts(cls, **parts: Any) -> Self:
        """Return observations with these attributes, which the caller has already checked."""
        data = cls.__new__(cls)
        vars(data).update(parts)
        return data

    @classmethod
    def from_bits(
        cls,
        bits: Words,
        *,
        steps: int,
        runs: int,
        agents: Labels | None = None,
        period: float = 1.0,
    ) -> Self:
        """Wrap yes/no states as (steps, agents, words). Run r is bit r % 64 of word r // 64."""
        names = pd.RangeIndex(bits.shape[1]) if agents is None else pd.Index(agents)
        if bits.dtype != np.uint64 or bits.shape != (steps, len(names), -(-runs // 64)):
            raise NetswayError(
                "bits must be uint64 with the shape (steps, agents, ceil(runs / 64))."
            )
        return cls.from_parts(
            bits=np.ascontiguousarray(bits),
            agents=names,
            runs=pd.RangeIndex(runs),
            starts=np.arange(runs + 1) * steps,
            period=check_period(period, None),
            binary=True,
        )

    def replace(self, **parts: Any) -> Self:
        """Return a copy with other attributes, which the caller has already checked."""
        kept = dict(vars(self))
        if "values" in parts:
            kept |= {"bits": None, "events": None}
            if "complete" not in parts:
                kept["complete"] = not np.isnan(parts["values"]).any()
            kept.pop("binary", None)
            kept.pop("suspects", None)
        elif "events" in parts:
            kept.pop("values", None)
        return self.from_parts(**kept | parts)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Observations cannot be changed. Make new ones.")

    def __repr__(self) -> str:
        facts = [f"{len(self.agents):,} agents", f"{self.starts[-1]:,} samples"]
        facts += [f"{len(self.runs):,} runs"] if len(self.runs) > 1 else []
        facts += [f"{len(self.topics):,} topics"] if self.topics is not None else []
        facts += [f"period {self.period:g} {self.clock.unit or ''}".strip()]
        facts += [f"{len(self.campaigns):,} campaigns"] if len(self.campaigns) else []
        return "\n".join([f"Observations({', '.join(facts)})", *self.notes])

    # These defaults serve only where the constructor stored nothing under the same name.

    @cached_property
    def values(self) -> Array:
        """The opinions, as (samples, agents), with runs stacked and time ascending."""
        cells = int(self.starts[-1]) * len(self.agents)
        require_memory(cells, "unpacking the runs", "Use fewer runs, or `select` some of them.")
        if self.events is not None:
            return self.events.dense(self.starts, len(self.agents))
        assert self.bits is not None
        return unpack(self.bits, len(self.runs)).reshape(-1, len(self.agents))

    @cached_property
    def times(self) -> Vector:
        """The time of each sample, in the unit of `clock`."""
        return np.tile(np.arange(self.starts[1]) * self.period, len(self.runs))

    @cached_property
    def campaigns(self) -> Campaigns:
        """The recorded campaigns, in order."""
        return Campaigns.none(len(self.agents))

    @cached_property
    def drivers(self) -> Matrix:
        """The outside series, as (samples, drivers)."""
        return np.zeros((self.starts[-1], 0))

    @cached_property
    def run_topic(self) -> Indices:
        """The position in `topics` of each run's topic."""
        return np.zeros(len(self.runs), np.int64)

    @cached_property
    def binary(self) -> bool:
        """Whether every known opinion is 0 or 1."""
        return self.words is None and is_binary(self.values)

    @property
    def categorical(self) -> bool:
        """Whether the answers are yes or no, or words, and so lie on no scale."""
        return self.binary or self.words is not None

    @cached_property
    def suspects(self) -> tuple[Indices, Indices] | None:
        """The rows and agents of any missing-value codes and lone wild values."""
        if self.categorical:
            return None
        return suspects_by_topic(self.values, self.starts, self.run_topic)

    def as_choices(self) -> Self:
        """Return the table in which each answer is a word, even if it looks like a number."""
        if self.words is not None:
            return self
        codes, numbers = pd.factorize(self.values.ravel().astype(float), sort=True)
        words = pd.Index(numbers if (numbers % 1).any() else numbers.astype(np.int64), name="word")
        values = np.where(codes < 0, np.nan, codes).reshape(self.values.shape)
        return self.replace(values=values, words=words)

    def labelled(self, values: Array) -> Array:
        """Return some of `values` as they were answered: for choices, as words or None."""
        if self.words is None:
            return values
        words = np.append(self.words.to_numpy(object), np.array([None]))
        return words[np.nan_to_num(values, nan=-1).astype(np.int64)]

    def without(self, rows: Indices, agents: Indices) -> Self:
        """Return a copy in which these cells are missing."""
        values = self.values + np.float32(0)  # A copy that can hold NaN.
        values[rows, agents] = np.nan
        return self.replace(values=values)

    @property
    def campaign_times(self) -> Vector:
        """The time of each campaign, in the unit of `clock`."""
        return self.times[self.campaigns.row] + self.campaigns.delay

    @property
    def spend(self) -> pd.DataFrame:
        """The recorded u, with a row per campaign and a column per agent."""
        row, index = self.campaigns.row, self.clock.labels(self.campaign_times)
        if len(self.runs) > 1:
            index = pd.MultiIndex.from_arrays(
                [self.runs[self.run_of(row)], index], names=["run", "time"]
            )
        return pd.DataFrame(self.campaigns.spend, index, self.agents)

    def run_of(self, rows: Indices) -> Indices:
        """Return the position in `runs` of the run that holds each row."""
        return self.starts.searchsorted(rows, "right") - 1

    def steps(self, delay: int = 1) -> Indices:
        """Return the rows r for which r + `delay` is in the same run."""
        ends = np.repeat(self.starts[1:], np.diff(self.starts))
        return np.flatnonzero(np.arange(len(ends)) + delay < ends)

    def bit_pairs(self, delay: int = 1) -> BitPairs:
        """Return yes/no samples `delay` apart within a run, packed 64 pairs to a word."""
        if not self.binary:
            raise NetswayError(
                "These opinions are not all 0 or 1. Map them to 0 and 1 with {option}.",
                "not-binary",
                option=Option("values"),
            )
        if self.bits is not None:
            return ensemble_pairs(self.bits, len(self.runs), delay)
        if delay != 1:
            return sample_pairs(self.values, self.steps(delay), delay, self.complete)
        if self not in _packed:
            _packed[self] = sample_pairs(self.values, self.steps(), 1, self.complete)
        return _packed[self]

    def latest(self) -> pd.Series | pd.DataFrame:
        """Return each agent's last known opinion in the last run; with topics, a column each.

        A missing-value code or a lone wild value is no opinion.
        """
        honest = self if self.suspects is None else self.without(*self.suspects)
        if self.topics is None:
            return pd.Series(
                self.labelled(honest._latest(len(self.runs) - 1)), self.agents, name="opinion"
            )
        last_runs = [np.flatnonzero(self.run_topic == k)[-1] for k in range(len(self.topics))]
        return pd.DataFrame(
            self.labelled(np.transpose([honest._latest(run) for run in last_runs])),
            self.agents,
            self.topics,
        )

    def _latest(self, run: int) -> Vector:
        if self.events is not None:
            return self.events.latest(run, len(self.agents))
        if self.bits is not None:
            return (self.bits[-1, :, run // 64] >> np.uint64(run % 64) & np.uint64(1)).astype(float)
        backward = self.values[self.starts[run] : self.starts[run + 1]][::-1]
        latest = np.array(backward[0], float)
        for rows in blocks(*backward.shape):
            if not len(unknown := np.flatnonzero(np.isnan(latest))):
                break
            block = backward[rows, unknown]
            latest[unknown] = block[np.isnan(block).argmin(axis=0), np.arange(len(unknown))]
        return latest

    def select(
        self, runs: int | Sequence[int] | Array | slice | None = None, rows: slice | None = None
    ) -> Self:
        """Return some runs (by position or mask, with repeats allowed), and a slice of each."""
        try:
            chosen = np.atleast_1d(np.arange(len(self.runs))[slice(None) if runs is None else runs])
        except IndexError:
            raise NetswayError(
                f"Select runs by position, from 0 to {len(self.runs) - 1}."
            ) from None
        spans = [range(self.starts[r], self.starts[r + 1])[rows or slice(None)] for r in chosen]
        chosen = chosen[np.array([len(span) > 0 for span in spans], bool)]
        spans = [span for span in spans if span]
        if not spans or spans[0].step < 0:
            raise NetswayError("The selection holds no samples in the order of time. Widen it.")
        # A single run gets a view.
        kept: Indices | slice = slice(spans[0].start, spans[0].stop, spans[0].step)
        if len(spans) > 1:
            kept = np.concatenate([np.arange(span.start, span.stop, span.step) for span in spans])
        starts = np.cumsum([0, *map(len, spans)])
        times, labels = self.times[kept], self.runs[chosen]
        parts: dict[str, Any] = {"starts": starts, "times": times, "drivers": self.drivers[kept]}
        if self.events is None:
            parts["values"] = self.values[kept]
        else:
            first = np.array([span.start for span in spans]) - self.starts[chosen]
            parts["events"] = self.events.select(chosen, first, spans[0].step, np.diff(starts))
        parts["runs"] = labels if labels.is_unique else pd.RangeIndex(len(labels))
        parts["run_topic"], used = pd.factorize(self.run_topic[chosen])
        parts["topics"] = None if self.topics is None else self.topics[used]
        parts["period"] = self.period if spans[0].step == 1 else usual_step(times, starts)
        if len(spent := self.campaigns):
            inside = [np.arange(*spent.row.searchsorted([span[0], span[-1] + 1])) for span in spans]
            run = np.repeat(np.arange(len(spans)), list(map(len, inside)))
            k = np.concatenate(inside)
            when = self.campaign_times[k]
            parts["campaigns"], _ = place_campaigns(times, starts, run, when, spent.spend[k])
        return self.replace(**parts)


Table = TypeVar("Table", bound=OpinionTable)
