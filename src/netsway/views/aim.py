"""What a plan aims at, in the words that suit its kind of data."""

from collections.abc import Callable
from typing import NamedTuple

from netsway.arrays import Array
from netsway.control.result import Plan
from netsway.errors import of_kind
from netsway.views.words import label, number, percent


class Aim(NamedTuple):
    goal: str
    contact: str
    """What one contact is taken to do."""
    measure: str
    """What the plan's cost is."""
    heading: str
    style: Callable[[float], str]

    @classmethod
    def of(cls, plan: Plan) -> "Aim":
        goals, caps = plan.problem.situation.goal, plan.problem.cap[plan.problem.cap > 0]
        strength = _range(caps, percent) if len(caps) else "0%"
        if plan.network.dynamics.irreversible:
            wanted, missing, heading = "adopt", "have not adopted", "Not adopted"
        elif (word := _goal_word(plan)) is not None:
            wanted, missing, heading = f"choose “{word}”", f"do not choose “{word}”", "Not won"
        elif plan.network.binary and goals.min() == goals.max() and goals.min() in (0, 1):
            answer = "yes" if goals.min() else "no"
            wanted, missing, heading = f"say {answer}", f"do not say {answer}", "Not won"
        else:
            return cls(
                f"The goal is an opinion of {_range(goals, number)}.",
                f"One contact is taken to move a person {strength} of the way there.",
                "mean distance from the goal",
                "Distance",
                number,
            )
        return cls(
            f"The goal is that people {wanted}.",
            f"One contact is taken to win a person over with a chance of {strength}.",
            f"share who {missing}",
            heading,
            lambda share: f"{number(100 * share)}%",
        )


def _goal_word(plan: Plan) -> str | None:
    """A plan toward a word is made on voters, and only its note keeps the word."""
    notes = of_kind(plan.notes, "goal-word")
    return label(notes[0].facts["word"]) if notes else None


def _range(values: Array, style: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys([style(values.min()), style(values.max())]))
