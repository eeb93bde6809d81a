"""What a fit found out, beyond the parameters that forecasts need."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import pandas as pd

from netsway.errors import NetswayError
from netsway.model.grouping import Reduction
from netsway.model.uncertainty import Uncertainty

Finding: TypeAlias = Literal["found", "absent", "unclear"]
PULL_THAT_MATTERS = 0.1  # Over six steps, a pull of this size passes on about half of a nudge.
COEFFICIENT_COLUMNS = ["agent", "term", "value", "low", "high"]


@dataclass(frozen=True)
class Verdict:
    """Whether the data show influence. A pull above `ruled_out` would have shown."""

    finding: Finding
    text: str
    ruled_out: float | None = None

    def __post_init__(self) -> None:
        if self.finding not in get_args(Finding):
            raise NetswayError(f"finding is {self.finding!r}. Choose found, absent or unclear.")


@dataclass(frozen=True, eq=False)
class ModelScores:
    """The score of each model, by name. Making their table would be a twentieth of a small fit."""

    scores: dict[str, float]
    chosen: str

    @classmethod
    def best_of(cls, scores: dict[str, float]) -> "ModelScores":
        return cls(scores, max(scores, key=scores.__getitem__))

    @cached_property
    def table(self) -> pd.DataFrame:
        names, best = list(self.scores), self.scores[self.chosen]
        scores = [score - best for score in self.scores.values()]
        chosen = [name == self.chosen for name in names]
        return pd.DataFrame({"model": names, "score": scores, "chosen": chosen})


class Deferred:
    """A verdict that is worked out at its first use, once for all copies of a network."""

    def __init__(self, source: Verdict | Callable[[], Verdict]) -> None:
        self._source = source

    def __call__(self) -> Verdict:
        if not isinstance(source := self._source, Verdict):
            source = self._source = source()  # This also lets go of the data behind it.
        return source

    def __reduce__(self) -> tuple[type["Deferred"], tuple[Verdict]]:
        return Deferred, (self(),)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings:
    """How a network came about, and how far to trust it.

    response: how far contacts moved people, as a multiple of their spend: estimate, low, high.
    free_response: the fields of a `FreeResponse`, if the fit was not told the goal.
    contact_size: the largest spend among the contacts that `response` was measured on.
    scale: the lowest and the highest answer seen.
    models: the models that were weighed, with their scores.
    coefficients: fitted numbers that are no parameter, in the columns of `Network.terms`.
    left_out: the reason, by agent, why someone is neither ranked nor contacted.
    set_aside: values that are no opinions, such as the code 99.
    partial: rebuilt from an export, which leaves part of the model out.
    unweighted: built from a list that says who hears whom, but not how strongly.
    """

    uncertainty: Uncertainty | None = None
    notes: tuple[str, ...] = ()
    verdict: Verdict | Callable[[], Verdict] | None = None
    response: tuple[float, float, float] | None = None
    free_response: tuple[float, ...] | None = None
    contact_size: float | None = None
    scale: tuple[float, float] | None = None
    models: pd.DataFrame | ModelScores | None = None
    coefficients: pd.DataFrame | None = None
    left_out: Mapping[Hashable, str] = field(default_factory=dict)
    set_aside: tuple[float, ...] = ()
    reduction: Reduction | None = None
    partial: bool = False
    unweighted: bool = False

    def __post_init__(self) -> None:
        if not (
            self.verdict is None or callable(self.verdict) or isinstance(self.verdict, Verdict)
        ):
            raise TypeError("a verdict is a Verdict, or a function that returns one")
        if callable(self.verdict) and not isinstance(self.verdict, Deferred):
            object.__setattr__(self, "verdict", Deferred(self.verdict))

    @property
    def settled(self) -> Verdict | None:
        """The verdict, which is worked out now if it has not been yet."""
        return self.verdict() if callable(self.verdict) else self.verdict
