"""`plot`: one verb that draws any result."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from netsway.analysis.communities import communities
from netsway.analysis.influence import influence
from netsway.control.result import Plan
from netsway.data.observations import Observations, as_observations
from netsway.errors import NetswayError
from netsway.model.network import Network
from netsway.views.history import draw_changes, draw_observations
from netsway.views.influence import draw_influence
from netsway.views.network import draw_network
from netsway.views.plan import draw_plan

_OPTIONS: dict[Callable[..., object], tuple[str, ...]] = {
    draw_observations: ("run", "changes"),
    draw_network: ("groups", "sizes", "positions", "labels"),
    draw_influence: ("top",),
    draw_plan: (),
    draw_changes: ("top",),
}


def plot(result: object, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw a result on `ax`, or on a new pyplot figure, and return the axes.

    | Result | Drawing | Options |
    |---|---|---|
    | observations | opinions over time | `run` (a position; the last by default) |
    | a network | arrows from source to listener | `groups`, `sizes`, `labels`, `positions` |
    | `influence(net)` | bars with intervals | `top` |
    | a plan | the distance from the goal, with and without it | |
    | `changes(data)` | weights before and after | `top` |

    A network is coloured by community and sized by influence, unless told otherwise, or its
    verdict found no influence.
    """
    draw, subject = _drawing(result)
    if unknown := options.keys() - set(_OPTIONS[draw]):
        known = ", ".join(_OPTIONS[draw] or ["none"])
        raise NetswayError(f"This drawing has no option {min(unknown)}. Its options: {known}.")
    if isinstance(subject, Network) and subject.influence_found is not False:
        if "groups" not in options:
            options["groups"] = communities(subject)
        if "sizes" not in options:
            options["sizes"] = influence(subject)["influence"].abs()
    if ax is None:
        from matplotlib import pyplot

        size = (6, 6) if isinstance(subject, Network) else (6, 4)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    draw(ax, subject, **options)
    return ax


def _drawing(result: object) -> tuple[Callable[..., object], object]:
    if isinstance(result, Network):
        return draw_network, result
    if isinstance(result, Plan):
        return draw_plan, result
    if isinstance(result, pd.Series) and result.name == "influence":
        return draw_influence, result.to_frame()
    if isinstance(result, pd.DataFrame) and "influence" in result:
        return draw_influence, result
    if isinstance(edges := getattr(result, "edges", None), pd.DataFrame):
        return draw_changes, edges
    if isinstance(result, Observations | pd.DataFrame | np.ndarray | list | dict):
        return draw_observations, as_observations(result)
    raise NetswayError(
        f"plot cannot draw a {type(result).__name__}. "
        "Give observations, a network, an influence table, a plan, or changes."
    )
