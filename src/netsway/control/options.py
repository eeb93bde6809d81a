"""What a user asks of a plan, as values. The fields are the keywords of `plan`."""

import datetime as dt
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from netsway.arrays import Array
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option

Numbers: TypeAlias = float | Sequence[float] | Array
Keyed: TypeAlias = Numbers | Mapping[Any, float] | pd.Series
"""One number, or one for each agent, group or topic."""
Span: TypeAlias = float | str | dt.timedelta
Dates: TypeAlias = Sequence[Any] | Array | pd.Index
Groups: TypeAlias = Sequence[Any] | Mapping[Any, Any] | Array | pd.Series
Agents: TypeAlias = Hashable | Sequence[Hashable] | pd.Index
Opinions: TypeAlias = Keyed | pd.DataFrame | Observations | str | PathLike[str] | None

DRAWS = 32  # Networks that a plan is chosen on. Its time grows in proportion.
METHODS = ("search", "water-filling")
OBJECTIVES = ("lasting", "final", "average")


@dataclass(frozen=True, eq=False)
class Objective:
    """Where opinions should go, whose count, and when the distance is taken."""

    goal: Any  # Keyed, a table by topic, or a word.
    kind: str | None = None
    horizon: Span | None = None
    weights: Keyed | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            _choose("objective", self.kind, OBJECTIVES)


@dataclass(frozen=True, eq=False)
class Schedule:
    """When the campaigns are."""

    campaigns: int | None = None
    gap: Span | Sequence[Span] | None = None
    dates: Dates | None = None


@dataclass(frozen=True, eq=False)
class Limits:
    """How far a contact moves someone, what it costs, and how much may be spent on whom."""

    cap: Keyed
    budget: float | None = None
    price: Keyed | None = None
    contacts: Numbers | None = None
    per_person: Keyed | None = None
    per_campaign: Numbers | None = None
    groups: Groups | None = None
    group_budgets: Keyed | None = None
    exclude: Agents = None
    include: Agents = None


@dataclass(frozen=True, eq=False)
class PlanOptions:
    objective: Objective
    schedule: Schedule
    limits: Limits
    method: str = "search"
    draws: int = DRAWS

    def __post_init__(self) -> None:
        _choose("method", self.method, METHODS)

    @classmethod
    def of(cls, **keywords: Any) -> "PlanOptions":
        """Sort the keywords of `plan` into their parts. One that is None takes its default."""
        if unknown := sorted(keywords.keys() - PLAN_KEYWORDS):
            raise NetswayError(
                "A plan has no option {name}. Check its spelling.",
                "unknown-option",
                name=unknown[0],
                choices=sorted(PLAN_KEYWORDS),
            )
        given = {name: value for name, value in keywords.items() if value is not None}
        if missing := [name for name in ("goal", "cap") if name not in given]:
            raise NetswayError(
                "A plan needs {goal}, the opinion to move toward, and {cap}, the share of the way "
                "there that one contact moves a person. Give {option}.",
                "missing-option",
                goal=Option("goal"),
                cap=Option("cap"),
                option=Option(missing[0]),
            )

        def taken(part: type) -> dict[str, Any]:
            return {name: given.pop(name) for name in _names(part) & given.keys()}

        objective = Objective(kind=given.pop("objective", None), **taken(Objective))
        return cls(objective, Schedule(**taken(Schedule)), Limits(**taken(Limits)), **given)


def _names(*parts: type) -> frozenset[str]:
    return frozenset(field.name for part in parts for field in fields(part))


PLAN_KEYWORDS = _names(Objective, Schedule, Limits) - {"kind"} | {"objective", "method", "draws"}


def _choose(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise NetswayError(
            "{name} is {value!r}. Choose one of {listed}.",
            "unknown-choice",
            name=name,
            value=value,
            listed=", ".join(choices),
            choices=choices,
        )
