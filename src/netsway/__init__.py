"""Learn who influences whom from opinions over time, and plan campaigns on a budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netsway.analysis.changes import changes as changes
    from netsway.analysis.communities import communities as communities
    from netsway.analysis.influence import influence as influence
    from netsway.analysis.reduction import reduce as reduce
    from netsway.analysis.validation import validate as validate
    from netsway.control.by_group import grouping_loss as grouping_loss
    from netsway.control.compare import budget_curve as budget_curve
    from netsway.control.compare import least_budget as least_budget
    from netsway.control.compare import usual_rules as usual_rules
    from netsway.control.plan import evaluate as evaluate
    from netsway.control.plan import plan as plan
    from netsway.control.result import Plan as Plan
    from netsway.control.steer import steer as steer
    from netsway.control.trajectory import trajectory as trajectory
    from netsway.control.weekly import next_campaign as next_campaign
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
    "Plan": "control.result",
    "budget_curve": "control.compare",
    "changes": "analysis.changes",
    "communities": "analysis.communities",
    "delayed_information": "information.delayed",
    "evaluate": "control.plan",
    "grouping_loss": "control.by_group",
    "infer": "inference.infer",
    "influence": "analysis.influence",
    "least_budget": "control.compare",
    "load": "model.saved",
    "multi_information": "information.multi",
    "next_campaign": "control.weekly",
    "plan": "control.plan",
    "plot": "views.plot",
    "read": "data.read",
    "reduce": "analysis.reduction",
    "report": "views.report",
    "simulate": "simulation.simulate",
    "steer": "control.steer",
    "trajectory": "control.trajectory",
    "usual_rules": "control.compare",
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
