"""What a reader of a plan should know besides its figures."""

from collections.abc import Iterator

import numpy as np

from netsway.arrays import Matrix
from netsway.control.problem import Problem
from netsway.control.seeding.course import SeedingCourse
from netsway.data.names import listing
from netsway.errors import Message
from netsway.model.rise import Rise


def plan_notes(problem: Problem, shares: Matrix) -> Iterator[str]:
    setting = problem.situation
    net, ties = setting.net, setting.net.uncertainty
    # Data too short to tell get these notes too, so neither says that there is no influence.
    if not setting.spillover and net.dynamics.irreversible:
        yield Message(
            "No contagion could be confirmed, so the plan counts only those whom it contacts.",
            "no-spillover",
        )
    elif not setting.spillover:
        yield Message(
            "No influence between people could be confirmed, so no spill-over is counted. The plan "
            "reaches those farthest from the goal, and favours those in whom a nudge lasts.",
            "no-spillover",
        )
    elif ties is not None and not (net.openness.any() or (ties.probability >= 0.5).any()):
        yield Message(
            "No single tie could be confirmed. Expect this plan to move those whom it contacts, "
            "and do not count on them to move anyone in particular.",
            "no-ties",
        )
    if net.rise and isinstance(setting.course, SeedingCourse) and setting.course.rises:
        yield Message(_momentum(net.rise, setting.spillover), "momentum")
    if net.left_out:
        names = net.agents[~net.reachable].tolist()
        yield Message(
            "The plan leaves out {names}: it contacts nobody who has left, or whose answer never "
            "changes.",
            "left-out",
            names=listing(names, 10),
            agents=names,
        )
    if problem.response is not None:
        yield problem.response.note
    if problem.course.objective == "average" and setting.timing.objective is None:
        yield Message(
            "People drift back toward their own views, so the cost is averaged over the campaigns.",
            "averaged",
        )
    yield from _unspent(problem, shares)


def _unspent(problem: Problem, shares: Matrix) -> Iterator[str]:
    allowance = problem.allowance
    offered = min(
        np.inf if problem.budget is None else problem.budget, allowance.per_campaign.sum()
    )
    left = offered - allowance.spent(shares)
    if np.isfinite(offered) and left > 1e-6 * offered:
        unused = "contact is" if np.isclose(left, 1) else "contacts are"
        yield Message(
            "{left:,.6g} {what}: within the limits, more would not lower the cost.",
            "unspent",
            left=float(left),
            what=f"{unused} left unused" if allowance.whole else "is left unspent",
        )


def _momentum(rise: Rise, spillover: bool) -> str:
    if rise.credit and spillover:
        cause = (
            "Runs sped up as more people adopted, and not just with time. The expected gain "
            "credits seeds with that, as far as the data show it."
        )
    elif rise.unsettled or rise.credit:
        cause = (
            "Adoption sped up as more people adopted, which may be their doing or a common trend. "
            "The expected gain gives seeds no credit for it. Its range covers both readings, and "
            "so may be wide."
        )
    else:
        cause = "Adoption sped up with time. The plan expects that again, with seeds or without."
    return f"{cause} The comparison with the best plan is made at the run's mean rates."
