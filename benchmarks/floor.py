"""The least that any command could hold in memory: its libraries, and one trivial kernel."""

import click  # noqa: F401
import numba
import pandas  # noqa: F401
import scipy.sparse  # noqa: F401


@numba.njit(cache=True)
def successor(number):
    return number + 1


if __name__ == "__main__":
    successor(1)
