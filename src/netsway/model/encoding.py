"""Names, messages and small tables as JSON, and back."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from netsway.errors import Message, NetswayError, Option, worded

Json: TypeAlias = Any


def encode(label: object) -> Json:
    if label is None or isinstance(label, str | int | float):
        return label
    if isinstance(label, np.integer | np.floating | np.bool_):
        return label.item()
    if isinstance(label, tuple):
        return [encode(part) for part in label]
    if isinstance(label, pd.Timestamp):
        return {"date": label.isoformat()}
    raise NetswayError(
        f"The name {label!r} is a {type(label).__name__}, which a network file cannot hold. "
        "Use text, numbers, timestamps or tuples of them as names."
    )


def decode(label: Json) -> Hashable:
    if isinstance(label, list):
        return tuple(decode(part) for part in label)
    return pd.Timestamp(label["date"]) if isinstance(label, dict) else label


def encode_index(index: pd.Index) -> Json:
    return {"name": encode(index.name), "values": [encode(label) for label in index.tolist()]}


def decode_index(entry: Json) -> pd.Index:
    labels = [decode(label) for label in entry["values"]]
    return pd.Index(labels, name=decode(entry["name"]), tupleize_cols=False)


def encode_table(table: pd.DataFrame) -> Json:
    cells = table.astype(object).where(table.notna(), None)
    return {
        "index": encode_index(table.index),
        "columns": [
            [encode(name), str(table[name].dtype), [encode(cell) for cell in cells[name]]]
            for name in table
        ],
    }


def decode_table(entry: Json) -> pd.DataFrame:
    index = decode_index(entry["index"])
    columns = {
        decode(name): pd.Series([decode(cell) for cell in cells], index, dtype)
        for name, dtype, cells in entry["columns"]
    }
    return pd.DataFrame(columns, index)


def encode_message(text: str) -> Json:
    """Keep the wording, the kind, and the facts. Only options are left to be filled in."""
    if not isinstance(text, Message):
        return text
    facts = {name: _encode_fact(fact) for name, fact in text.facts.items()}
    return {"pieces": _pieces(text), "kind": text.kind, "facts": facts}


def decode_message(entry: Json) -> str:
    """A file's text is never used as a format string, which could reach into its facts."""
    if isinstance(entry, str):
        return entry
    # Files that were opened and saved again may list their pieces among the facts.
    facts = {name: _decode_fact(fact) for name, fact in entry["facts"].items() if name[0] != "_"}
    pieces = [_decode_fact(piece) for piece in entry["pieces"]]
    if not facts:
        return Message("".join(pieces), entry["kind"])
    names = {repr(fact): name for name, fact in facts.items() if name.isidentifier()}
    template = ""
    for k, piece in enumerate(pieces):
        if isinstance(piece, Option):
            name = names.get(repr(piece), f"_{k}")  # It may belong to a message within this one.
            facts[name], template = piece, f"{template}{{{name}}}"
        else:
            template += piece.replace("{", "{{").replace("}", "}}")
    return Message(template, entry["kind"], **facts)


def _pieces(text: Message) -> list[Json]:
    """Return the message's plain stretches, with its options between them."""
    options: list[Option] = []

    def marked(option: Option) -> str:
        options.append(option)
        return f"\0{len(options) - 1}\0"

    parts = worded(text, marked).split("\0")
    if not options:
        return [str(text)]
    return [_encode_fact(options[int(part)] if k % 2 else part) for k, part in enumerate(parts)]


def _encode_fact(fact: object) -> Json:
    if isinstance(fact, Option):
        return {"option": fact.name, "value": _encode_fact(fact.value)}
    if isinstance(fact, list | tuple | pd.Index | np.ndarray):
        return [_encode_fact(part) for part in fact]
    try:
        return encode(fact)
    except NetswayError:
        return str(fact)


def _decode_fact(fact: Json) -> Any:
    if isinstance(fact, dict) and "option" in fact:
        return Option(fact["option"], _decode_fact(fact["value"]))
    return [_decode_fact(part) for part in fact] if isinstance(fact, list) else decode(fact)
