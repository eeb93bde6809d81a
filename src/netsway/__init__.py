"""Learn who influences whom from opinions over time, and plan campaigns on a budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netsway.analysis.changes import changes as changes
    from netsway.analysis.communities import communities as communities
    from netsway.analysis.influence import influence as influence
    from netsway.analysis.reduction import reduce as reduce
    from netsway.analysis.validation import validate as validate
    from netsway.control.plan import evaluate as evaluate
    from netsway.control.plan import plan as plan
    from netsway.control.steer import steer as steer
    from netsway.data.observations import Observations as Observations
    from netsway.data.read import read as read
    from netsway.errors import NetswayError as NetswayError
    from netsway.inference.infer import infer as infer
    from netsway.information.delayed import delayed_information as delayed_information
    from netsway.information.multi import multi_information as multi_information
    from netsway.model.network import Network as Network
    from netsway.model.saved import load as load
    from netsway.simulation.simulate import simulate as simulate
    from netsway.views.plot import plot as plot
    from netsway.views.report import report as report

__version__ = "0.1.0"

# Names load on first use, so that `netsway --help` does not wait for pandas or numba.
_HOMES = {
    "NetswayError": "errors",
    "Network": "model.network",
    "Observations": "data.observations",
    "changes": "analysis.changes",
    "communities": "analysis.communities",
    "delayed_information": "information.delayed",
    "evaluate": "control.plan",
    "infer": "inference.infer",
    "influence": "analysis.influence",
    "load": "model.saved",
    "multi_information": "information.multi",
    "plan": "control.plan",
    "plot": "views.plot",
    "read": "data.read",
    "reduce": "analysis.reduction",
    "report": "views.report",
    "simulate": "simulation.simulate",
    "steer": "control.steer",
    "validate": "analysis.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsway' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"netsway.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
