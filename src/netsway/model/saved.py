"""The `.netsway` file: a zip of NumPy arrays and one JSON header, with no pickle."""

import json
import zlib
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from netsway.arrays import Array
from netsway.errors import NetswayError
from netsway.model.checks import positive_number
from netsway.model.grouping import Reduction
from netsway.model.network import VECTORS, Network
from netsway.model.uncertainty import TERMS, Uncertainty
from netsway.runtime.memory import require_memory
from netsway.runtime.writing import atomic

VERSION = 1

_PLAIN = (
    "dynamics",
    "period",
    "unit",
    "notes",
    "verdict",
    "influence_found",
    "response",
    "partial",
)
_PER_TIE = ("listener", "source", "probability", "weight", "low", "high")
_CSR = ("data", "indices", "indptr")
_ERRORS = ["groups", "people", "mean"]
_COMPRESS_BELOW = 4 << 20  # Larger networks are mostly random digits, and are wanted quickly.
_DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


def save(net: Network, path: str | PathLike[str]) -> None:
    """Write a network whole, or leave `path` as it was."""
    header = {"format": "netsway", "version": VERSION} | {key: getattr(net, key) for key in _PLAIN}
    arrays: dict[str, Any] = {name: getattr(net, name) for name in VECTORS}
    arrays |= {f"ties.{part}": getattr(net.ties, part) for part in _CSR}
    labels = {"agents": net.agents, "topics": net.topics}
    if net.topic_views is not None:
        arrays["topic_views"] = net.topic_views
    if (unsure := net.uncertainty) is not None:
        arrays |= {f"uncertainty.{name}": getattr(unsure, name) for name in _PER_TIE}
        arrays |= {f"samples.{part}": getattr(unsure.samples, part) for part in _CSR}
        arrays |= {f"terms.{name}": draws for name, draws in unsure.terms.items()}
    if (reduction := net.reduction) is not None:
        labels["people"] = reduction.people
        arrays |= {"reduction.group": reduction.group, "reduction.share": reduction.share}
        arrays["reduction.errors"] = reduction.errors[_ERRORS].reset_index().to_numpy(float)
    header["labels"] = {
        key: {"name": _encode(index.name), "values": [_encode(label) for label in index.tolist()]}
        for key, index in labels.items()
        if index is not None
    }
    text = json.dumps(header, default=lambda number: number.item())
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    small = sum(np.asarray(array).nbytes for array in arrays.values()) < _COMPRESS_BELOW
    with atomic(path) as draft, draft.open("wb") as file:
        (np.savez_compressed if small else np.savez)(file, **arrays)


def load(path: str | PathLike[str]) -> Network:
    """Read a network that `Network.save` wrote. Nothing in the file is ever run."""
    try:
        file = Path(path).expanduser().open("rb")
    except (OSError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "not a path"
        raise NetswayError(f"Cannot read {path}: {cause}. Check the file's name.") from None
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            _require(header["format"] == "netsway", "another format")
            if header["version"] > VERSION:
                raise _Refusal(
                    f"{path} is in version {header['version']} of the format, and this netsway "
                    f"reads up to version {VERSION}. Upgrade netsway to open it."
                )
            try:
                size = sum(member.file_size for member in ZipFile(file).infolist())
                require_memory(size, f"opening {path}", "Use a machine with more memory.")
            except NetswayError as error:
                raise _Refusal(str(error)) from None
            return _network(header, dict(archive))
    except _Refusal as refusal:
        raise NetswayError(str(refusal)) from None
    except (*_DAMAGE, AttributeError, MemoryError) as error:
        raise NetswayError(
            f"{path} is damaged, or is not a saved network ({error}). Restore it from a copy, or "
            "infer and save the network again. An edge table opens with Network.from_edges."
        ) from None


class _Refusal(Exception):
    """A sound file that cannot be opened here, as opposed to a damaged one."""


def _network(header: dict[str, Any], arrays: dict[str, Array]) -> Network:
    labels = {
        key: pd.Index(
            [_decode(label) for label in entry["values"]],
            name=_decode(entry["name"]),
            tupleize_cols=False,
        )
        for key, entry in header["labels"].items()
    }
    agents, topics = labels["agents"], labels.get("topics")
    size = len(agents)
    _require(size > 0 and agents.is_unique, "repeated agents")
    for name in (*VECTORS, "ties.data", "samples.data"):
        values = arrays.get(name, np.zeros(0))
        signed = name in ("view", "field", "inertia")
        _require(np.isfinite(values).all() and (signed or (values >= 0).all()), f"bad {name}")
    views = arrays.get("topic_views")
    _require(views is None or (topics is not None and views.shape == (len(topics), size)), "topics")
    plain: dict[str, Any] = {
        key: tuple(v) if isinstance(v := header[key], list) else v for key in _PLAIN
    }
    positive_number(plain["period"], "period")
    plain.update({name: arrays[name] for name in VECTORS})
    return Network(
        agents=agents,
        ties=_matrix(arrays, "ties", size),
        topics=topics,
        topic_views=views,
        uncertainty=_uncertainty(arrays, size) if "samples.data" in arrays else None,
        reduction=_reduction(arrays, labels["people"], size) if "people" in labels else None,
        **plain,
    )


def _matrix(arrays: dict[str, Array], name: str, size: int) -> csr_array:
    parts = tuple(arrays[f"{name}.{part}"] for part in _CSR)
    matrix = csr_array(parts, shape=(len(parts[2]) - 1, size))
    matrix.check_format(full_check=True)  # The kernels trust these indices.
    _require(matrix.shape[0] >= size and matrix.shape[0] % size == 0, f"bad {name}")
    return matrix


def _uncertainty(arrays: dict[str, Array], size: int) -> Uncertainty:
    per_tie = {name: arrays[f"uncertainty.{name}"] for name in _PER_TIE}
    samples = _matrix(arrays, "samples", size)
    terms = {name: arrays[f"terms.{name}"] for name in TERMS if f"terms.{name}" in arrays}
    _require(
        all(values.shape == (len(per_tie["source"]),) for values in per_tie.values())
        and all(_within(per_tie[end], size) for end in ("listener", "source"))
        and all(draws.shape == (samples.shape[0] // size, size) for draws in terms.values()),
        "bad uncertainty",
    )
    return Uncertainty(samples=samples, terms=terms, **per_tie)


def _reduction(arrays: dict[str, Array], people: pd.Index, size: int) -> Reduction:
    group, share = arrays["reduction.group"], arrays["reduction.share"]
    _require(group.shape == share.shape == (len(people),) and _within(group, size), "bad groups")
    errors = pd.DataFrame(arrays["reduction.errors"], columns=["horizon", *_ERRORS])
    return Reduction(people, group, share, errors.set_index("horizon"))


def _within(positions: Array, size: int) -> bool:
    return positions.dtype.kind in "iu" and bool(((positions >= 0) & (positions < size)).all())


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _encode(label: Any) -> Any:
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, np.integer | np.floating | np.bool_):
        return label.item()
    if isinstance(label, tuple):
        return [_encode(part) for part in label]
    if isinstance(label, pd.Timestamp):
        return {"date": label.isoformat()}
    raise NetswayError(
        f"The name {label!r} is a {type(label).__name__}, which a network file cannot hold. "
        "Use text, numbers, timestamps or tuples of them as names."
    )


def _decode(label: Any) -> Any:
    if isinstance(label, list):
        return tuple(_decode(part) for part in label)
    return pd.Timestamp(label["date"]) if isinstance(label, dict) else label
