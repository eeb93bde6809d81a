"""Save a network in the format that the name of the file asks for."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The commands need the suffixes before they load NumPy.
    from pandas import DataFrame

    from netsway.model.network import Network

SAVED = ".netsway"
NETWORK_SUFFIXES = (SAVED, ".csv", ".graphml")


def save_network(network: "Network", path: Path, ties: "DataFrame", least: float = 0.5) -> None:
    """Save the whole model, a graph of the ties at least this probable, or the table `ties`."""
    from netsway.data.files import write_table

    if path.suffix.lower() == SAVED:
        network.save(path)
    elif path.suffix.lower() == ".graphml":
        network.to_graphml(path, least)
    else:
        write_table(ties, path)
