"""Infer a network, check it on held-out data, and see whether it changed along the way."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from netsway.data.clock import time_text
from netsway.data.observations import Observations
from netsway.model.network import Network
from netsway.workflow.fitting import infer

if TYPE_CHECKING:
    from netsway.analysis.changes.detect import Changes
    from netsway.analysis.validation import Validation


@dataclass(frozen=True)
class CheckedFit:
    network: Network
    validation: "Validation | None" = None
    changes: "Changes | None" = None


def checked_fit(
    data: Observations, *, check: bool = True, present: bool = False, **options: Any
) -> CheckedFit:
    """Return the network with its verdict. `options` are those of `infer`.

    With `present`, a network that changed is fitted to the samples since its last change.
    """
    network, found = infer(data, **options), None
    if present:
        from netsway.analysis.changes.detect import changes

        found = changes(data, network=network, **options)
        if found.times:
            data = found.present
            network = infer(data, **options)
            note = (
                f"The ties last changed at {time_text(found.times[-1])}. "
                "This is the present network, fitted to the samples since then."
            )
            network = network.replace(notes=(note, *network.notes))
    if not check:
        return CheckedFit(network, None, found)

    from netsway.analysis.validation import validate

    validation = validate(data, network=network, **options)
    verdict = {"verdict": validation.verdict, "influence_found": validation.influence_found}
    return CheckedFit(network.replace(**verdict), validation, found)
