"""A model: a frozen description of what is fitted, with no estimate in it."""

from dataclasses import dataclass, fields, replace
from typing import Any

from netsway.errors import Message


@dataclass(frozen=True)
class Model:
    dynamics: str
    ties: bool = True
    anchors: bool = True
    smooth: bool = False  # Opinions move with no shocks.
    noisy: bool = False  # An answer differs from the opinion behind it.
    careless: bool = False  # Some answers are given at random.
    one_rate: bool = False  # All who listen to anybody follow at about the same rate.
    news: int = 0  # The number of hidden series that move many people at once.
    camps: bool = False  # The last of those series differs from camp to camp.
    trend: bool = False  # People's levels move in a straight line.
    breaks: bool = False  # People's levels shift for good at a few dates.
    run_levels: bool = False  # People's levels differ from run to run, all in one pattern.
    seasons: bool = False  # People's levels go round in cycles of fixed lengths.
    waves: bool = False  # Each of a few steps has a shock that moves everybody alike.
    echo: bool = False  # Tied people share part of their shocks.
    crowd: bool = False
    speaker: bool = False  # The crowd's voice is that of one member, who is not known.
    pooled: bool = False  # Every candidate is a tie, and all share one pull.
    opposed: bool = False  # Ties may be negative.
    delayed: bool = False
    memory: bool = False  # A person's own recent changes foretell their next.
    lasting: bool = False  # Each person's shocks are AR(1).
    drift: bool = False  # Each person's view is a random walk.
    heavy_tails: bool = False
    heteroscedastic: bool = False  # Shocks grow with the distance from the others.
    volatile: bool = False  # Everybody's shocks are larger in some stretches of time.
    paced: bool = False  # In some stretches, all that moves opinions runs faster.

    def __post_init__(self) -> None:
        if self.camps and not self.news:
            object.__setattr__(self, "camps", False)
        if self.memory or self.drift or self.dynamics != "degroot":
            object.__setattr__(self, "lasting", False)  # Each of those is its rival.

    def __str__(self) -> str:
        parts = [str(self.dynamics), *["no ties"] * (not self.ties)]
        parts += ["no anchors"] * (not self.anchors)
        for name in (part.name for part in fields(self) if part.name in _PARTS):
            count = getattr(self, name)
            parts += [_PARTS[name][0] + f" ×{count}" * (count > 1)] * bool(count)
        return ", ".join(parts)

    @classmethod
    def named(cls, name: str) -> "Model":
        """Return the model that has this name in a network's table of models."""
        dynamics, *parts = name.split(", ")
        counts = {part: int(count or 1) for part, _, count in (p.partition(" ×") for p in parts)}
        held: dict[str, Any] = {key: short in counts for key, (short, _) in _PARTS.items()}
        held["news"] = counts.get("news", 0)
        return cls(dynamics, "no ties" not in counts, "no anchors" not in counts, **held)

    def without_ties(self) -> "Model":
        return replace(self, ties=False, one_rate=False, echo=False, opposed=False, delayed=False)

    @property
    def hidden_pushes(self) -> bool:
        """Whether something pushes opinions that only a filter can follow."""
        return bool(self.news or self.memory or self.drift or self.lasting)

    @property
    def shapes_errors(self) -> bool:
        """Whether a listener's shocks are other than normal with one variance."""
        return self.heavy_tails or self.heteroscedastic or self.volatile or self.paced

    @property
    def parts(self) -> int:
        """The number of optional parts."""
        return sum(getattr(self, name) for name in _PARTS)

    def notes(self) -> list[Message]:
        """Say what the model allows for."""
        chosen = (name for name, (_, note) in _PARTS.items() if note and getattr(self, name))
        return [Message(_PARTS[name][1], name) for name in chosen]


# Each part's short name, and the note on a network that has it.
_PARTS = {
    "smooth": ("no shocks", ""),
    "noisy": ("noisy answers", "Answers are noisy, so the model follows the opinions behind them."),
    "careless": (
        "careless answers",
        "Some answers seem to be given at random, so each counts by its chance of being meant.",
    ),
    "one_rate": ("one rate", "Everybody who listens was taken to follow at about the same rate."),
    "news": (
        "news",
        "People move together at the same moments, as with shared news. That was allowed for, "
        "and is not counted as influence.",
    ),
    "camps": ("camps", ""),
    "trend": (
        "trend",
        "Opinions share a steady trend. That was allowed for, and is not counted as influence. "
        "Forecasts stay at its present level.",
    ),
    "breaks": (
        "level shifts",
        "Many opinions shift for good at one time, as after a big event. That was allowed for, and "
        "is not counted as influence. Forecasts stay at the present levels.",
    ),
    "run_levels": (
        "levels by run",
        "The runs lie at different levels. That was allowed for, and is not counted as influence. "
        "Forecasts read a run's level from its history.",
    ),
    "seasons": (
        "seasons",
        "Opinions follow a cycle of fixed length, as with seasons. That was allowed for, and is "
        "not counted as influence. Forecasts do not follow the cycle.",
    ),
    "waves": (
        "shocks by wave",
        "Everybody moves together from wave to wave. That was allowed for, and is not counted as "
        "influence.",
    ),
    "echo": (
        "shocks shared along ties",
        "Tied people also move at the same moments, as fast ties make them.",
    ),
    "crowd": ("crowd", "People follow the mean opinion, so the model has a crowd term."),
    "speaker": ("one speaker", ""),
    "pooled": ("one pull for the roster", ""),
    "opposed": ("negative ties", "Ties may be negative: a listener then leans the opposite way."),
    "delayed": ("delayed ties", "Ties may act up to three periods late."),
    "memory": ("own past", "Each person's own earlier answers were allowed for."),
    "lasting": (
        "lasting shocks",
        "What moves a person on their own goes on for some steps. That was allowed for, and is "
        "not counted on to keep a nudge.",
    ),
    "drift": (
        "drifting views",
        "People's own views drift over time. That was allowed for, and is not counted as "
        "influence. Forecasts stay at the present views.",
    ),
    "heavy_tails": (
        "heavy tails",
        "A few changes are far larger than the rest, and count for less.",
    ),
    "heteroscedastic": ("heteroscedastic", ""),
    "volatile": (
        "turbulent stretches",
        "Everybody's answers move more in some stretches of time, and those count for less.",
    ),
    "paced": (
        "uneven pace",
        "Opinions move faster at some times than at others. Ties and forecasts are those of the "
        "mean pace.",
    ),
}
