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
from netsway.model.core import Net, NetworkCore
from netsway.model.encoding import (
    decode,
    decode_index,
    decode_message,
    decode_table,
    encode,
    encode_index,
    encode_message,
    encode_table,
)
from netsway.model.findings import Verdict
from netsway.model.grouping import Reduction
from netsway.model.migration import with_rise
from netsway.model.parameters import VECTORS, Answers, Contagion, Drivers, News
from netsway.model.rise import Rise
from netsway.model.uncertainty import PER_TIE, Uncertainty
from netsway.model.vocabulary import Vocabulary
from netsway.runtime.memory import require_memory
from netsway.runtime.writing import atomic

VERSION = 3

_PLAIN = ("dynamics", "period", "unit", "middle")
_PLAIN_FINDINGS = (
    *("response", "free_response", "contact_size"),
    *("scale", "set_aside", "partial", "unweighted"),
)
_TABLES = ("models", "coefficients")
_GROUPS = {
    "news": News,
    "answers": Answers,
    "drivers": Drivers,
    "contagion": Contagion,
    "rise": Rise,
}
_OPTIONAL = ("base", "shock_persistence")  # Files of earlier versions may lack these terms.
_CSR = ("data", "indices", "indptr")
_ERRORS = ["groups", "people", "mean"]
_OTHER_FORMATS = (".json", ".csv", ".tsv", ".xlsx", ".parquet", ".graphml", ".gml", ".html")
_COMPRESS_BELOW = 4 << 20  # Larger networks are mostly random digits, and are wanted quickly.
_DAMAGE = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error)


def _holds_something_else(path: Path) -> bool:
    """A network does not know the file of its data, so any other kind of file is kept."""
    if path.suffix.lower() == ".netsway" or not path.is_file() or not path.stat().st_size:
        return False
    try:
        with ZipFile(path) as archive:
            return "header.npy" not in archive.namelist()
    except BadZipFile:
        return True


def save(net: NetworkCore, path: str | PathLike[str]) -> None:
    """Write a network whole, or leave `path` as it was."""
    if _holds_something_else(Path(path).expanduser()):
        raise NetswayError(
            "{path} exists, and is no saved network. End the name in .netsway.",
            "output-is-input",
            path=path,
        )
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise NetswayError(
            "{path} would hold netsway's own format, which no reader of {suffix} files can open. "
            "End the name in .netsway, or export the ties from edges() or to_networkx().",
            "bad-suffix",
            path=path,
            suffix=suffix,
        )
    header = {"format": "netsway", "version": VERSION} | _findings_header(net)
    header |= {key: getattr(net, key) for key in _PLAIN}
    arrays: dict[str, Any] = {name: getattr(net, name) for name in VECTORS}
    arrays |= {f"ties.{part}": getattr(net.ties_by_delay, part) for part in _CSR}
    for group in _GROUPS:
        parts = {} if (held := getattr(net, group)) is None else vars(held)
        arrays |= {f"{group}.{name}": part for name, part in parts.items()}
    header["lags"] = net.lags
    labels = {"agents": net.agents, "topics": net.topics}
    if net.vocabulary is not None:
        arrays |= {f"vocabulary.{name}": part for name, part in vars(net.vocabulary).items()}
        labels["words"] = arrays.pop("vocabulary.words")
    if net.topic_views is not None:
        arrays["topic_views"] = net.topic_views
    if (posterior := net.uncertainty) is not None:
        arrays |= {f"uncertainty.{name}": getattr(posterior, name) for name in PER_TIE}
        arrays |= {f"samples.{part}": getattr(posterior.samples, part) for part in _CSR}
        arrays |= {f"terms.{name}": draws for name, draws in posterior.terms.items()}
    if (reduction := net.reduction) is not None:
        labels["people"] = reduction.people
        arrays |= {"reduction.group": reduction.group, "reduction.share": reduction.share}
        arrays["reduction.errors"] = reduction.errors[_ERRORS].reset_index().to_numpy(float)
    header["labels"] = {
        key: encode_index(index) for key, index in labels.items() if index is not None
    }
    arrays = {name: array for name, array in arrays.items() if array is not None}
    text = json.dumps(header, default=lambda number: number.item())
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    small = sum(np.asarray(array).nbytes for array in arrays.values()) < _COMPRESS_BELOW
    with atomic(path) as draft, draft.open("wb") as file:
        (np.savez_compressed if small else np.savez)(file, **arrays)


def _findings_header(net: NetworkCore) -> dict[str, Any]:
    findings = net.findings
    header = {key: getattr(findings, key) for key in _PLAIN_FINDINGS}
    header["notes"] = [encode_message(note) for note in findings.notes]
    header["left_out"] = [
        [encode(who), encode_message(why)] for who, why in findings.left_out.items()
    ]
    for name in _TABLES:
        header[name] = None if (table := getattr(net, name)) is None else encode_table(table)
    if (verdict := findings.settled) is not None:
        header |= {"finding": verdict.finding, "ruled_out": verdict.ruled_out}
        header["verdict"] = encode_message(verdict.text)
    return header


