"""Logs in which everyone posts at their own time: tell one from a panel, and pick its step."""

import math

import numpy as np

from netsway.arrays import Indices
from netsway.data.clock import duration
from netsway.data.limits import FULL, SPARSE
from netsway.data.options import Length
from netsway.data.pooling import Replies, pool_answers
from netsway.data.screening.suspects import suspect_cells
from netsway.data.screening.values import removal_note
from netsway.data.table import OpinionTable, Table
from netsway.errors import Message, Option

_SLACK = 1.001  # A wait that rounding left just short of a round step still gets that step.
_CALENDAR = [f"{n} seconds" for n in (1, 5, 15)] + [f"{n} minutes" for n in (1, 5, 15, 30)]
_CALENDAR += ["1 hour", "3 hours", "6 hours", "12 hours", "1 day", "2 days", "1 week", "2 weeks"]
_CALENDAR += ["1 month", "3 months", "1 year"]


def pool_log(
    frame: Table, answers: Replies, every: Length | None, genuine: list[float]
) -> Table | None:
    """Return a log as a panel, or None if `every` is not given and the answers are no log.

    Codes and wild values go first, since a mean would hide them, but for the `genuine` ones.
    """
    series = answers.agent * len(frame.runs) + frame.run_of(answers.row)
    order = np.lexsort((answers.row, series))
    answers = answers.take(order)
    starts = np.append(np.flatnonzero(np.diff(series[order], prepend=-1)), len(order))
    step = _natural_step(frame, answers.row, starts) if every is None else every
    if step is None:
        return None
    suspect = suspect_cells(answers.value[:, None], starts)[0]
    if frame.words is None and len(suspect := suspect[~np.isin(answers.value[suspect], genuine)]):
        note = removal_note(frame, *answers.take(suspect))
        frame = frame.replace(notes=(*frame.notes, note))
        answers = answers.take(np.delete(np.arange(len(order)), suspect))
    if every is None:
        note = Message(
            "People answer at their own times. The step is about the time between a person's "
            "answers; {every} sets another.",
            "log",
            every=Option("every"),
        )
        frame = frame.replace(notes=(*frame.notes, note))
    return pool_answers(frame, answers, step).replace(step_chosen=every is not None)


def _natural_step(frame: OpinionTable, rows: Indices, starts: Indices) -> Length | None:
    """Return the round step in which a person answers about once, or None for a panel."""
    first, last = rows[starts[:-1]], rows[starts[1:] - 1]
    returns = np.count_nonzero(np.diff(rows) > 0) - np.count_nonzero(first[1:] > last[:-1])
    if not returns:
        return None
    filled = returns / (last - first).sum()
    gaps = np.diff(frame.times)[frame.steps()]
    # On a grid of days or waves, the shortest gap between samples is also a common one.
    off_grid = len(rows) < 1.5 * len(frame.times) and 4 * gaps.min() < np.median(gaps)
    if filled > (FULL if off_grid else SPARSE):
        return None
    wait = (frame.times[last] - frame.times[first]).sum() / returns
    # Where most people pass through, longer steps keep the table in proportion to the log.
    wait = max(wait, SPARSE * gaps.sum() * len(frame.agents) / len(rows))
    wait = min(wait, gaps.sum() / len(frame.runs) / 2)
    if frame.clock.unit is None or wait < duration(_CALENDAR[0], frame.clock.unit, "every"):
        power = 10.0 ** math.floor(math.log10(wait))
        return float(f"{max(n * power for n in (1, 2, 5) if n * power <= wait * _SLACK):g}")
    return [step for step in _CALENDAR if duration(step, frame.clock.unit, "") <= wait * _SLACK][-1]
