"""Hand opinions to people and to other tools: a line of text, an array, or a long table."""

from typing import Any

import numpy as np
import pandas as pd

from netsway.arrays import Matrix
from netsway.data.clock import time_text
from netsway.data.events import NEVER
from netsway.data.table import OpinionTable
from netsway.runtime.memory import require_memory

_BYTES_PER_ROW = 80  # Ten numbers: the columns, and the positions that they are gathered by.


def summary(data: OpinionTable) -> str:
    first, last = (time_text(data.clock.label(t)) for t in (data.times.min(), data.times.max()))
    runs = f" in {len(data.runs):,} runs" if len(data.runs) > 1 else ""
    if data.events is not None:
        count = np.count_nonzero(data.events.step != NEVER)
        people = f"{len(data.agents):,} agents"
        return f"Read {count:,} adoptions among {people}{runs}, {first} to {last}."
    low, high = (0, 1) if data.binary else (f.reduce(data.values, None) for f in (np.fmin, np.fmax))
    scale = "of yes or no" if data.binary else f"from {low:.4g} to {high:.4g}"
    scale = scale if data.words is None else f"of {len(data.words):,} different words"
    return (
        f"Read {len(data.agents):,} agent{'s' * (len(data.agents) > 1)} and "
        f"{data.starts[-1]:,} waves{runs}, {first} to {last}, with answers {scale}."
    )


def to_numpy(data: OpinionTable) -> Matrix:
    lengths = np.diff(data.starts)
    shape = (len(lengths), int(lengths.max()), len(data.agents))
    require_memory(
        8 * np.prod(shape, dtype=float),
        "an array of all runs",
        "Use `values`, or `select` fewer runs.",
    )
    if lengths.min() == lengths.max():
        return np.array(data.values, float).reshape(shape)
    padded = np.full(shape, np.nan)
    padded[np.arange(shape[1]) < lengths[:, None]] = data.values
    return padded


def to_frame(data: OpinionTable) -> pd.DataFrame:
    samples, width, spent = int(data.starts[-1]), len(data.agents), data.campaigns
    require_memory(
        _BYTES_PER_ROW * samples * width, "a long table", "Use `values`, or `select` fewer runs."
    )
    # A campaign between samples takes rows of its own, for the agents that it reached.
    between = spent.delay > 0
    campaign, reached = np.nonzero(spent.spend * between[:, None])
    row = np.concatenate([np.repeat(np.arange(samples), width), spent.row[campaign]])
    moment = np.concatenate([row[: samples * width], samples + campaign])
    run = data.run_of(np.arange(samples))[row]
    table: dict[str, Any] = {}
    if data.topics is not None:
        table["topic"] = data.topics[data.run_topic[run]]
    if len(data.runs) > 1:
        table["run"] = data.runs[run]
    table["time"] = data.clock.labels(np.append(data.times, data.campaign_times))[moment]
    agent = np.concatenate([np.tile(np.arange(width), samples), reached])
    table["agent"] = data.agents[agent]
    if data.groups is not None:
        table["group"] = data.groups[agent] + 1
    opinions = (
        data.values.ravel().view(np.int8) if data.values.dtype == bool else data.values.ravel()
    )
    table["opinion"] = data.labelled(
        np.append(opinions, np.full(len(campaign), np.nan)) if len(campaign) else opinions
    )
    if len(spent):
        at_samples = np.zeros((samples, width))
        at_samples[spent.row[~between]] = spent.spend[~between]
        table["spend"] = np.append(at_samples, spent.spend[campaign, reached])
    return pd.DataFrame(table | dict(zip(data.driver_names, data.drivers[row].T, strict=True)))