def read_network(kind: type[Net], path: str | PathLike[str]) -> Net:
    """Read a file of any version so far. Nothing in it is ever run."""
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
            net = _network(kind, header, dict(archive))
            return with_rise(net) if header["version"] < 3 else net
    except _Refusal as refusal:
        raise NetswayError(str(refusal)) from None
    except (*_DAMAGE, AttributeError, IndexError, MemoryError) as error:
        raise NetswayError(
            f"{path} is damaged, or is not a saved network ({error}). Restore it from a copy, or "
            "infer and save the network again. An edge table opens with Network.from_edges.",
            "damaged",
        ) from None


class _Refusal(Exception):
    """A sound file that cannot be opened here, as opposed to a damaged one."""


def _network(kind: type[Net], header: dict[str, Any], arrays: dict[str, Array]) -> Net:
    labels = {key: decode_index(entry) for key, entry in header["labels"].items()}
    agents, lags = labels["agents"], header.get("lags", 0)
    size = len(agents)
    _require(size > 0 and agents.is_unique, "repeated agents")
    parts: dict[str, Any] = {name: arrays[name] for name in VECTORS if name not in _OPTIONAL}
    parts |= {name: arrays.get(name, 0.0) for name in _OPTIONAL}
    for key in header.keys() & {*_PLAIN, *_PLAIN_FINDINGS}:
        parts[key] = tuple(header[key]) if isinstance(header[key], list) else header[key]
    for group, build in _GROUPS.items():
        if members := _members(arrays, group):
            names = {"names": members["names"].tolist()} if "names" in members else {}
            parts[group] = build(**members | names)
    if "words" in labels:
        parts["vocabulary"] = Vocabulary(labels["words"], **_members(arrays, "vocabulary"))
    return kind(
        agents=agents,
        ties=_matrix(arrays, "ties", size, lags),
        topics=labels.get("topics"),
        topic_views=arrays.get("topic_views"),
        uncertainty=_uncertainty(arrays, size, lags) if "samples.data" in arrays else None,
        reduction=_reduction(arrays, labels["people"], size) if "people" in labels else None,
        notes=tuple(map(decode_message, header["notes"])),
        left_out={decode(who): decode_message(why) for who, why in header.get("left_out", [])},
        verdict=_verdict(header),
        **{name: decode_table(header[name]) for name in _TABLES if header.get(name)},
        **parts,
    )


def _verdict(header: dict[str, Any]) -> Verdict | None:
    if header.get("verdict") is None:
        return None
    # Version 1 knew two outcomes, and its second ruled no pull out.
    finding = header.get("finding", "found" if header.get("influence_found") else "unclear")
    return Verdict(finding, decode_message(header["verdict"]), header.get("ruled_out"))


def _members(arrays: dict[str, Array], group: str) -> dict[str, Any]:
    pairs = ((name.partition("."), array) for name, array in arrays.items())
    return {name: array for (prefix, _, name), array in pairs if prefix == group}


def _matrix(arrays: dict[str, Array], name: str, size: int, lags: int) -> csr_array:
    parts = tuple(arrays[f"{name}.{part}"] for part in _CSR)
    matrix = csr_array(parts, shape=(len(parts[2]) - 1, size * (lags + 1)))
    matrix.check_format(full_check=True)  # The kernels trust these indices.
    whole = matrix.shape[0] >= size and matrix.shape[0] % size == 0
    _require(whole and np.isfinite(matrix.data).all(), f"bad {name}")
    return matrix


def _uncertainty(arrays: dict[str, Array], size: int, lags: int) -> Uncertainty:
    per_tie, terms = _members(arrays, "uncertainty"), _members(arrays, "terms")
    samples = _matrix(arrays, "samples", size, lags)
    _require(
        all(values.shape == (len(per_tie["source"]),) for values in per_tie.values())
        and all(_within(per_tie[end], size) for end in ("listener", "source"))
        and all(draws.shape == (samples.shape[0] // size, size) for draws in terms.values()),
        "bad uncertainty",
    )
    return Uncertainty(samples=samples, terms=terms, lags=lags, **per_tie)


def _reduction(arrays: dict[str, Array], people: pd.Index, size: int) -> Reduction:
    group, share = arrays["reduction.group"], arrays["reduction.share"]
    _require(group.shape == share.shape == (len(people),) and _within(group, size), "bad groups")
    errors = pd.DataFrame(arrays["reduction.errors"], columns=["horizon", *_ERRORS])
    return Reduction(people, group, share, errors.set_index("horizon"))


def _within(positions: Array, size: int) -> bool:
    return positions.dtype.kind in "iu" and bool(((positions >= 0) & (positions < size)).all())


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
