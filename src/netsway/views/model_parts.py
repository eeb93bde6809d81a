"""The parts of a fitted model, in sentences."""

import math

import numpy as np

from netsway.inference.pooled.weighed import is_pooled
from netsway.model.network import Network
from netsway.model.parameters import Contagion, Drivers
from netsway.views.words import counted, listed, number, percent


def tie_count(net: Network) -> str:
    """Say how many ties are likely, and how many of those are negative or delayed."""
    if is_pooled(net):
        chances = net.edges(0)["probability"]
        return (
            f"Single ties are in doubt: about {chances.sum():,.0f} of the {len(chances):,} "
            f"candidates among {counted(len(net.agents), 'agent')} are ties."
        )
    ties = net.edges()
    kinds = {"negative": ties["weight"] < 0, "delayed": ties.get("delay", 0 * ties["weight"]) > 0}
    special = [f"{marked.sum():,} {kind}" for kind, marked in kinds.items() if marked.any()]
    among = f"{counted(len(ties), 'tie')} among {counted(len(net.agents), 'agent')}"
    kept = "Found" if net.influence_found is not False else "Unconfirmed:"
    return f"{kept} {among}{f', {listed(special)}' * bool(special)}."


def model_parts(net: Network) -> list[str]:
    """Say what moves opinions besides plain ties, and how opinions show in the answers."""
    said = [] if net.contagion is None else _contagion(net, net.contagion)
    if net.news is not None:
        persistence = net.news.persistence
        push = np.sqrt((net.news.loadings**2 / (1 - persistence**2)[:, None]).sum(axis=0))
        said.append(
            f"Shared news moves the typical person by about {_amount(net, np.median(push))} a "
            f"step, and {percent(persistence.max())} of it carries over to the next."
        )
    if (lasting := float(np.median(net.shock_persistence))) > 0:
        said.append(
            f"Of what moves the typical person on their own, {percent(lasting)} carries over to "
            "the next step."
        )
    if net.answers is not None and (noise := float(np.median(net.answers.noise))) > 0:
        said.append(
            f"About {percent(noise)} of the answers are the opposite of the person's view."
            if net.binary
            else f"A typical answer is off by about {number(noise)} from the opinion behind it."
        )
    if net.answers is not None and net.answers.careless:
        said.append(f"About {percent(net.answers.careless)} of the answers seem given at random.")
    if net.answers is not None and net.answers.levels is not None:
        said.append(f"Answers round the opinions to one of {len(net.answers.levels)} levels.")
    return said + ([] if net.drivers is None else _driver_effects(net, net.drivers))


def _contagion(net: Network, rule: Contagion) -> list[str]:
    span = "for ever" if math.isinf(rule.contagious) else f"for {counted(rule.contagious, 'step')}"
    fading = f", {percent(1 - rule.fading)} less with each step" * (rule.fading < 1)
    wait = f"waits {counted(rule.latency, 'step')}, and then " * (rule.latency > 0)
    said = [
        f"The typical person adopts alone with a chance of {percent(float(np.median(net.base)))} a "
        f"step. An adopter {wait}passes it on {span}{fading}."
    ]
    if rise := net.rise:
        ages = np.array([0, len(rise.course) - 1])
        first, last = (
            [number(factor) for factor in pair] for pair in rise.factors(ages, rise.course[ages]).T
        )
        said.append(
            f"Adoption speeds up as a run goes on. Over {counted(ages[1], 'step')}, that chance "
            f"goes from {first[0]} to {last[0]} times as much, and ties from {first[1]} to "
            f"{last[1]} times their weight."
        )
    return said + [f"Runs differ in speed by about {percent(rule.variation)}."] * (
        rule.variation > 0
    )


def _driver_effects(net: Network, drivers: Drivers) -> list[str]:
    said = []
    for k, name in enumerate(drivers.names):
        sentence = (
            f"One more unit of {name} moves the average person by "
            f"{_amount(net, drivers.effects[k].mean())} a step."
        )
        if drivers.low is not None and drivers.high is not None:
            clear = int(((drivers.low[k] > 0) | (drivers.high[k] < 0)).sum())
            sentence += f" Its 90% interval excludes 0 for {clear:,} of {len(net.agents):,}."
        said.append(sentence)
    return said


def _amount(net: Network, push: float) -> str:
    return number(float(push)) + " in half the log-odds" * (not net.dynamics.linear)
