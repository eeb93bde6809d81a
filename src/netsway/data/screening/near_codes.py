"""Ask about codes too near the scale to stand clear of it: -1 beside 0 to 10, 8 beside 1 to 7.

Opinions last, so a person's answers before and after an extreme one lean the same way. Those
around a code for "no answer" do not.
"""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.names import listing
from netsway.data.screening.missing_codes import CHANCE
from netsway.errors import Message, NetswayError, Option

_SAMPLE = 200_000  # Cells that are enough to tell.
_SCALE_TOPS = (7, 5, 4)  # Of the usual scales that leave single digits free for codes.
_FEWEST = 5  # A mean of fewer answers is far from normal.


def near_code_notes(values: Array, starts: Indices, genuine: list[float]) -> list[Message]:
    """Stop at answers that act like codes, and name those that only look so, but for `genuine`."""
    values = values[: max(_SAMPLE // values.shape[1], 3)].astype(float)
    levels = np.unique(values[values == values])
    if len(levels) < 3 or (levels % 1).any():
        return []
    notes = []
    for codes, rest in _splits(levels):
        if np.isin(codes, genuine).any():
            continue
        names = [f"{code:g}" for code in codes]
        facts = {
            "listed": listing(names),
            "scale": f"{rest[0]:g} to {rest[-1]:g}",
            "gap": Option("values", dict.fromkeys(names, np.nan)),
            "keep": Option("values", {names[0]: names[0]}),
            "values": tuple(codes.tolist()),
        }
        if _ignore_neighbours(values, starts, codes, rest):
            raise NetswayError(
                "Beside answers from {scale}, {listed} may stand for no answer: people's answers "
                "before and after do not lean that way. If so, give {gap}. If not, give {keep}.",
                "unclear-code",
                **facts,
            )
        apart = np.abs(codes[:, None] - rest).min() > 1 and codes[0] != 6
        if apart or (names == ["-1"] and rest[-1] >= min(_SCALE_TOPS)):
            template = "Took {listed} as given, beside answers from {scale}. For no answer: {gap}."
            notes.append(Message(template, "possible-code", **facts))
    return notes[:1]


def _splits(levels: Vector) -> Iterator[tuple[Vector, Vector]]:
    """Yield the levels that could be codes, with the scale that would be left."""
    scale = levels[levels >= 0]
    lopsided = len(scale) > 1 and (levels[-1] > -levels[0] or scale[0] == 1)
    if -9 <= levels[0] < 0 and lopsided and not np.array_equal(levels, -levels[::-1]):
        yield levels[levels < 0], scale
    for top in _SCALE_TOPS:
        if top in scale[2:] and max(top, 5) < levels[-1] <= 9 and (top > 4 or 5 not in scale):
            yield scale[scale > top], scale[scale <= top]


def _ignore_neighbours(values: Matrix, starts: Indices, codes: Vector, rest: Vector) -> bool:
    """Whether the answers around the codes lean less than those around the scale's near end.

    They must lean under half as far, and less by a one-sided test (Welch 1947).
    """
    marked = np.isin(values, codes)
    # A code beside itself counts as the scale's end, since people keep to an honest answer.
    outward = values.clip(rest[0], rest[-1]) * np.sign(codes[0] - rest[0])
    before, after = np.roll(outward, 1, axis=0), np.roll(outward, -1, axis=0)
    firsts = starts[starts < len(values)]
    before[firsts] = after[firsts - 1] = np.nan
    around = (np.fmin(before, after) + np.fmax(before, after)) / 2
    known = around == around
    if not known.any():
        return False
    lean = around - around[known].mean()
    at_end = ~marked & (outward >= np.nanquantile(outward[~marked], 0.9))
    coded, honest = lean[marked & known], lean[at_end & known]
    if min(len(coded), len(honest)) < _FEWEST:
        return False
    # A few coded cells may agree by chance, so their spread is at least that of the others.
    spread = max(coded.var(ddof=1), honest.var(ddof=1))
    error = np.sqrt(spread / len(coded) + honest.var(ddof=1) / len(honest))
    far = honest.mean() - coded.mean() > -NormalDist().inv_cdf(CHANCE) * error
    return bool(far and coded.mean() < honest.mean() / 2)
