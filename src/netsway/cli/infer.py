"""`netsway infer`."""

from netsway.cli.options import Inference, Reading, Table
from netsway.cli.output import Output


def infer(file: Table, reading: Reading, inference: Inference, out: Output) -> None:
    """Find who listens to whom.

    \b
    Example:
      netsway infer opinions.csv
    """
    from netsway.inference.infer import infer as infer_network

    with inference.keywords() as options:
        network = infer_network(reading.read(file), **options)
    out.result("edges", network.edges())
