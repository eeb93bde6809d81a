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

    def both(test: Callable[[Array], Array]) -> tuple[Words, Words]:
        if 0 < len(rows) == len(values) - delay:  # One run: pack once, and shift.
            words = _pack(values, test)
            return _window(words, 0, len(rows)), _window(words, delay, len(rows))
        return _pack(values, test, rows), _pack(values, test, rows + delay)

    before, after = both(lambda part: part == 1)
    known = (None, None) if complete else both(lambda part: part == part)
    return BitPairs(before, after, known[0], known[1], len(rows), lambda: rows)


def ensemble_pairs(bits: Words, runs: int, delay: int) -> BitPairs:
    """Pair up samples that are packed across runs, as (steps, agents, words)."""
    steps, agents, _ = bits.shape
    pairs, (whole, rest) = max(steps - delay, 0), divmod(runs, 64)

    def side(part: Words) -> Words:
        # Full words move as they are. The runs of a last, part-filled word are packed again.
        words = np.empty((agents, -(-pairs * runs // 64)), np.uint64)
        head = words[:, : pairs * whole].reshape(agents, pairs, whole)
        head[:] = part[:, :, :whole].transpose(1, 0, 2)
        if rest:
            tail = unpack(part[:, :, whole:], rest).reshape(-1, agents)
            words[:, pairs * whole :] = _pack(tail, lambda cells: cells == 1)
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


def _pack(values: Array, test: Callable[[Array], Array], rows: Indices | None = None) -> Words:
    """Pack `test` of the samples along time. `np.packbits` is slow across rows."""
    count, agents = len(values if rows is None else rows), values.shape[1]
    octets = np.zeros((-(-count // 64) * 8, agents), np.uint8)
    place_values = (1 << np.arange(8)).astype(np.uint8)[:, None]
    for block in blocks(count, agents):
        flags = test(values[block if rows is None else rows[block]]).view(np.uint8)
        if short := -len(flags) % 8:
            flags = np.concatenate([flags, np.zeros((short, agents), np.uint8)])
        eights = flags.reshape(-1, 8, agents) * place_values
        np.bitwise_or.reduce(eights, axis=1, out=octets[block.start // 8 :][: len(eights)])
    by_word = np.ascontiguousarray(octets.reshape(-1, 8, agents).transpose(0, 2, 1))
    return np.ascontiguousarray(by_word.view(np.uint64)[:, :, 0].T)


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
