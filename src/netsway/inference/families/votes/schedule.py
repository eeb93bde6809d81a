"""How many rounds a model of votes gets, after its first screens."""

from dataclasses import replace
from typing import NamedTuple

from netsway.inference.families.votes.likelihood import VoteFit
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.models import Model
from netsway.inference.search.rounds import Rounds
from netsway.model.dynamics import dynamics_named

_LONG = 1000  # Steps a person. With more, one step of Fisher's scoring is nearly exact.
_SHORT = 400  # With no more, many ties are in doubt, and each further screen adds nats to a score.


class RoundSchedule(NamedTuple):
    stages: tuple[tuple[int, int], ...]  # Rounds, and how many of them begin with a screen.
    settling: int | None  # Then at least this many, and more while the fit still changes.
    effort: float = 1  # A factor on the search's moves.

    def run(self, rounds: Rounds[BitPanel], fit: VoteFit) -> VoteFit:
        rounds = replace(rounds, effort=self.effort * rounds.effort) if self.effort != 1 else rounds
        for count, screens in self.stages:
            fit = rounds.run(fit, count, screens)
        return fit if self.settling is None else rounds.settle(fit, self.settling)


# Hubs' log-odds grow only a little with each round, and the priors wait for them.
_THOROUGH = RoundSchedule(((2, 0), (5, 2), (2, 2)), 6, effort=1.5)


def is_short(panel: BitPanel) -> bool:
    return bool(panel.known.mean() <= _SHORT)


def is_long(panel: BitPanel) -> bool:
    return bool(panel.known.mean() > _LONG)


def catching_up(panel: BitPanel) -> RoundSchedule:
    """Return the further rounds of the first voter once it has rivals, to settle as far as they."""
    return _THOROUGH if is_short(panel) else RoundSchedule(((5, 1),), None)


def schedule_of(model: Model, panel: BitPanel, plain: bool) -> RoundSchedule:
    """`plain` says that the model is the first voter, on exact answers."""
    if plain:
        return RoundSchedule((), 1 if is_long(panel) else 3)
    if is_short(panel):  # All get the same, or the longest search would win.
        return _THOROUGH
    if not dynamics_named(model.dynamics).linear:
        return _THOROUGH._replace(settling=2) if is_long(panel) else _THOROUGH
    if model.news or model.crowd:
        # Ties take their share from a common cause only slowly, and as new ones are listed.
        # Hidden votes show them later still.
        return RoundSchedule(((3, 0), (2, 2)), 14 if model.noisy or not panel.exact else 6)
    if model.delayed or model.opposed:
        # Each screen adds to a score, so these get as many as their logistic rival.
        return RoundSchedule(((4, 4),), 3)
    return RoundSchedule((), 6)
