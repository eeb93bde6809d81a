"""The demo of adoption: from dates alone to a seeding plan, scored on the hidden network."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from netsway.control.plan import evaluate, plan
from netsway.data.files import write_table
from netsway.data.read import read
from netsway.inference.options import FitOptions
from netsway.model.network import Network
from netsway.simulation.simulate import simulate
from netsway.studies.demo import ADOPTIONS, TRUTH, Demo, hidden_community, scored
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
    write_table(truth.edges()[["source", "target", "weight"]], folder / TRUTH)

    data = read(folder / ADOPTIONS)
    fit = fit_table(data, FitOptions())
    aim: dict[str, Any] = {"goal": 1, "horizon": HORIZON}
    planned = plan(fit.network, contacts=CONTACTS, cap=CAP, **aim)
    spends = {
        "this plan": planned.spend,
        "random seeds": 0 * planned.spend + CAP * CONTACTS / planned.spend.size,
        "no campaign": 0 * planned.spend,
    }
    costs = [
        [evaluate(net, None, u, **aim) for net in (fit.network, truth)] for u in spends.values()
    ]
    adopters = (1 - np.array(costs)) * len(truth.agents)
    outcomes = pd.DataFrame(adopters, pd.Index(list(spends), name="spend"), ["expected", "real"])
    return scored(fit, planned, truth, outcomes)
