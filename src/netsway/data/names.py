"""Match the names that users give to the agents that the data hold."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from natsort import index_natsorted, ns

from netsway.arrays import Indices, Vector
from netsway.errors import NetswayError

_WHOLE_FLOAT = re.compile(r"(0|-?[1-9]\d*)\.0+")
_SEPARATOR = re.compile(r"[,،，、]|\sand\s")
_RIGHT_TO_LEFT = frozenset({"R", "AL", "AN", "RLE", "RLO", "RLI"})


def name_key(name: object) -> str:
    """Return the text by which a name is matched: 7, "7" and "7.0" agree, and "007" differs."""
    text = unicodedata.normalize("NFC", str(name)).replace("\xa0", " ").rstrip("\0").strip()
    whole = _WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def listing(names: Iterable[object], most: int = 5) -> str:
    """Return the first few names, for a message."""
    names = list(names)
    shown = ", ".join(in_sentence(printable(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def in_sentence(name: str) -> str:
    """Return a name that reads as one among others, and that stays in its place.

    Without Unicode's isolates, two right-to-left names in a row would swap places.
    """
    text = f"\u2068{name}\u2069" if right_to_left(name) else name
    return f"“{text}”" if _SEPARATOR.search(name) else text


def right_to_left(text: str) -> bool:
    return not _RIGHT_TO_LEFT.isdisjoint(map(unicodedata.bidirectional, text))


def printable(name: object) -> str:
    """Return a user's text in short, with control characters spelled out."""
    text = str(name)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= 60 else text[:57] + "..."


def positions(agents: pd.Index, names: Iterable[object]) -> Indices:
    """Return the position in `agents` of each name, or -1 for one that is not there."""
    wanted = _as_index(names)
    if wanted.equals(agents):
        return np.arange(len(agents))
    codes, distinct = wanted.factorize(use_na_sentinel=False)
    found = agents.get_indexer(distinct).astype(np.int64)
    if (unmatched := found < 0).any():
        position = {name_key(agent): i for i, agent in enumerate(agents.tolist())}
        found[unmatched] = [
            position.get(name_key(name), -1) for name in distinct[unmatched].tolist()
        ]
    return found[codes]


def locate(agents: pd.Index, names: Iterable[object], what: str) -> Indices:
    """Return `positions`, and refuse an unknown name. `what` says where the names came from."""
    found = positions(agents, wanted := _as_index(names))
    if (found < 0).any():
        raise NetswayError(
            f"Unknown agent in {what}: {listing(wanted[found < 0].unique())}. "
            f"The agents are {listing(agents)}. Correct the name, or remove it."
        )
    return found


def _as_index(names: Iterable[object]) -> pd.Index:
    if not isinstance(names, pd.Index | pd.Series | np.ndarray):
        names = (
            [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
        )
    return pd.Index(names, tupleize_cols=False)


def by_agent(agents: pd.Index, value: Any, what: str, default: float | None = None) -> Vector:
    """Return one float per agent, from a scalar, a Series or dict by agent, or an array in order.

    Agents that a Series or dict leaves out get `default`; without one they are an error.
    """
    if isinstance(value, Mapping):
        value = pd.Series(list(value.values()), pd.Index(list(value), tupleize_cols=False))
    labelled = isinstance(value, pd.Series)
    try:
        numbers = value.to_numpy(float, na_value=np.nan) if labelled else np.array(value, float)
    except (TypeError, ValueError) as error:
        raise NetswayError(
            f"Only numbers can go in {what} ({error}). Give one per agent."
        ) from None
    if not labelled:
        if numbers.shape not in ((), (len(agents),)):
            raise NetswayError(
                f"There are {len(agents):,} agents, but the shape of {what} is {numbers.shape}. "
                "Give one number, one per agent in their order, or a Series by agent."
            )
        return np.full(len(agents), numbers)
    places = locate(agents, value.index, what)
    given = np.bincount(places, minlength=len(agents))
    if (given > 1).any():
        raise NetswayError(
            f"Listed twice in {what}: {listing(agents[given > 1])}. Keep one value each."
        )
    if default is None and not given.all():
        raise NetswayError(
            f"No value in {what} for {listing(agents[given == 0])}. Give one for every agent."
        )
    result = np.full(len(agents), default, dtype=float)
    result[places] = numbers
    return result


def natural_order(names: pd.Index) -> Indices:
    """Return the positions that sort names as people do: a2 before a10."""
    if names.dtype.kind in "iuf":
        return names.argsort()
    texts = list(map(str, names.tolist()))
    return np.array(index_natsorted(texts, alg=ns.PRESORT), np.int64)
