"""The methods that find ties: netsway and its peers, each run by `worker` in a fresh process.

A method's module has:
- `VERSION`, naming the library;
- `fit(series, task)`, which turns an array (steps, agents) into its evidence;
- `SETTINGS`, by name: functions from that evidence to a matrix [source, target] of ties;
- `SYMMETRIC`, the same for a user who knows that every tie is returned.
"""

import math
from dataclasses import dataclass
from typing import Any


@dataclass
class Task:
    undirected: bool = False
    candidates: Any = None
    seed: int = 0
    limit: float = math.inf  # Seconds, for a method that can stop early and still answer.
    stopped: bool = False  # That method sets this when it does.


class CannotFit(Exception):
    """The method has no answer for data of this shape."""
