"""`netsway simulate`."""

from pathlib import Path
from typing import Annotated

from netsway.cli.flags import Argument, Flag
from netsway.cli.inputs import EdgeList, Reading
from netsway.cli.loading import load_input
from netsway.cli.options import Inference, given
from netsway.cli.output import Output, as_flag, check_destination
from netsway.errors import NetswayError, Option
from netsway.workflow.saving import NETWORK_SUFFIXES, save_network


def simulate(
    file: Annotated[
        Path | None,
        Argument(
            metavar="[FILE]",
            help="A saved network, an edge list, or opinions to continue. Without one, a random "
            "network.",
        ),
    ] = None,
    steps: Annotated[int, Flag(metavar="N", help="Samples a run, the start included.")] = 100,
    runs: Annotated[int, Flag(metavar="N", help="Independent runs.")] = 1,
    start: Annotated[
        float | None, Flag(metavar="NUMBER", help="Everyone's first opinion, or chance of a yes.")
    ] = None,
    agents: Annotated[
        int | None, Flag(metavar="N", help="The size of the random network; 50 by default.")
    ] = None,
    observation_noise: Annotated[
        float, Flag(metavar="NUMBER", help="The error in each recorded opinion.")
    ] = 0.0,
    answered: Annotated[
        float, Flag(metavar="SHARE", help="The chance that each answer is given.")
    ] = 1.0,
    truth: Annotated[
        Path | None, Flag(metavar="FILE", help="Save the network: .netsway, .csv or .graphml.")
    ] = None,
    *,
    reading: Reading,
    inference: Inference,
    edge_list: EdgeList,
    out: Output,
) -> None:
    """Simulate opinions over time, as a table that infer reads.

    \b
    Example:
      netsway simulate --dynamics voter --agents 50 --steps 2000 -o votes.csv --truth ties.csv
      netsway simulate ties.csv --dynamics degroot --normalize --runs 5 --format csv
    """
    from netsway.simulation.simulate import simulate as run
    from netsway.views.words import counted
    from netsway.workflow.examples import random_network
    from netsway.workflow.job import Job

    if truth:
        check_destination(truth, NETWORK_SUFFIXES)
    if file is None:
        if idle := (given(reading) | given(edge_list)).keys() - {"noise"}:
            raise NetswayError(
                f"{as_flag(Option(min(idle)))} does not apply to a random network. "
                "Give a FILE, or leave it out."
            )
        size, dynamics = 50 if agents is None else agents, inference.dynamics or "voter"
        job = Job(random_network(dynamics, size, inference.seed, edge_list.noise))
    elif agents is None:
        job = load_input(file, reading, inference, edge_list, out)
    else:
        raise NetswayError(f"--agents makes a random network, but {file} gives one. Drop either.")
    network = job.network
    present = job.latest if network.topics is None else None
    data = run(
        network,
        steps,
        runs=runs,
        start=present if start is None else start,
        period=inference.period,
        seed=inference.seed,
        observation_noise=observation_noise,
        answered=answered,
    )
    out.say(
        f"Simulated {counted(runs, 'run')} of {counted(steps, 'sample')} on "
        f"{counted(len(network.agents), 'agent')}, with {network.dynamics} dynamics."
    )
    out.result("opinions", data.to_frame(), dynamics=network.dynamics)
    if truth:
        save_network(network, truth, network.edges()[["source", "target", "weight"]])
        out.say(f"Saved {truth}.")
