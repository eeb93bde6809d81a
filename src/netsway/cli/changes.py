"""`netsway changes`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from netsway.cli.inputs import Reading
from netsway.cli.options import Inference, Table, flag, given
from netsway.cli.output import Output
from netsway.errors import NetswayError
from netsway.workflow.saving import SAVED

if TYPE_CHECKING:
    from netsway.data.observations import Observations

SLIDING = "Delayed information over a sliding window"


@dataclass(frozen=True)
class Searching(Inference):
    """The flags of inference, without those that a search for changes has no use for."""

    method: None = field(default=None, init=False)
    no_check: bool = field(default=False, init=False)


@dataclass(frozen=True)
class Sliding:
    window: Annotated[
        int | None, flag(SLIDING, "STEPS", "Show the information in windows this wide instead.")
    ] = None
    stride: Annotated[
        int | None, flag(SLIDING, "STEPS", "Between windows. By default a tenth of one.")
    ] = None
    delay: Annotated[int | None, flag(SLIDING, "STEPS", "From source to target; 1 by default.")] = (
        None
    )
    pairs: Annotated[
        int | None, flag(SLIDING, "N", "Follow the N pairs that move most; 10 by default.", min=1)
    ] = None


def changes(
    file: Table, reading: Reading, inference: Searching, sliding: Sliding, out: Output
) -> None:
    """Find when the ties changed, and which appeared, vanished or changed weight.

    \b
    Example:
      netsway changes opinions.csv
      netsway changes votes.csv --window 500 --format csv
    """
    from netsway.analysis.changes.detect import find_changes
    from netsway.workflow.groups import narrowed
    from netsway.workflow.screening import prepare

    if (asked := given(sliding)) and sliding.window is None:
        raise NetswayError(f"--{min(asked)} belongs to the sliding window. Give --window too.")
    if file.suffix.lower() == SAVED:
        raise NetswayError(f"{file} is a network, which has no past. Give opinions over time.")
    with inference.options() as options:
        whole = reading.under(inference.dynamics).read(file)
        data, options = narrowed(inference.timed(whole), options, reading.picked())
        out.say(data.summary, *data.notes)
        table = prepare(data, options)
        out.say(*(note for note in table.notes if note not in data.notes))
        if asked:
            _slide(table.pooled, asked, out)
            return
        found = find_changes(table.pooled, None, table.options)
    out.say(*found.summary())
    out.result("edges", found.edges, times=found.times, checked=found.checked)


def _slide(data: "Observations", asked: dict[str, Any], out: Output) -> None:
    from netsway.analysis.changes.swings import largest_swings
    from netsway.information.window import sliding_information

    count = asked.pop("pairs", 10)
    pairs, series = largest_swings(sliding_information(data, **asked), count)
    out.say("Information also moves with noise and campaigns. Leave out --window for a test.")
    out.aside(pairs, "The pairs whose delayed information moved most, in nats")
    out.result("information", series, "In the window that ends at each time", pairs=pairs)
