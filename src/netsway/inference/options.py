"""What a user can tell a fit, as one value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any

import pandas as pd

from netsway.data.names import listing
from netsway.data.rosters import roster_for, roster_table
from netsway.errors import Message, NetswayError, Option
from netsway.inference.models import Model
from netsway.inference.search.shortlist import Roster
from netsway.model.dynamics import DYNAMICS

# Each method, with the settings of its own.
METHODS = {
    "bayes": (),
    "glo": ("penalty", "learning_rate", "iterations", "tolerance"),
    "mutual-information": ("at",),
}


@dataclass(frozen=True, eq=False)
class FitOptions:
    """Prior knowledge, the method, and where it runs. The fields are the keywords of `infer`."""

    dynamics: str = "auto"
    rate: float | None = None
    candidates: Any = None
    forbidden: Any = None
    undirected: bool = False
    everyone_sees_average: bool = False
    one_speaker: bool = False
    goal: Any = None
    method: str = "bayes"
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    workers: int | None = None
    client: Any = None
    kept: Model | None = None  # No keyword: a refit keeps the model that was chosen before.

    @classmethod
    def of(cls, **keywords: Any) -> "FitOptions":
        """Sort a caller's keywords into the fields, and the settings of the method.

        A roster may be a file or a table in any layout of a network.
        """
        for name in ("candidates", "forbidden"):
            roster = keywords.get(name)
            plain = isinstance(roster, pd.DataFrame) and set(roster) == {"source", "target"}
            if isinstance(roster, str | PathLike | pd.DataFrame) and not plain:
                keywords[name] = roster_table(roster)
        known = {part.name for part in fields(cls)} - {"settings", "kept"}
        settings = {name: value for name, value in keywords.items() if name not in known}
        return cls(settings=settings, **{name: keywords[name] for name in known & set(keywords)})

    def among(self, agents: pd.Index) -> tuple["FitOptions", list[Message]]:
        """Drop the candidates who are not `agents`. A roster of no others stays, to be refused."""
        if not isinstance(self.candidates, pd.DataFrame):
            return self, []
        inside, notes = roster_for(self.candidates, {}, agents, "the candidates roster")
        if not (notes and len(inside)):
            return self, []
        inside = inside.copy(deep=False)
        inside.attrs = {}  # Its notes have now been given.
        return replace(self, candidates=inside), notes

    def roster(self, agents: pd.Index) -> Roster:
        """Return the ties that these options allow, once they are narrowed by `among`."""
        return Roster.of(agents, self.candidates, self.forbidden, self.undirected)

    @property
    def worded(self) -> bool:
        """Whether the answers are to be taken as words."""
        return self.dynamics in DYNAMICS and DYNAMICS[self.dynamics].worded

    def check_rate_is_a_share(self) -> None:
        """Refuse a rate that cannot be the share of one step."""
        if self.rate and self.rate > 1:
            raise NetswayError(
                "A rate of {rate} does not suit step dynamics, where it is a share of one step. "
                "Give {option} at most 1, or leave it out.",
                "bad-option",
                rate=self.rate,
                option=Option("rate"),
            )

    def __post_init__(self) -> None:
        for name, known in (("dynamics", ("auto", *DYNAMICS)), ("method", tuple(METHODS))):
            if (value := getattr(self, name)) not in known:
                raise NetswayError(f"Unknown {name} {value!r}. Choose one of {', '.join(known)}.")
        if unknown := [name for name in self.settings if name not in METHODS[self.method]]:
            raise NetswayError(
                f"infer has no option {listing(unknown)} under the method {self.method!r}. "
                "Check its spelling."
            )
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise NetswayError(f"seed is {self.seed!r}. Give a whole number, 0 or more.")
        # A goal for each topic or group is no single target, so the campaigns' own is estimated.
        goal, rate = self.goal, self.rate
        if isinstance(goal, str) or (isinstance(goal, Real) and not math.isfinite(goal)):
            raise NetswayError(f"goal is {goal!r}. Give the opinion that campaigns pushed toward.")
        if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
            raise NetswayError(f"rate is {rate!r}. Give a positive number, or leave it out.")

    def dynamics_note(self, dynamics: str, meaning: str) -> Message:
        """Say which dynamics was fitted, whether the data picked it, and what it means."""
        verb = "Picked" if self.dynamics == "auto" else "Fitted"
        template = "{verb} {dynamics} dynamics: {meaning}."
        return Message(template, "dynamics", verb=verb, dynamics=dynamics, meaning=meaning)
