"""The demo of adoption: from dates alone to a seeding plan, scored on the hidden network."""

from pathlib import Path
from typing import Any

import pandas as pd

from netsway.control.plan import plan
from netsway.data.files import write_table
from netsway.data.read import read
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.simulation.simulate import simulate
from netsway.studies.demo import ADOPTIONS, Demo, costs_of, hidden_community, scored, write_truth
from netsway.workflow.fitting import fit_table

PRODUCTS, WEEKS = 120, 10
CONTACTS, CAP, HORIZON = 3, 0.8, 6


def run_adoption_demo(folder: Path, seed: int = 0) -> Demo:
    """Write when each person took up each product, and plan the launch of the next from that."""
    ties = hidden_community(seed).edges()[["source", "target", "weight"]]
    truth = Network.from_edges(ties, dynamics="adoption", scale=0.7, base=0.005)
    events = simulate(truth, WEEKS, runs=PRODUCTS, seed=seed).events
    assert events is not None
    columns = {
        "run": events.run + 1,
        "agent": truth.agents[events.agent],
        "adopted": events.step + 1,
    }
    write_table(pd.DataFrame(columns), folder / ADOPTIONS)
    write_truth(truth, folder)

    data = read(folder / ADOPTIONS)
    fit = fit_table(data, FitOptions())
    aim: dict[str, Any] = {"goal": 1, "horizon": HORIZON}
    planned = plan(fit.network, contacts=CONTACTS, cap=CAP, **aim)
    spends = {
        "this plan": planned.spend,
        "random seeds": 0 * planned.spend + CAP * CONTACTS / planned.spend.size,
        "no campaign": 0 * planned.spend,
    }
    costs = costs_of(spends, fit.network, truth, None, aim)
    return scored(fit, planned, truth, (1 - costs) * len(truth.agents))
