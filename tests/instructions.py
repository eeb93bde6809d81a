"""Slow, obvious twins of the machine instructions that kernels call."""

import numpy as np


def _bits(words, row):
    return np.unpackbits(row[:words].view(np.uint8), bitorder="little") > 0


def popcount(word):
    return int(word).bit_count()


def write_where(words, mask, base, step, out):
    out[: 64 * words] = base + step * _bits(words, mask)


def add_where(words, mask, value, out):
    out[: 64 * words][_bits(words, mask)] += value


def sum_where(words, mask, values):
    return values[: 64 * words][_bits(words, mask)].sum()


def write_digit(words, levels, digit, plane):
    assert len(plane) >= words
    digits = levels[: 64 * words] >> digit & 1
    plane[:words] = np.packbits(digits, bitorder="little").view(np.uint64)


def sum_of_levels(words, a, b, digits, planes):
    counts = np.bitwise_count(planes[: digits * words].reshape(-1, words) & a[:words] & b[:words])
    return int(counts.sum(axis=1, dtype=int) @ 2 ** np.arange(digits)[::-1])


TWINS = popcount, write_where, add_where, sum_where, write_digit, sum_of_levels
