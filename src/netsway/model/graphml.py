"""Write GraphML line by line. networkx builds a tree of elements first, which is far slower."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from netsway.errors import NetswayError
from netsway.model.core import NetworkCore
from netsway.model.export import graph_parts
from netsway.runtime.writing import atomic

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


def to_graphml(net: NetworkCore, path: str | PathLike[str], min_probability: float) -> None:
    whole, nodes, edges = graph_parts(net, min_probability)
    names = [
        quoteattr(_NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], str(name)))
        for name in net.agents.tolist()
    ]
    if len(set(names)) < len(names):
        raise NetswayError("Two agents' names read the same as text. Rename one to write GraphML.")
    ends = [[names[agent] for agent in edges.pop(end)] for end in ("source", "target")]
    graph = {key: [escape(v) if isinstance(v, str) else v] for key, v in whole.items()}
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        for scope, columns in (("graph", graph), ("node", nodes), ("edge", edges)):
            file.writelines(_keys(scope, columns))
        file.write('<graph edgedefault="directed">\n')
        file.writelines(_lines("{}\n", graph))
        file.writelines(_lines("<node id=%s>{}</node>\n", nodes, names))
        file.writelines(_lines("<edge source=%s target=%s>{}</edge>\n", edges, *ends))
        file.write("</graph>\n</graphml>\n")


def _keys(scope: str, columns: Mapping[str, list[Any]]) -> Iterator[str]:
    for key, values in columns.items():
        kind = _TYPES[type(values[0]) if values else float]
        yield f'<key id="{key}" for="{scope}" attr.name="{key}" attr.type="{kind}"/>\n'


def _lines(element: str, columns: Mapping[str, list[Any]], *ids: list[str]) -> Iterator[str]:
    """Yield an `element` for each row, with its `ids` for each %s and its data for the {}."""
    line = element.format("".join(f'<data key="{key}">%s</data>' for key in columns))
    return (line % row for row in zip(*ids, *columns.values(), strict=True))
