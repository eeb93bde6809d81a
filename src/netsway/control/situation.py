"""Everything that the cost of a spend depends on: the networks, the present state and the goal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from netsway.arrays import Array, Matrix, Vector
from netsway.control import inputs
from netsway.control.course import Course
from netsway.control.options import Groups, Objective, Opinions, Schedule
from netsway.control.response import told_the_goal
from netsway.control.schedule import timing
from netsway.control.seeding.course import SeedingCourse
from netsway.control.start import as_of, start_of, topics_of
from netsway.control.timing import Timing
from netsway.control.units import Units, goals
from netsway.data.observations import Observations
from netsway.errors import Message, NetswayError, Option
from netsway.model.choices import of_word
from netsway.model.given import loaded
from netsway.model.holding import as_private_views, without_spillover
from netsway.model.network import Network
from netsway.model.structure import with_columns

MOST_DRAWS = 10_000  # Each is a whole network in memory.
INTERVAL_DRAWS = 200  # Each end of a 90% interval then has ten draws beyond it.


@dataclass(frozen=True, eq=False)
class Situation:
    """`start` holds a state for each topic, `goal` is (topics, agents), and `weights` sum to 1.

    A scenario is one draw of the network on one topic.
    """

    net: Network
    units: Units
    topics: pd.Index | None
    start: Matrix
    goal: Matrix
    weights: Vector
    timing: Timing
    draws: int
    notes: tuple[str, ...]
    spread: Matrix | None = None
    """The standard deviation of each present opinion, where that is known and not 0."""
    bare: bool = False
    """Whether this is the default view of a list that gives neither weights nor a time scale."""

    @property
    def spillover(self) -> bool:
        """Whether plans may count on the ties: unless a check has failed to confirm them."""
        return self.net.finding in ("found", None)

    @cached_property
    def course(self) -> Course:
        """The scenarios on which plans are chosen, and their costs taken."""
        whole = self._course(self.draws)
        if self.spillover:
            return whole
        alone = [self.held(*each) for each in zip(whole.networks, whole.states, strict=True)]
        when = replace(self.timing, objective=whole.objective)
        return type(whole)(alone, whole.states, whole.goal, self.weights, when)

    @cached_property
    def posterior(self) -> Course:
        """The scenarios behind intervals: more draws, each with its ties and its own opinions.

        Draws past the stored ones recombine listeners' rows, and would understate the spread.
        """
        stored = 1 if self.net.uncertainty is None else self.net.uncertainty.count
        count = max(self.draws, min(stored, INTERVAL_DRAWS))
        uncertain = self.spread is not None and self.net.uncertainty is not None
        if count == self.draws and self.spillover and not uncertain:
            return self.course
        settled = replace(self, timing=replace(self.timing, objective=self.course.objective))
        return settled._course(count, self._errors(count) if uncertain else 0.0)

    @property
    def rivals(self) -> list[SeedingCourse]:
        """The posterior under another reading of a rise, which intervals must span too."""
        if self.net.rise is None or not isinstance(self.posterior, SeedingCourse):
            return []
        return self.posterior.rivals

    def _errors(self, count: int) -> Matrix:
        """Draw errors in the present opinions: by rank, so that the order of agents is moot."""
        assert self.spread is not None
        topics, size = self.spread.shape
        rank = np.argsort(np.argsort(self.start[:, :size]))[:, None]
        normal = np.random.default_rng(0).standard_normal((topics, count, size))
        normal = np.take_along_axis(normal, rank, axis=2)
        if self.net.binary:  # A hidden vote is a yes or a no, and a contact moves only one of them.
            from scipy.special import ndtr

            chances = self.start[:, None, :size]
            return ((ndtr(normal) < chances) - chances).reshape(-1, size)
        return (normal * self.spread[:, None]).reshape(-1, size)

    def held(self, net: Network, state: Vector) -> Network:
        """Return `net`, or without spill-over, the same with each source heard where it stands."""
        return net if self.spillover else _same_width(without_spillover(net, state), net)

    def by_draw(self, costs: Array) -> Array:
        """Average the scenarios' costs over the topics."""
        return costs.reshape(len(self.start), -1, *costs.shape[1:]).mean(axis=0)

    def _course(self, count: int, errors: Matrix | float = 0.0) -> Course:
        net = self.net
        drawn = [net] if net.uncertainty is None else net.draws(count)
        if self.topics is None or net.topics is None:
            networks = drawn * len(self.start)
        else:
            networks = [draw.topic(topic) for topic in self.topics for draw in drawn]
        start, goal = (np.repeat(each, len(drawn), axis=0) for each in (self.start, self.goal))
        opinions = start[:, : len(net.agents)]
        opinions += errors
        if net.left_out:
            networks = [
                _same_width(as_private_views(one, ~net.reachable, x), one)
                for one, x in zip(networks, opinions, strict=True)
            ]
        if self.bare:
            networks = list(map(_fading_alike, networks, opinions))
        kind = SeedingCourse if net.dynamics.irreversible else Course
        return kind(networks, start, goal, self.weights, self.timing)


