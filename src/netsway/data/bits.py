"""Yes/no opinions packed 64 to a word, so that a popcount compares two agents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from netsway.arrays import Array, Indices, Words

_BLOCK_CELLS = 1 << 17  # A block and its temporaries stay in the cache.


@dataclass(frozen=True, eq=False)
class BitPairs:
    """Pairs of samples, one a bit position, in C-contiguous words of shape (agents, words).

    Padding and missing opinions are zero bits. `*_known` are None when nothing is missing.
    `rows()` gives the earlier sample of each of the `count` positions.
    """

    before: Words
    after: Words
    before_known: Words | None
    after_known: Words | None
    count: int
    rows: Callable[[], Indices]


def blocks(count: int, width: int) -> Iterator[slice]:
    """Cut `count` rows of `width` cells into small slices that start at multiples of 8."""
    step = max(_BLOCK_CELLS // max(width, 1) // 8, 1) * 8
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def is_binary(values: Array) -> bool:
    """Return whether every known value is 0 or 1."""
    if values.dtype.itemsize == 1:
        return bool(values.view(np.uint8).max() <= 1)
    parts = (values[rows] for rows in blocks(*values.shape))
    return not any(((part != 0) & (part != 1) & (part == part)).any() for part in parts)


def sample_pairs(values: Array, rows: Indices, delay: int, complete: bool) -> BitPairs:
    """Pack the samples at `rows` and `delay` later."""
    from netsway.data.packing import pack_samples

    def both(known: bool) -> tuple[Words, Words]:
        if 0 < len(rows) == len(values) - delay:  # One run: pack once, and shift.
            words = pack_samples(values, np.arange(len(values)), known)
            return _window(words, 0, len(rows)), _window(words, delay, len(rows))
        return pack_samples(values, rows, known), pack_samples(values, rows + delay, known)

    before, after = both(False)
    known = (None, None) if complete else both(True)
    return BitPairs(before, after, known[0], known[1], len(rows), lambda: rows)


def ensemble_pairs(bits: Words, runs: int, delay: int) -> BitPairs:
    """Pair up samples that are packed across runs, as (steps, agents, words)."""
    from netsway.data.packing import pack_samples

    steps, agents, _ = bits.shape
    pairs, (whole, rest) = max(steps - delay, 0), divmod(runs, 64)

    def side(part: Words) -> Words:
        # Full words move as they are. The runs of a last, part-filled word are packed again.
        words = np.empty((agents, -(-pairs * runs // 64)), np.uint64)
        head = words[:, : pairs * whole].reshape(agents, pairs, whole)
        head[:] = part[:, :, :whole].transpose(1, 0, 2)
        if rest:
            tail = unpack(part[:, :, whole:], rest).reshape(-1, agents)
            words[:, pairs * whole :] = pack_samples(tail, np.arange(len(tail)), False)
        return words

    def rows() -> Indices:
        row = np.arange(runs)[:, None] * steps + np.arange(pairs)
        return np.concatenate([row[: 64 * whole].T.ravel(), row[64 * whole :].ravel()])

    return BitPairs(side(bits[:pairs]), side(bits[steps - pairs :]), None, None, pairs * runs, rows)


def unpack(bits: Words, runs: int) -> Array:
    """Return words of shape (steps, agents, words) as int8 of shape (runs, steps, agents)."""
    octets = np.ascontiguousarray(bits.view(np.uint8)[:, :, : -(-runs // 8)].transpose(2, 0, 1))
    cells = np.empty((runs, *bits.shape[:2]), np.uint8)
    for bit in range(min(runs, 8)):
        np.bitwise_and(octets[: len(cells[bit::8])] >> bit, 1, out=cells[bit::8])
    return cells.view(np.int8)


def shifted(words: Words, places: int) -> Words:
    """Return the rows without their first `places` bits, of which there are under 64."""
    if not places:
        return words
    moved = words >> np.uint64(places)
    moved[..., :-1] |= words[..., 1:] << np.uint64(64 - places)
    return moved


def _window(words: Words, start: int, count: int) -> Words:
    """Return `count` bits of each row, from position `start`."""
    window = shifted(words[:, start // 64 :], start % 64)[:, : -(-count // 64)].copy()
    window[:, -1] &= np.uint64((1 << (count - 1) % 64 + 1) - 1)
    return window
