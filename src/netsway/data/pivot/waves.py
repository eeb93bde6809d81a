"""Find a survey's waves, where people answer at different moments of each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices, Vector
from netsway.data.clock import DAY

_FILLED = 0.5  # Waves have to fill this share of the table.
# Forms sent twice, as a share of the answers. Where people answer at random moments, a step that
# fills half of the table has 28% of second answers.
_REPEATS = 0.15
_CHANGED = 0.05  # The same, for second answers that differ from the first.
_MANY_TIMES = 1.25  # With fewer times than this to a wave, a changed answer is a wave of its own.


def find_waves(
    stamps: pd.Index, time: Array, run: Indices, agent: Array, answer: Vector
) -> tuple[str, pd.Index] | None:
    """Return the step in which people answer once, and the start of each stamp's wave, or None.

    `stamps` are sorted, and the arrays have an entry for each answer.
    """
    if not len(answer):
        return None
    samples = pd.unique(run * len(stamps) + time)
    agents = np.count_nonzero(np.bincount(agent))
    person = run * (int(agent.max()) + 1) + agent
    steps = list(_calendar(stamps, time)) if isinstance(stamps, pd.DatetimeIndex) else []
    if len(answer) * _MANY_TIMES < len(samples) * agents * (1 + _REPEATS):
        steps += _bursts(stamps, time, person)
    options = []
    for step, starts in steps:
        wave = starts.factorize()[0]
        waves = len(pd.unique(samples - samples % len(stamps) + wave[samples % len(stamps)]))
        fits = (1 - _REPEATS) * len(answer) <= waves * agents <= len(answer) / _FILLED
        if not (1 < waves < len(samples) and fits):
            continue
        cells = pd.DataFrame({"cell": person * len(stamps) + wave[time], "answer": answer})
        filled = cells["cell"].nunique()
        repeats, changed = len(answer) - filled, len(cells.drop_duplicates()) - filled
        allowed = _CHANGED * len(answer) if len(samples) >= _MANY_TIMES * waves else 0
        if repeats <= _REPEATS * len(answer) and changed <= allowed:
            options.append((repeats, waves, step, starts))
    return min(options, key=lambda option: option[:2])[2:] if options else None


def _calendar(stamps: pd.DatetimeIndex, time: Array) -> Iterator[tuple[str, pd.Index]]:
    """Yield each calendar step, with the start of the one in which each stamp falls."""
    days = stamps.normalize()
    yield "day", days
    # In another zone's time, or for night owls, a day ends in the quietest hours.
    within = np.unique((stamps - days) / DAY)
    quiet = np.diff(within, append=within[0] + 1)
    if quiet.argmax() < len(within) - 1:
        cut = within[quiet.argmax()] + quiet.max() / 2
        yield "day", (stamps - (cut - round(cut)) * DAY).normalize()
    for first in np.unique(days.day_of_week[np.bincount(time, minlength=len(days)) > 0]):
        starts = days - pd.to_timedelta((days.day_of_week - first) % 7, "D")
        yield f"week, from {starts[0].day_name()}", starts
    for step in ("month", "quarter", "year"):
        yield step, days.to_period(step[0].upper()).start_time


def _bursts(stamps: pd.Index, time: Array, person: Indices) -> Iterator[tuple[str, pd.Index]]:
    """Yield the bursts of answers, apart by over half of the time until one answers again."""
    dated = isinstance(stamps, pd.DatetimeIndex)
    clock = np.asarray((stamps - stamps[0].normalize()) / DAY if dated else stamps, float)
    order = np.lexsort((time, person))
    waits = np.diff(clock[time[order]])[np.diff(person[order]) == 0]
    if not len(waits):
        return
    pause = np.quantile(waits, _REPEATS) / 2
    first, _ = _clusters(clock, pause)
    starts = stamps[first]
    if dated and pause < 0.5:
        # Beeps at the same times each day keep those times, however late a day's first answer is.
        within, place = np.unique(clock % 1, return_inverse=True)
        opening, width = _clusters(within, pause)
        if width <= 2 * (clock - clock[first]).max():
            starts = stamps.normalize() + pd.to_timedelta(within[opening][place], "D").round("s")
        starts = starts.floor("5min") if pause * DAY > pd.Timedelta("5min") else starts
    elif dated:
        starts = starts.normalize()
    yield "burst of answers", starts


def _clusters(points: Vector, gap: float) -> tuple[Indices, float]:
    """Return the first of each sorted point's cluster, and the width of the widest cluster."""
    opens = np.diff(points, prepend=-np.inf) > gap
    first = np.flatnonzero(opens)[np.cumsum(opens) - 1]
    return first, float((points - points[first]).max())
