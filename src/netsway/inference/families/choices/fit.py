"""One fit of a table of words."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.inference.constants import PART
from netsway.inference.families.choices.meetings import Meetings, recorded_meetings
from netsway.inference.families.choices.mixture import fit_mixture
from netsway.inference.families.choices.panel import MET, WordPanel
from netsway.inference.families.choices.parameters import choice_network, met_ties, sampled_ties
from netsway.inference.families.choices.sampler import Shares, sample
from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import Roster
from netsway.model.network import Network
from netsway.runtime.memory import require_memory

_BYTES_A_CELL = 200  # For an agent and sample: the ways, the listed ties, and the sampler's own.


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
        roster = Roster.of(data.agents, options.candidates, options.forbidden, options.undirected)
        panel = WordPanel.of(data)
        if (meetings := recorded_meetings(options.candidates, data, panel, roster)) is not None:
            panel = meetings.added_to(panel)
        return cls(data, panel, roster.reordered(panel.order), meetings, options)

    def fit(self, panel: WordPanel, seed: int, effort: float = 1.0) -> Shares:
        """Fit some or all of the panel's answers. Where meetings are known, no tie is sought."""
        roster, asked = None if self.meetings else self.roster, self.options
        return sample(panel, roster, seed, effort, workers=asked.workers, client=asked.client)


def fit_choices(data: Observations, options: FitOptions) -> Network:
    """Return the network of who copies whose words."""
    _check_options(options)
    game = Game.of(data, options)
    if not (counted := game.panel.counted).any():
        raise NetswayError("Nobody answers twice, so no change can be followed.", "no-steps")
    shares = game.fit(game.panel, int(options.seed))
    verb = "Picked" if options.dynamics == "auto" else "Fitted"
    template = (
        "{verb} {dynamics} dynamics: each step, a person keeps their word, returns to one of their "
        "own, copies a source or the crowd, or invents one."
    )
    notes = [Message(template, "dynamics", verb=verb, dynamics="choice")]
    if game.meetings is None:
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
    scores = np.array([0, -shares.score]) - max(0, -shares.score)
    models = pd.DataFrame(
        {
            "model": ["choice", "choice, no ties"],
            "score": scores,
            "chosen": np.arange(2) == scores.argmax(),
        }
    )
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