def situation(
    net: Network,
    opinions: Opinions,
    objective: Objective,
    schedule: Schedule,
    groups: Groups | None,
    draws: int,
) -> Situation:
    net.require_whole()
    opinions = loaded(net, opinions)
    if isinstance(opinions, Observations):
        net = as_of(net, opinions)
    if net.dynamics.worded:  # For one word against all others, these are voters.
        voters, votes = of_word(net, objective.goal, opinions)
        found = situation(voters, votes, replace(objective, goal=1.0), schedule, groups, draws)
        template = "The distance from the goal is the share who choose another word than {word}."
        note = Message(template, "goal-word", word=objective.goal)
        return replace(found, notes=(note, *found.notes))
    unset = objective.horizon is None and objective.kind in (None, "final")
    near = net.default_horizon if unset else None
    if near is not None:
        objective = replace(objective, horizon=near)
    when, units = timing(net, schedule, objective), Units(net.agents, groups)
    topics = topics_of(net, opinions)
    goal = goals(net, objective.goal, topics, units)
    net = told_the_goal(net, goal)
    start, spread, notes = start_of(net, opinions, goal)
    if near is not None:
        note = Message(
            "{cause}, so the plan is judged at a near horizon of {near:g}. "
            "Give {horizon} for another, or {lasting} for the long run.",
            "near-horizon",
            cause="The ties have no weights"
            if net.unweighted
            else "In the end nearly everyone adopts, with seeds or without",
            near=near,
            horizon=Option("horizon"),
            lasting=Option("objective", "lasting"),
        )
        notes.append(note)
    weights = 1 if objective.weights is None else objective.weights
    counts = net.sizes * units.vector(weights, "weights", "Give 0 or more.")
    if not counts.any():
        raise NetswayError("All weights are 0. Give a positive weight to those who count.")
    draws = inputs.count(draws, "draws", MOST_DRAWS)
    return Situation(
        net=net,
        units=units,
        topics=topics,
        start=start,
        goal=goal,
        weights=counts / counts.sum(),
        timing=when,
        draws=draws,
        notes=tuple(notes),
        spread=spread,
        bare=near is not None,
    )


def _same_width(net: Network, like: Network) -> Network:
    """Return `net` with the states of `like`, though it may have lost its longest delays."""
    ties = with_columns(net.ties_by_delay, like.ties_by_delay.shape[1])
    return net.unchecked(ties, net.parameters, net.findings)


def _fading_alike(net: Network, opinions: Vector) -> Network:
    """Return `net`, in which a nudge fades as fast in those who named nobody as in the rest.

    Naming nobody does not show that someone keeps a nudge, yet it would make them a good seed.
    """
    silent = (net.attention == 0) & (net.anchor == 0) & (net.openness == 0)
    if not net.dynamics.linear or silent.all() or not silent.any():
        return net
    rate = min(np.median(net.attention[~silent]), 1 if net.dynamics.shares else np.inf)
    return net.replace(
        anchor=np.where(silent, rate, net.anchor), view=np.where(silent, opinions, net.view)
    )
