"""A random network to try things on, for each dynamics."""

from collections.abc import Callable

from netsway.errors import NetswayError, Option
from netsway.model.checks import positive_number
from netsway.model.dynamics import dynamics_named
from netsway.model.network import Network
from netsway.runtime.memory import require_memory
from netsway.simulation import cases

# From the number of agents and a seed. Each of these gives its own noise unless told another.
_CASES: dict[str, Callable[[int, int], Network]] = {
    "choice": cases.choice_case,
    "adoption": cases.adoption_case,
    "consensus": cases.control_case,
    "degroot": cases.linear_case,
    "logistic": cases.ising_case,
    "voter": cases.voter_case,
}


def random_network(dynamics: str, agents: int, seed: int, noise: float | None = None) -> Network:
    """Return the usual test case of a dynamics, perhaps with another noise."""
    rule = dynamics_named(dynamics)
    require_memory(300 * agents, "a random network", "Ask for fewer agents.")
    if noise is None:
        return _CASES[rule](agents, seed)
    if not rule.linear:
        raise NetswayError(
            "{dynamics} dynamics have their own randomness. Leave out {option}.",
            "idle-option",
            dynamics=str(rule),
            option=Option("noise"),
        )
    if rule.worded:
        return cases.choice_case(agents, seed, noise)
    if rule.binary:  # The noise of votes takes its share from the ties.
        return cases.voter_case(agents, seed, noise)
    return _CASES[rule](agents, seed).replace(noise=noise and positive_number(noise, "noise"))
