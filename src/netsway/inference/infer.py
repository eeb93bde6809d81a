"""One fit of a whole table: from opinions over time to a network, with its uncertainty."""

from typing import Any

import numpy as np

from netsway.data.names import listing
from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.inference.comparison import Family, compare
from netsway.inference.constants import NOISE_STEPS
from netsway.inference.families.waves import is_mixed
from netsway.inference.kinds import about_adoption, about_votes, about_words
from netsway.inference.options import FitOptions
from netsway.inference.search.fit import P
from netsway.inference.search.rounds import Rounds
from netsway.inference.search.sets import compile_search_ahead
from netsway.inference.search.shortlist import Roster
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.runtime.pool import Pool

MOST_PAIRS = 10**10  # Screening costs one product for each pair of agents and step.


def narrow_and_fit(data: Observations, options: FitOptions) -> Network:
    """Fit with a roster that may name others too, and note who was dropped from it."""
    options, unsurveyed = options.among(data.agents)
    net = fit_network(data, options)
    return net.replace(notes=(*unsurveyed, *net.notes)) if unsurveyed else net


def fit_network(data: Observations, options: FitOptions) -> Network:
    """Fit one network to the whole of `data`. Its notes say what was chosen.

    Any candidates are among its agents.
    """
    _check_data(data)
    if about_words(data, options):  # Rare words are far from any regression, so no `Family` fits.
        from netsway.inference.families.choices.fit import fit_choices

        return fit_choices(data, options)
    if options.method != "bayes":
        from netsway.inference.papers.methods import fit_by_paper

        return fit_by_paper(data, options)
    if about_adoption(data, options):  # Events have no panel, so they are no `Family`.
        from netsway.inference.families.adoption.fit import fit_adoption

        return fit_adoption(data, options)
    return _fit(data, options)


def _family(votes: bool, with_roster: bool) -> type[Family[Any]]:
    if with_roster:
        from netsway.inference.pooled.roster import Numbers, Votes

        return Votes if votes else Numbers
    if votes:
        from netsway.inference.families.votes.family import VoteFamily

        return VoteFamily
    from netsway.inference.families.numbers.family import NumberFamily

    return NumberFamily


def _short(with_roster: bool) -> type[Family[Any]]:
    if with_roster:
        from netsway.inference.pooled.roster import FewNumbers

        return FewNumbers
    from netsway.inference.families.numbers.short import ShortNumbers

    return ShortNumbers


def _mixed(votes: bool, panel: Any) -> tuple[type[Family[Any]], Any]:
    if votes:
        from netsway.inference.families.mixed.votes import MixedVotes

        return MixedVotes, panel
    from netsway.inference.families.mixed.numbers import MixedNumbers, WavePanel

    return MixedNumbers, WavePanel.like(panel)


def _fit(data: Observations, options: FitOptions) -> Network:
    votes = about_votes(data, options)
    kind = _family(votes, options.candidates is not None)
    roster = options.roster(data.agents)
    _check_size(data, roster, kind.bytes_a_cell(data))
    compile_search_ahead(options.workers)
    panel = kind.panel_of(data, options)
    if not panel.known.any():
        raise NetswayError(
            "Nobody answers twice in a row, so no change can be followed. Check who is who, or "
            "pool the answers into longer steps with {option}.",
            "no-steps",
            option=Option("every"),
        )
    if is_mixed(panel, options):
        kind, panel = _mixed(votes, panel)
    elif not votes and panel.known.mean() < NOISE_STEPS:
        kind = _short(options.candidates is not None)
    roster = roster.reordered(panel.order)
    with Pool(panel, options.workers, options.client) as pool:
        family = kind(data, options, roster, Rounds.sized(panel, pool, roster, int(options.seed)))
        best, models = compare(family)
        model, net = best.model, family.network(best.model, best.fit)
    notes = [
        # A history is screened by this note, so the fits of `changes` and a monitor need it too.
        *([data.smoother.note] if data.smoother else []),
        options.dynamics_note(str(net.dynamics), family.MEANINGS[model.dynamics]),
        *model.notes(),
        *net.notes,
        *_unjudged(family),
    ]
    if family.too_short:
        note = (
            "So few steps cannot pick anyone's source out of {count:,} people, so no single tie "
            "was looked for. Say who knows whom with {option}, or measure one pooled effect."
        )
        facts = {"count": len(data.agents), "option": Option("candidates")}
        notes.append(Message(note, "too-short-for-ties", **facts))
    if model.speaker:
        speaker = data.agents[[net.loudness.argmax()]]
        note = (
            "The group follows one speaker, most likely {name} ({chance:.0%}): see the crowd term."
        )
        facts = {"name": listing(speaker), "chance": net.loudness.max(), "agents": list(speaker)}
        notes.append(Message(note, "speaker", **facts))
    return net.replace(notes=tuple(notes), models=models)


def _unjudged(family: Family[P]) -> list[Message]:
    """Name those whom the data could not judge."""
    panel, roster, notes = family.panel, family.roster, []
    unseen = panel.known == 0
    groups = {
        "unseen": ("Never seen twice, so their sources are unknown", unseen),
        "constant": (
            "Never changed their opinion",
            ~unseen & (panel.variances < 1e-12) & ~panel.moving,
        ),
        "no-candidates": (
            "Leaders only because they have no candidates",
            roster.shares[1] * roster.count == 0,
        ),
    }
    for kind, (words, marked) in groups.items():
        if marked.any():
            agents = family.data.agents[np.sort(panel.order[marked])]
            notes.append(
                Message(words + ": {names}.", kind, names=listing(agents, 10), agents=list(agents))
            )
    return notes


def _check_data(data: Observations) -> None:
    if len(data.agents) < 2:
        raise NetswayError(
            "There is only one agent, so no tie can be learnt. Give the opinions of two or more, "
            "with time down the rows and agents across."
        )
    if data.starts[-1] == len(data.runs):
        raise NetswayError(
            "There is only one time point, so nobody is seen to change. Give at least two."
        )


def _check_size(data: Observations, roster: Roster, cell: float) -> None:
    agents, samples = len(data.agents), int(data.starts[-1])
    if roster.candidates is None and roster.count > MOST_PAIRS:
        raise NetswayError(
            "{agents:,} agents make {count:.1e} possible ties; the limit is {limit:.0e}. List the "
            "plausible ones with {option}, or fit each group alone.",
            "too-many-pairs",
            agents=agents,
            count=roster.count,
            limit=MOST_PAIRS,
            option=Option("candidates"),
        )
    require_memory(
        agents * (cell * samples + 10_000),
        f"inference for {agents:,} agents over {samples:,} samples",
        "Use fewer samples, or fit each group alone.",
    )
