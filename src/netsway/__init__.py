"""Learn who influences whom from opinions over time, and plan campaigns on a budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netsway.analysis.changes.monitor import Monitor as Monitor
    from netsway.analysis.communities import communities as communities
    from netsway.analysis.communities import describe_communities as describe_communities
    from netsway.analysis.communities import modularity as modularity
    from netsway.analysis.communities import seed_communities as seed_communities
    from netsway.analysis.diffusion import diffusion_centrality as diffusion_centrality
    from netsway.analysis.forcing import forcing as forcing
    from netsway.analysis.influence import influence as influence
    from netsway.analysis.rankings import rankings as rankings
    from netsway.analysis.reduction import reduce as reduce
    from netsway.control.budgets import budget_curve as budget_curve
    from netsway.control.budgets import least_budget as least_budget
    from netsway.control.by_group import grouping_loss as grouping_loss
    from netsway.control.plan import evaluate as evaluate
    from netsway.control.plan import plan as plan
    from netsway.control.result import Plan as Plan
    from netsway.control.rules import usual_rules as usual_rules
    from netsway.control.simulated import SimulatedSystem as SimulatedSystem
    from netsway.control.steer import steer as steer
    from netsway.control.trajectory import trajectory as trajectory
    from netsway.data.observations import Observations as Observations
    from netsway.data.read import read as read
    from netsway.data.read import read_groups as read_groups
    from netsway.errors import NetswayError as NetswayError
    from netsway.information.delayed import delayed_information as delayed_information
    from netsway.information.multi import multi_information as multi_information
    from netsway.information.significance import information_test as information_test
    from netsway.information.window import sliding_information as sliding_information
    from netsway.model.network import Network as Network
    from netsway.model.network import load as load
    from netsway.simulation.simulate import simulate as simulate
    from netsway.studies.control_trials import control_benchmark as control_benchmark
    from netsway.views.plot import plot as plot
    from netsway.views.report import report as report
    from netsway.workflow.effect.fitting import peer_effect as peer_effect
    from netsway.workflow.evidence import bootstrap as bootstrap
    from netsway.workflow.evidence import changes as changes
    from netsway.workflow.evidence import validate as validate
    from netsway.workflow.fitting import infer as infer
    from netsway.workflow.groups import infer_groups as infer_groups
    from netsway.workflow.nodes import with_nodes as with_nodes
    from netsway.workflow.planning import next_campaign as next_campaign

__version__ = "0.1.0"

# Names load on first use, so that `netsway --help` does not wait for pandas or numba.
_HOMES = {
    "Monitor": "analysis.changes.monitor",
    "NetswayError": "errors",
    "Network": "model.network",
    "Observations": "data.observations",
    "Plan": "control.result",
    "SimulatedSystem": "control.simulated",
    "bootstrap": "workflow.evidence",
    "budget_curve": "control.budgets",
    "changes": "workflow.evidence",
    "communities": "analysis.communities",
    "control_benchmark": "studies.control_trials",
    "delayed_information": "information.delayed",
    "describe_communities": "analysis.communities",
    "diffusion_centrality": "analysis.diffusion",
    "evaluate": "control.plan",
    "forcing": "analysis.forcing",
    "grouping_loss": "control.by_group",
    "infer": "workflow.fitting",
    "infer_groups": "workflow.groups",
    "influence": "analysis.influence",
    "information_test": "information.significance",
    "least_budget": "control.budgets",
    "load": "model.network",
    "modularity": "analysis.communities",
    "multi_information": "information.multi",
    "next_campaign": "workflow.planning",
    "peer_effect": "workflow.effect.fitting",
    "plan": "control.plan",
    "plot": "views.plot",
    "rankings": "analysis.rankings",
    "read": "data.read",
    "read_groups": "data.read",
    "reduce": "analysis.reduction",
    "report": "views.report",
    "seed_communities": "analysis.communities",
    "simulate": "simulation.simulate",
    "sliding_information": "information.window",
    "steer": "control.steer",
    "trajectory": "control.trajectory",
    "usual_rules": "control.rules",
    "validate": "workflow.evidence",
    "with_nodes": "workflow.nodes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'netsway' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"netsway.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
