"""What a walk is built from: random numbers by key, and a heap of whole numbers."""

import numpy as np

from netsway.arrays import Array
from netsway.runtime.jit import subroutine

_U = np.uint64


@subroutine
def mixed(key: np.uint64, number: int) -> np.uint64:
    """Return output `number` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = key + _U(number) * _U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return z ^ (z >> _U(31))


@subroutine
def uniform(key: np.uint64, number: int) -> float:
    return (np.int64(mixed(key, number) >> _U(11)) + 0.5) * 2.0**-53


@subroutine
def push(heap: Array, size: int, entry: int) -> int:
    place = size
    while place and heap[(place - 1) >> 1] > entry:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = entry
    return size + 1


@subroutine
def pop(heap: Array, size: int) -> int:
    size -= 1
    entry, place = heap[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= entry:
            break
        heap[place], place = heap[child], child
    heap[place] = entry
    return size
