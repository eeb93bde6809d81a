"""One fit of a table of words."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from netsway.arrays import Array, Vector
from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.inference.constants import PART
from netsway.inference.families.choices import circles
from netsway.inference.families.choices.meetings import Meetings, recorded_meetings
from netsway.inference.families.choices.mixture import fit_mixture
from netsway.inference.families.choices.panel import MET, WordPanel
from netsway.inference.families.choices.parameters import choice_network, met_ties, sampled_ties
from netsway.inference.families.choices.sampler import sample
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import Roster
from netsway.model.findings import ModelScores
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

_BYTES_A_CELL = 200  # For an agent and sample: the ways, the listed ties, and the sampler's own.
_MEANING = (
    "each step, a person keeps their word, returns to one of their own, copies a source or the "
    "crowd, or invents one"
)


@dataclass(frozen=True, eq=False)
class Game:
    """The words, and what is known of who can hear whom."""

    data: Observations
    panel: WordPanel
    roster: Roster  # In the panel's order.
    meetings: Meetings | None
    options: FitOptions

    @classmethod
    def of(cls, data: Observations, options: FitOptions) -> "Game":
        data, agents = data.as_choices(), len(data.agents)
        require_memory(
            _BYTES_A_CELL * agents * int(data.starts[-1]),
            f"inference for {agents:,} agents over {data.starts[-1]:,} samples",
            "Use fewer samples, or fit each group alone.",
        )
        roster = options.roster(data.agents)
        panel = WordPanel.of(data)
        if (meetings := recorded_meetings(options.candidates, data, panel, roster)) is not None:
            panel = meetings.added_to(panel)
        return cls(data, panel, roster.reordered(panel.order), meetings, options)

    @property
    def sought(self) -> Roster | None:
        """The ties to look for: none, where meetings are known."""
        return None if self.meetings else self.roster

    def foretold(self, held: list[Array], effort: float, ways: int | None = None) -> Vector:
        """Return the log chances of the answers in each mask of columns, by a fit to the others.

        With `ways`, only so many are fitted, and no ties.
        """
        seed, workers, client = int(self.options.seed), self.options.workers, self.options.client
        job = _HeldOut(self.panel, self.sought if ways is None else None, seed, effort, ways)
        if len(held) == 1:  # The workers are then free for its screens.
            return job.foretell(held[0], workers, client)
        with Pool(job, workers, client) as pool:
            return np.concatenate([[], *pool.map(_HeldOut.foretell, held, "Held-out fits")])


class _HeldOut(NamedTuple):
    panel: WordPanel
    roster: Roster | None
    seed: int
    effort: float
    ways: int | None

    def foretell(self, held: Array, workers: int | None = None, client: Any = None) -> Vector:
        panel, roster, seed, effort, ways = self
        shares = sample(panel.only(~held), roster, seed, effort, ways, workers, client)
        return np.log(shares.chances(panel)[panel.counted & held])


def fit_choices(data: Observations, options: FitOptions) -> Network:
    """Return the network of who copies whose words."""
    _check_options(options)
    game = Game.of(data, options)
    if not (counted := game.panel.counted).any():
        raise NetswayError(
            "Nobody answers twice, so no change can be followed. Check who is who.", "no-steps"
        )
    seed, workers, client = int(options.seed), options.workers, options.client
    shares = sample(game.panel, game.sought, seed, workers=workers, client=client)
    notes = [options.dynamics_note("choice", _MEANING)]
    if game.meetings is None:
        together = circles.change_together(game.panel, shares)
        if together and (circle := circles.find_circles(game.panel)) is not None:
            game = replace(game, panel=circles.in_circles(game.panel, circle))
            shares = sample(game.panel, game.sought, seed, workers=workers, client=client)
            notes.append(circles.circles_note(game.panel, circle))
        ties = sampled_ties(shares)
    else:
        ways = game.panel.ways[counted]
        gain = fit_mixture(ways).log_likelihood - fit_mixture(ways[:, :MET]).log_likelihood
        shares = replace(shares, score=gain - PART - math.log(len(ways)))  # Schwarz, for 2 shares.
        ties = met_ties(shares, *game.meetings.attention(game.panel))
        template = "The ties have times, so a word is copied only from those who were met."
        notes.append(Message(template, "meetings"))
    if data.driver_names:
        template = "A driver cannot raise or lower a word, so the drivers were left out."
        notes.append(Message(template, "idle-drivers"))
    models = ModelScores.best_of({"choice": 0.0, "choice, no ties": -shares.score})
    net = choice_network(game.data, game.panel, shares, ties, float(expit(shares.score)))
    return net.replace(notes=tuple(notes), models=models)


def _check_options(options: FitOptions) -> None:
    unsuited = {
        "dynamics": options.dynamics != "auto" and not options.worded,
        "method": options.method != "bayes",
        "rate": options.rate is not None,
        "one_speaker": options.one_speaker,
    }
    if name := next((name for name, given in unsuited.items() if given), None):
        raise NetswayError(
            "{option} does not suit answers that are words without an order. Leave it out, or give "
            "each word a number with {values}.",
            "bad-option",
            option=Option(name, getattr(options, name)),
            values=Option("values"),
        )
